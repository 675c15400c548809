package delayqueue

import (
	"context"
	"time"

	"github.com/delayq/delayq/delayqueue/internal/layout"
	"github.com/delayq/delayq/delayqueue/internal/state"
)

// Reschedule moves a waiting task to another time in one write, and returns it.
// The task keeps the attempts that it has used. A past time means now.
//
// It fails as [Queue.Cancel] does.
func (q *Queue) Reschedule(ctx context.Context, id string, at time.Time) (*Task, error) {
	return q.always().Reschedule(ctx, id, at)
}

// Reschedule is [Queue.Reschedule] for a task that has not changed.
func (c Conditional) Reschedule(ctx context.Context, id string, at time.Time) (*Task, error) {
	if err := checkTime("due time", at); err != nil {
		return nil, fail("reschedule", id, err)
	}
	task, err := c.change(ctx, id, c.condition.GuardWaiting(state.Reschedule(layout.TimeOf(at))))
	return task, fail("reschedule", id, err)
}
