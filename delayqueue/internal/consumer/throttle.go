package consumer

import (
	"context"

	"golang.org/x/time/rate"

	"github.com/delayq/delayq/delayqueue/internal/layout"
)

// newLimiter spaces claims evenly. It saves up 10 ms' worth at most, which is
// enough to make up for late timers.
func newLimiter(perSecond float64) *rate.Limiter {
	if perSecond == 0 {
		return rate.NewLimiter(rate.Inf, 0)
	}
	return rate.NewLimiter(rate.Limit(perSecond), int(min(max(1, perSecond/100), 1e6)))
}

// admit waits until the rate allows a claim of a slot, and reports whether to
// make one. It does not wait for a task that will not run, so that cancelled
// and expired ones do not hold up the rest.
func (s *session) admit(ctx context.Context, slot layout.Slot) bool {
	if s.limiter.Allow() {
		return true
	}
	if tasks, _, err := s.ledger.Read(ctx, slot.ID()); err == nil {
		switch t := tasks[0]; {
		case t.Damage != nil: // for its claim to set aside
		case !t.Waiting() || t.Slot() != slot:
			return false
		case t.Expired(s.ledger.Now()):
			return true
		}
	}
	return s.limiter.Wait(ctx) == nil
}

// awaitResume returns at once unless a claim has found the queue paused. It fails
// if ctx ends before the pause does.
func (s *session) awaitResume(ctx context.Context) error {
	if !s.paused.Swap(false) {
		return nil
	}
	for range s.changes(ctx, layout.Only(s.ledger.Keys.Paused)) {
		if paused, err := s.ledger.Paused(ctx); err == nil && !paused {
			return nil
		}
	}
	return ctx.Err()
}
