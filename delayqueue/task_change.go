package delayqueue

import (
	"fmt"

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
// A task keeps its revision when it falls due, when an attempt starts, and when a delivery is
// extended. Cancel and Reschedule are for a waiting task, so they also fail with ErrChanged
// once an attempt has started. Abort, and Enqueue with [Replace], go ahead.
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
