package worker

import (
	"context"
	"errors"
	"time"

	"github.com/delayq/delayq/delayqueue/internal/consumer/picker"
	"github.com/delayq/delayq/delayqueue/internal/group"
	"github.com/delayq/delayq/delayqueue/internal/ledger"
	"github.com/delayq/delayq/delayqueue/internal/loop"
	"github.com/delayq/delayq/delayqueue/internal/retry"
	"github.com/delayq/delayq/delayqueue/internal/state"
)

// failedClaimPause slows the claims that a full or forbidding store fails.
const failedClaimPause = time.Second

// pickEnd is how the work on a pick has ended.
type pickEnd struct {
	// writer identifies the claim. It is empty if none was made.
	writer string
	// done says that the task is stored as done.
	done bool
	// refused, if it is set, is what the store said after it had refused the claim.
	refused *group.CheckResult
	// err is that of the claim.
	err error
}

// attempt claims a task, runs it and stores the result.
func (w *Worker) attempt(ctx context.Context, pick *picker.Pick, reserved *reservation) pickEnd {
	task, end := w.claim(pick, 0)
	w.claimAnswered(pick.IndexEntry.ID(), end.writer)
	if !task.Running() {
		return end
	}
	result := w.run(ctx, &task, reserved)
	end.done = w.storeResult(&task, result)
	return end
}

// startAttempt makes an attempt on a goroutine of its own, and cleans up after it.
func (w *Worker) startAttempt(ctx context.Context, pick *picker.Pick) {
	reserved := w.Capacity.reserve()
	w.attempts.add(pick.IndexEntry)
	w.attempts.running.Go(func() {
		end := w.attempt(ctx, pick, reserved)
		if end.failed() {
			loop.Warn(w.mayRun, w.Logger, "cannot claim a task", end.err)
			retry.Sleep(w.mayRun, failedClaimPause)
		} else if errors.Is(end.err, ledger.ErrNotMember) {
			retry.Sleep(ctx, failedClaimPause) // the session is about to end
		}
		w.attempts.remove(pick.IndexEntry)
		w.finish(pick, end)
		reserved.end(end.done)
	})
}

// failed reports whether the claim met a fault of the store, and not just a refusal.
func (e pickEnd) failed() bool {
	return e.err != nil && !errors.Is(e.err, state.ErrPaused) && !errors.Is(e.err, ledger.ErrClaimInDoubt) && !errors.Is(e.err, ledger.ErrNotMember)
}

// finish tells the index that the work on a pick is over. If its claim failed, the task is
// handed out again.
func (w *Worker) finish(pick *picker.Pick, end pickEnd) {
	switch {
	case end.err == nil && end.refused != nil:
		w.tasks.Checked(pick, *end.refused)
		return
	case end.err == nil:
		w.tasks.Finish(pick, end.done)
		return
	case errors.Is(end.err, state.ErrPaused):
		w.tasks.CheckPause()
	case errors.Is(end.err, ledger.ErrClaimInDoubt):
		w.expectLostClaim()
	default:
		w.lostClaims.Wake() // the claim may have been stored all the same
	}
	w.tasks.PutBack(pick)
}
