package delayqueue

import (
	"context"

	"github.com/delayq/delayq/delayqueue/internal/ledger"
	"github.com/delayq/delayq/delayqueue/internal/state"
)

// Get returns a task in any state, or [ErrNotFound]. If the task is waiting, its
// Reason says why. In an ordered group, its WaitsFor names the task that must finish first.
func (q *Queue) Get(ctx context.Context, id string) (*Task, error) {
	if err := checkID(id); err != nil {
		return nil, fail("get", id, err)
	}
	snapshots, err := q.ledger.Inspect(ctx, id)
	if err != nil {
		return nil, fail("get", id, err)
	}
	if !snapshots[0].Exists() {
		return nil, fail("get", id, ErrNotFound)
	}
	task := q.task(snapshots[0])
	if snapshots[0].Waiting() {
		if task.Reason, task.WaitsFor, err = q.reason(ctx, snapshots[0].Task); err != nil {
			return nil, fail("get", id, err)
		}
	}
	return task, nil
}

// Wait returns a task once it is done, dead or cancelled, and at once if it is already. Its State
// says which, so a dead task is no error. It waits through retries and replacements, and through
// any outage of the store. It does not poll: all calls on a Queue share one watch.
//
// It fails with [ErrNotFound] if there is no such task or its retention has ended, with the error
// of ctx if that ends first, and with [ErrClosed].
func (q *Queue) Wait(ctx context.Context, id string) (*Task, error) {
	if err := checkID(id); err != nil {
		return nil, fail("wait", id, err)
	}
	task, err := q.waiters.Wait(ctx, id)
	if err != nil {
		return nil, fail("wait", id, err)
	}
	return q.finishedTask(task), nil
}

// finishedTask is apart from Wait, because its large frame would double the stack of each caller that waits.
//
//go:noinline
func (q *Queue) finishedTask(t *state.Task) *Task { return q.task(ledger.Snapshot{Task: *t}) }
