package delayqueue

import (
	"context"
	"fmt"
	"time"

	"github.com/delayq/delayq/delayqueue/internal/layout"
	"github.com/delayq/delayq/delayqueue/internal/state"
)

// Conditional changes a task only if it is still as the caller saw it. Get one from
// [Queue.IfRevision].
//
// Each method is like the [Queue] method of the same name, but first checks the task's
// revision, atomically with the write. It fails with [ErrChanged] if the task has another
// revision, with [ErrNotFound] if it is gone, and with [ErrInvalid] if the revision given is
// not positive. In each case it writes nothing.
//
// A task keeps its revision when it becomes due, when an attempt starts, and when a delivery is extended.
// Cancel and Reschedule are for a waiting task, so they also fail with ErrChanged once an attempt has
// started. Abort, and Enqueue with [Replace], go ahead.
type Conditional struct {
	queue     *Queue
	condition state.Condition
	// invalid says why the revision cannot be used. Each method fails with it.
	invalid error
}

// IfRevision returns the queue's actions on a task whose [Task.Revision] must still be revision.
// Use it to act on a task that was read earlier, such as one that a person has been looking at.
func (q *Queue) IfRevision(revision int64) Conditional {
	c := Conditional{queue: q, condition: state.Condition(revision)}
	if revision <= 0 {
		c.invalid = fmt.Errorf("%w: the revision is %d, and a task's is at least 1", ErrInvalid, revision)
	}
	return c
}

// always returns the actions with no condition.
func (q *Queue) always() Conditional { return Conditional{queue: q} }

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

// Purge deletes a finished task. A dead task stays stored until it is purged. The task's past events,
// payload included, stay until the store compacts its history.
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
