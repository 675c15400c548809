package consumer

import (
	"context"
	"sync"

	"github.com/delayq/delayq/delayqueue/internal/layout"
)

// dispatch starts an attempt on each offer, in due order, as handlers come free.
func (s *session) dispatch(ctx context.Context, offers *window) {
	for s.reserve(ctx) {
		due := offers.take(ctx, 1)
		if due == nil || !s.attempts.begin(due[0]) {
			s.handlers.Release(1)
			s.wanted.Release(1)
			continue
		}
		go func(slot layout.Slot) {
			if !s.attempt(slot, offers) {
				s.wanted.Release(1)
			} else if s.done.Add(1) == int64(s.Count) {
				s.stop()
			}
			if parked := s.attempts.finish(slot.ID()); parked != "" {
				offers.add(parked)
			}
		}(due[0])
	}
}

// reserve waits until there is room for one more attempt, or ctx ends.
func (s *session) reserve(ctx context.Context) bool {
	if s.wanted.Acquire(ctx, 1) != nil {
		return false
	}
	if s.handlers.Acquire(ctx, 1) != nil {
		s.wanted.Release(1)
		return false
	}
	return true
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
	// parked is the latest offer of the same ID that came meanwhile.
	parked layout.Slot
}

// begin registers an attempt on a slot. If its ID has one, it parks the slot
// and reports false.
func (a *attempts) begin(slot layout.Slot) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	if current := a.byID[slot.ID()]; current != nil {
		current.parked = slot
		return false
	}
	if a.byID == nil {
		a.byID = make(map[string]*attempt)
	}
	a.byID[slot.ID()] = &attempt{}
	a.running.Add(1)
	return true
}

// finish ends an attempt, and returns the slot that was parked behind it.
func (a *attempts) finish(id string) layout.Slot {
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
