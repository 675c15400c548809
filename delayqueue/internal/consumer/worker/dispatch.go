package worker

import (
	"context"
	"time"

	"github.com/delayq/delayq/delayqueue/internal/layout"
	"github.com/delayq/delayq/delayqueue/internal/loop"
)

// dispatch starts an attempt on each due task, in the picker's order, while there is capacity.
func (w *Worker) dispatch(ctx context.Context) (time.Duration, error) {
	for w.Capacity.available(w.wake) {
		due, wait, err := w.tasks.Take(ctx, 1, 0)
		w.setFull(w.tasks.Paused())
		switch {
		case len(due) == 0:
			return wait, err
		case w.awaitRate(ctx, due[0]):
			w.startAttempt(ctx, due[0])
		default:
			w.tasks.Finish(due[0])
		}
	}
	w.setFull(true)
	return loop.UntilWoken, nil
}

// awaitRate waits until the rate allows a claim of a slot, and reports whether to make one. It
// does not wait for a task that will not run, so that expired ones do not hold up the rest.
func (w *Worker) awaitRate(ctx context.Context, slot layout.Slot) bool {
	if w.Capacity.rate.Allow() {
		return true
	}
	w.setFull(true)
	if tasks, _, err := w.Ledger.Read(ctx, slot.ID()); err == nil {
		switch t := tasks[0]; {
		case t.Damage != nil: // for its claim to set aside
		case !t.Waiting() || t.Slot() != slot:
			return false
		case t.Expired(w.Ledger.Now()):
			return true
		}
	}
	return w.Capacity.rate.Wait(ctx) == nil
}
