package delayqueue

import (
	"context"

	"github.com/delayq/delayq/delayqueue/internal/state"
)

// Cancel finishes a waiting task without running it. Once it returns nil, no
// further attempt is claimed. Cancelling twice is no error. After it, no [Queue.Undo] brings
// the task back.
//
// It fails with [ErrRunning], [ErrFinished] or [ErrNotFound] if it is too late,
// and when the store does not answer as [Queue.Enqueue] does.
func (q *Queue) Cancel(ctx context.Context, id string) error { return q.always().Cancel(ctx, id) }

// Cancel is [Queue.Cancel] for a task that has not changed.
func (c Conditional) Cancel(ctx context.Context, id string) error {
	_, err := c.change(ctx, id, c.condition.GuardWaiting(state.Cancel))
	return fail("cancel", id, err)
}

// Abort is [Queue.Cancel] for a task that may be running. It cancels the
// handler's context and drops its result, and does not wait for it to return.
func (q *Queue) Abort(ctx context.Context, id string) error { return q.always().Abort(ctx, id) }

// Abort is [Queue.Abort] for a task that has not changed.
func (c Conditional) Abort(ctx context.Context, id string) error {
	_, err := c.change(ctx, id, c.condition.Guard(state.Abort))
	return fail("abort", id, err)
}
