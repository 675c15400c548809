package consumer

import (
	"context"
	"sync"

	"github.com/delayq/delayq/delayqueue/internal/layout"
)

// maxParked is how many offers wait behind one attempt. Past that they are left
// for a sweep to find.
const maxParked = 16

// attempts are the tasks that a session is working on, from before the claim is
// sent until the result is settled. There is at most one for an ID, so a
// replacement waits for the handler that is running the version before it.
type attempts struct {
	running sync.WaitGroup

	mu   sync.Mutex
	byID map[string]*attempt
}

type attempt struct {
	// parked are the offers of the same ID that came meanwhile. Any one of them
	// may be the true one.
	parked []layout.Slot

	// token and cancel are set when the handler starts.
	token  int64
	cancel context.CancelFunc
	// aborted is the revision of the latest abort of the ID. It may be heard of
	// before the claim's answer, and may be for an earlier claim.
	aborted int64
}

func (a *attempt) cancelIfAborted() {
	if a.cancel != nil && a.aborted > a.token {
		a.cancel()
	}
}

// begin registers an attempt on a slot. If its ID has one, it parks the slot
// and reports false.
func (a *attempts) begin(slot layout.Slot) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	if current := a.byID[slot.ID()]; current != nil {
		if len(current.parked) < maxParked {
			current.parked = append(current.parked, slot)
		}
		return false
	}
	if a.byID == nil {
		a.byID = make(map[string]*attempt)
	}
	a.byID[slot.ID()] = &attempt{}
	a.running.Add(1)
	return true
}

// start lets an abort cancel the handler of the attempt on an ID.
func (a *attempts) start(id string, token int64, cancel context.CancelFunc) {
	a.mu.Lock()
	defer a.mu.Unlock()
	current := a.byID[id]
	current.token, current.cancel = token, cancel
	current.cancelIfAborted()
}

// abort cancels the handler of an attempt that was claimed before a revision.
func (a *attempts) abort(id string, revision int64) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if current := a.byID[id]; current != nil {
		current.aborted = max(current.aborted, revision)
		current.cancelIfAborted()
	}
}

// finish ends an attempt, and returns the slots that were parked behind it.
func (a *attempts) finish(id string) []layout.Slot {
	a.mu.Lock()
	defer a.mu.Unlock()
	parked := a.byID[id].parked
	delete(a.byID, id)
	a.running.Done()
	return parked
}

func (a *attempts) has(id string) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.byID[id] != nil
}

func (a *attempts) wait() { a.running.Wait() }
