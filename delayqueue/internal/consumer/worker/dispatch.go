package worker

import (
	"context"
	"time"

	"github.com/delayq/delayq/delayqueue/internal/consumer/picker"
	"github.com/delayq/delayq/delayqueue/internal/loop"
	"github.com/delayq/delayq/delayqueue/internal/retry"
)

// dispatch starts an attempt on each due task, in the picker's order, while there is capacity.
func (w *Worker) dispatch(ctx context.Context) (time.Duration, error) {
	for w.Capacity.available(w.wake) {
		picks, wait, err := w.tasks.Take(ctx, 1, 0)
		w.setFull(w.tasks.Paused())
		if len(picks) == 0 {
			return wait, err
		}
		select {
		case <-w.Stopping:
			w.tasks.PutBack(picks[0])
			return loop.UntilWoken, nil
		default:
		}
		if pick := picks[0]; pick.Expired || w.Capacity.rate.Allow() || w.awaitRate(ctx, pick) {
			w.startAttempt(ctx, pick)
		}
	}
	w.setFull(true)
	return loop.UntilWoken, nil
}

// awaitRate waits until the consumer's rate allows a claim. It reports whether to make one for the
// pick, and otherwise ends the pick. It does not wait for a task that will not run, so that expired
// ones do not hold up the rest.
func (w *Worker) awaitRate(ctx context.Context, pick *picker.Pick) bool {
	w.setFull(true)
	if pick.Start != 0 { // its group's rate allows a start now, and not after a wait
		w.tasks.PutBack(pick)
		retry.Sleep(ctx, w.Capacity.untilNextStart())
		return false
	}
	if tasks, _, err := w.Ledger.Read(ctx, pick.IndexEntry.ID()); err == nil {
		switch t := tasks[0]; {
		case t.Damage != nil: // for its claim to set aside
		case t.Waiting() && t.IndexEntry() == pick.IndexEntry && !t.Expired(w.Ledger.Now()):
		default: // its claim is refused, or ends it
			return true
		}
	}
	if w.Capacity.rate.Wait(ctx) != nil {
		w.tasks.PutBack(pick)
		return false
	}
	return true
}
