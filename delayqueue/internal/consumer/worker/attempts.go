package worker

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue/internal/consumer/feed"
	"github.com/delayq/delayq/delayqueue/internal/layout"
	"github.com/delayq/delayq/delayqueue/internal/loop"
)

// attempts are the tasks that a worker is working on, from before the claim is sent until
// the result is stored. The picker ensures that an ID has at most one.
type attempts struct {
	running sync.WaitGroup

	mu   sync.Mutex
	byID map[string]*attempt
}

type attempt struct {
	slot layout.Slot
	// answered says that the claim was made or has failed. If it was made, writer is the claim's.
	answered bool
	writer   string
	// passedOver has the writers that a search for lost claims skipped while the claim had no answer.
	passedOver []string
	// token and cancel are set when the handler starts.
	token  int64
	cancel context.CancelFunc
	// aborted is the revision of the latest abort of the ID. It may be known before the
	// claim's answer, and may be for an earlier claim.
	aborted int64
}

func (a *attempts) add(slot layout.Slot) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.byID == nil {
		a.byID = make(map[string]*attempt)
	}
	a.byID[slot.ID()] = &attempt{slot: slot}
}

func (a *attempts) remove(slot layout.Slot) {
	a.mu.Lock()
	defer a.mu.Unlock()
	delete(a.byID, slot.ID())
}

// mayOwn reports whether a stored claim or permit belongs to the attempt on its ID, or may turn out to.
func (a *attempts) mayOwn(id, writer string) (may bool) {
	a.update(id, func(current *attempt) {
		may = !current.answered || current.writer == writer
		if !current.answered && !slices.Contains(current.passedOver, writer) {
			current.passedOver = append(current.passedOver, writer)
		}
	})
	return may
}

// noteAnswer records the writer of an attempt's claim, which is empty if it made none. It reports
// whether a search has passed over another writer meanwhile.
func (a *attempts) noteAnswer(id, writer string) (foundOther bool) {
	a.update(id, func(current *attempt) {
		current.answered, current.writer = true, writer
		foundOther = slices.ContainsFunc(current.passedOver, func(other string) bool { return other != writer })
	})
	return foundOther
}

// slotOf returns the slot of the attempt on an ID, or nothing.
func (a *attempts) slotOf(id string) (slot layout.Slot) {
	a.update(id, func(current *attempt) { slot = current.slot })
	return slot
}

// update changes the attempt on an ID, if there is one, and cancels it if it has been aborted.
func (a *attempts) update(id string, change func(*attempt)) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if current := a.byID[id]; current != nil {
		change(current)
		if current.cancel != nil && current.aborted > current.token {
			current.cancel()
		}
	}
}

// followAborts cancels the handlers whose tasks are aborted. Their claims are gone already,
// so this only saves work.
func (w *Worker) followAborts() {
	folder := w.Ledger.Keys.Aborts(w.member.Self.ID)
	abort := func(entry backend.Entry) {
		if id, _ := folder.Name(entry.Key); entry.Exists() {
			w.attempts.update(id, func(a *attempt) { a.aborted = max(a.aborted, entry.Modified) })
		}
	}
	reload := w.cleanup.Add("cannot look for aborted tasks", func(ctx context.Context) (time.Duration, error) {
		page, err := w.Ledger.Store.List(ctx, backend.Query{Range: folder.Range(), KeysOnly: true})
		for _, entry := range page.Entries {
			abort(entry)
		}
		return loop.UntilWoken, err
	})
	w.member.Feed.Follow(w.cleanup.Context(), feed.Follower{Keys: folder.Range(), Reload: reload.Wake, Changed: abort})
}
