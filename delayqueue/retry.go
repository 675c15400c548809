package delayqueue

import (
	"context"

	"github.com/delayq/delayq/delayqueue/internal/state"
)

// Retry runs a dead, done or cancelled task again, now, and returns it. The task
// keeps its history and ScheduledFor, gets all its attempts back, and loses its
// NotAfter.
//
// It fails with [ErrUnfinished], [ErrRunning] or [ErrNotFound], and when the
// store does not answer as [Queue.Enqueue] does.
func (q *Queue) Retry(ctx context.Context, id string) (*Task, error) {
	return q.always().Retry(ctx, id)
}

// Retry is [Queue.Retry] for a task that has not changed.
func (c Conditional) Retry(ctx context.Context, id string) (*Task, error) {
	task, err := c.change(ctx, id, c.condition.Guard(state.Retry))
	return task, fail("retry", id, err)
}
