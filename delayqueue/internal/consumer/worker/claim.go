package worker

import (
	"time"

	"github.com/delayq/delayq/delayqueue/internal/group"
	"github.com/delayq/delayq/delayqueue/internal/layout"
	"github.com/delayq/delayq/delayqueue/internal/state"
)

// claim starts the task in a slot, until a deadline if visibility is set. The same change
// deletes the task's timer, if that is still there.
//
// It reports false if there is nothing to run: the task has left the slot, or it has
// been claimed and ended here because it must not run.
func (w *Worker) claim(slot layout.Slot, visibility time.Duration) (state.Task, bool, error) {
	task, claimed, err := w.Ledger.Claim(w.mayRun, group.Turn{Entry: layout.Entry{Slot: slot}}, w.member.Self, visibility)
	switch {
	case !claimed:
	case !task.Unfinished() || task.Due != slot.Time():
		// A damaged record is set aside by the write that ends its attempt.
		w.storeResult(task, released("an index entry did not match the record"))
	case task.Expired(w.Ledger.Now()):
		w.storeResult(task, state.Result{Outcome: layout.OutcomeExpired})
	default:
		return task, true, nil
	}
	return state.Task{}, false, err
}
