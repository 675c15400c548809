package delayqueue

import (
	"errors"

	"github.com/delayq/delayq/delayqueue/internal/ledger"
	"github.com/delayq/delayq/delayqueue/internal/limit"
	"github.com/delayq/delayq/delayqueue/internal/state"
)

// smallTask is how much larger than its request a duplicate in a batch may be, and keep its data.
const smallTask = 4 << 10

// DuplicateError is the [ErrDuplicate] of an enqueue or an atomic change. Find it with [errors.As].
type DuplicateError struct {
	// Task is the one that has the ID.
	Task *Task
	// Partial says that Task comes without its payload, headers, checkpoint, result and history. Only
	// [Queue.EnqueueBatch] does that, if they are 4 KiB larger than the request, to bound its memory.
	Partial bool

	memory int
}

// Error is the text of [ErrDuplicate].
func (*DuplicateError) Error() string { return ErrDuplicate.Error() }

// Unwrap returns [ErrDuplicate].
func (*DuplicateError) Unwrap() error { return ErrDuplicate }

// As lets [errors.As] find a [DuplicateError]. That is not in Err, so that Err can be [ErrDuplicate] itself.
func (e *Error) As(target any) bool {
	found, ok := target.(**DuplicateError)
	if ok = ok && e.duplicate != nil; ok {
		*found = e.duplicate
	}
	return ok
}

// duplicateIn returns the [DuplicateError] for an error of the ledger's, or nil if that is of another kind.
func (q *Queue) duplicateIn(err error) *DuplicateError {
	refusal, ok := errors.AsType[*state.DuplicateError](err)
	if !ok {
		return nil
	}
	stored := ledger.Snapshot{Task: refusal.Task, Fired: refusal.Task.Due <= q.ledger.Now()}
	return &DuplicateError{Task: q.task(stored), memory: stored.Memory()}
}

// shrink drops the task's data if that is much larger than the request's.
func (e *DuplicateError) shrink(r Request) {
	if t := e.Task; e.memory > limit.Memory(r.Payload, r.Headers)+smallTask {
		t.Payload, t.Headers, t.Checkpoint, t.Result, t.History, e.Partial = nil, nil, nil, nil, nil, true
	}
}
