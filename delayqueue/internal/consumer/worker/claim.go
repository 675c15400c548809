package worker

import (
	"errors"
	"time"

	"github.com/delayq/delayq/delayqueue/internal/consumer/picker"
	"github.com/delayq/delayq/delayqueue/internal/layout"
	"github.com/delayq/delayq/delayqueue/internal/state"
)

// claim starts a task, until a deadline if visibility is set. The same change deletes the task's
// timer, if that is still there, and takes what it needs from its group's limits.
//
// The task is not running if there is nothing to run: the claim was refused, or the task has been
// ended here because it must not run.
func (w *Worker) claim(pick *picker.Pick, visibility time.Duration) (state.Task, pickEnd) {
	if pick.Expired {
		return state.Task{}, pickEnd{err: w.expire(pick.IndexEntry.ID())}
	}
	task, claimed, err := w.Ledger.Claim(w.mayRun, pick.Candidate, w.member.Self, visibility)
	if !claimed {
		return state.Task{}, w.explainRefusal(pick, err)
	}
	mismatched := !task.Unfinished() || task.Due != pick.IndexEntry.Time()
	expired := task.Expired(w.Ledger.Now())
	w.tasks.Claimed(pick, task.Token, visibility > 0 && !mismatched && !expired)
	end := pickEnd{writer: task.Claim.Writer}
	switch {
	case mismatched: // a damaged record is set aside by the write that ends its attempt
		w.storeResult(&task, released("an index entry did not match the record"))
	case expired:
		w.storeResult(&task, state.Result{Outcome: layout.OutcomeExpired})
	default:
		return task, end
	}
	return state.Task{}, end
}

// explainRefusal finds out whether a task with a lane has gone, or a limit was in its way.
func (w *Worker) explainRefusal(pick *picker.Pick, claimErr error) pickEnd {
	if claimErr != nil || !pick.HasLane() {
		return pickEnd{err: claimErr}
	}
	found, err := w.Ledger.Check(w.mayRun, pick.Candidate, w.member.Self)
	return pickEnd{refused: &found, err: err}
}

// expire gives up on a waiting task without a claim, so that it takes nothing from its group's limits.
func (w *Worker) expire(id string) error {
	task, err := w.Ledger.Current(w.mayRun, id)
	if err == nil {
		task, err = w.Ledger.Update(w.mayRun, task, state.Expire)
	}
	switch {
	case errors.Is(err, state.ErrNoChange):
		return nil
	case err == nil:
		logDead(w.Logger.With("task_id", id), &task)
	}
	return err
}
