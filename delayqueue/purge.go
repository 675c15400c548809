package delayqueue

import (
	"context"

	"github.com/delayq/delayq/delayqueue/internal/state"
)

// Purge removes a finished task. It is the only way that a dead one goes. The
// task's past events, payload included, stay until the store compacts its history.
//
// It fails as [Queue.Retry] does, and with [ErrTooSoon] for a minute after the
// task finishes: until then, a producer whose answer was lost may need the
// record to learn that its enqueue worked.
func (q *Queue) Purge(ctx context.Context, id string) error { return q.always().Purge(ctx, id) }

// Purge is [Queue.Purge] for a task that has not changed.
func (c Conditional) Purge(ctx context.Context, id string) error {
	if c.invalid != nil {
		return fail("purge", id, c.invalid)
	}
	_, err := c.queue.withTask(ctx, id, func(ctx context.Context, t state.Task) (state.Task, error) {
		return t, c.queue.ledger.Purge(ctx, t, c.condition)
	})
	return fail("purge", id, err)
}
