package consumer

import (
	"context"
	"sync"

	"github.com/delayq/delayq/delayqueue/internal/layout"
)

// maxParked is how many offers wait behind one attempt. Past that they are left
// for a sweep to find.
const maxParked = 16

// dispatch starts an attempt on each offer, in due order, as handlers come free.
func (s *session) dispatch(ctx context.Context, offers *window) {
	for s.room.reserve(ctx) {
		due := offers.take(ctx, 1)
		if due == nil || !s.attempts.begin(due[0]) {
			s.room.freeHandler()
			s.room.free(false)
			continue
		}
		go func(slot layout.Slot) {
			s.room.free(s.attempt(slot, offers))
			parked := s.attempts.finish(slot.ID())
			for _, slot := range parked {
				offers.add(slot)
			}
			if len(parked) == maxParked {
				offers.reload()
			}
		}(due[0])
	}
}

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
