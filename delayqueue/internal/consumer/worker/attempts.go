package worker

import (
	"context"
	"slices"
	"sync"

	"github.com/delayq/delayq/delayqueue/internal/layout"
	"github.com/delayq/delayq/delayqueue/internal/state"
)

// attempts are the tasks that a worker is working on, from before the claim is sent until
// the result is stored. The picker ensures that an ID has at most one.
type attempts struct {
	running sync.WaitGroup

	mu   sync.Mutex
	byID map[string]*attempt
}

type attempt struct {
	indexEntry layout.IndexEntry
	// answered says that the claim was made or has failed. If it was made, writer is the claim's.
	answered bool
	writer   string
	// passedOver has the writers that a search for lost claims skipped while the claim had no answer.
	passedOver []string
	// task and stop are set while the handler runs.
	task *state.Task
	stop context.CancelCauseFunc
	// aborted is the revision of the latest abort of the ID. It may be known before the
	// claim's answer, and may be for an earlier claim.
	aborted int64
	// inDoubt says that the claim may have ended, and should be read.
	inDoubt bool
}

func (a *attempts) add(indexEntry layout.IndexEntry) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.byID == nil {
		a.byID = make(map[string]*attempt)
	}
	a.byID[indexEntry.ID()] = &attempt{indexEntry: indexEntry}
}

func (a *attempts) remove(indexEntry layout.IndexEntry) {
	a.mu.Lock()
	defer a.mu.Unlock()
	delete(a.byID, indexEntry.ID())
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

// indexEntryOf returns the index entry of the attempt on an ID, or nothing.
func (a *attempts) indexEntryOf(id string) (indexEntry layout.IndexEntry) {
	a.update(id, func(current *attempt) { indexEntry = current.indexEntry })
	return indexEntry
}

// update changes the attempt on an ID, if there is one, and stops its handler if it has been aborted.
func (a *attempts) update(id string, change func(*attempt)) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if current := a.byID[id]; current != nil {
		change(current)
		if current.task != nil && current.aborted > current.task.Token {
			current.stop(state.ErrAborted)
		}
	}
}

// each changes every attempt.
func (a *attempts) each(change func(*attempt)) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, current := range a.byID {
		change(current)
	}
}
