package worker

import (
	"context"
	"errors"
	"time"

	"github.com/delayq/delayq/delayqueue/internal/layout"
	"github.com/delayq/delayq/delayqueue/internal/loop"
	"github.com/delayq/delayq/delayqueue/internal/retry"
	"github.com/delayq/delayq/delayqueue/internal/state"
)

// failedClaimPause slows the claims that a full or forbidding store fails.
const failedClaimPause = time.Second

// attempt claims the task in a slot, runs it and stores the result. It reports whether the
// task is stored as done. Its error is that of the claim.
func (w *Worker) attempt(ctx context.Context, slot layout.Slot, reserved *reservation) (done bool, err error) {
	task, claimed, err := w.claim(slot, 0)
	if !claimed {
		return false, err
	}
	result := w.run(ctx, task, reserved)
	return w.storeResult(task, result), nil
}

// startAttempt makes an attempt on a goroutine of its own, and cleans up after it.
func (w *Worker) startAttempt(ctx context.Context, slot layout.Slot) {
	reserved := w.Capacity.reserve()
	w.attempts.add(slot)
	w.attempts.running.Go(func() {
		done, err := w.attempt(ctx, slot, reserved)
		if err != nil && !errors.Is(err, state.ErrPaused) {
			loop.Warn(w.mayRun, w.Logger, "cannot claim a task", err)
			retry.Sleep(w.mayRun, failedClaimPause)
		}
		w.attempts.remove(slot)
		w.finish(slot, err)
		reserved.end(done)
	})
}

// finish tells the index that the work on a slot is over. If its claim failed, the slot is
// handed out again.
func (w *Worker) finish(slot layout.Slot, claimErr error) {
	switch {
	case claimErr == nil:
		w.tasks.Finish(slot)
		return
	case errors.Is(claimErr, state.ErrPaused):
		w.tasks.CheckPause()
	default:
		w.lostClaims.Wake() // the claim may have been stored all the same
	}
	w.tasks.PutBack(slot)
}
