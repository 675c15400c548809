package delayqueue

import (
	"fmt"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue/internal/state"
)

// Errors to match with [errors.Is].
var (
	// ErrInvalid means that a name, size, time or option is outside its limits.
	// Nothing was written.
	ErrInvalid = backend.ErrInvalid
	// ErrNotFound means that there is no such task, or that its retention has
	// ended.
	ErrNotFound = state.ErrNotFound
	// ErrDuplicate means that the ID is taken; see [IfExists]. [Error.Existing] is the task that has it.
	ErrDuplicate = state.ErrDuplicate
	// ErrRunning means that a consumer has claimed the task.
	ErrRunning = state.ErrRunning
	// ErrFinished means that the task is done, cancelled or dead.
	ErrFinished = state.ErrFinished
	// ErrUnfinished means that the task is still waiting.
	ErrUnfinished = state.ErrUnfinished
	// ErrTooSoon means that the task finished less than a minute ago.
	ErrTooSoon = state.ErrTooSoon
	// ErrChanged means that the task is no longer as the caller saw it; see [Conditional].
	ErrChanged = state.ErrChanged
	// ErrRefused means that one of the guards of an [Atomic] does not hold.
	ErrRefused = state.ErrRefused

	// ErrOutcomeUnknown means that a write was sent and nothing proves whether it
	// was applied. Get the task to find out, or repeat the call with the same ID.
	// Test for it first, since the error may also match its cause. A write that
	// fails with any other error was not applied.
	ErrOutcomeUnknown = backend.ErrOutcomeUnknown
	// ErrUnavailable means that the store did not answer.
	ErrUnavailable = backend.ErrUnavailable
	// ErrFull means that the store has no space.
	ErrFull = backend.ErrFull
	// ErrDenied means that the store refused the login or a permission.
	ErrDenied = backend.ErrDenied
	// ErrNewerFormat means that a later release has written the data under the
	// prefix, or an export. Nothing was changed.
	ErrNewerFormat = backend.ErrNewerFormat
	// ErrClosed means that the queue or its store was closed.
	ErrClosed = backend.ErrClosed

	// ErrCompacted means that the store no longer has the revision to watch
	// from. The error is a [*backend.CompactedError], which names the oldest left.
	ErrCompacted = backend.ErrCompacted
	// ErrAhead means that the store has not reached the revision to watch from.
	ErrAhead = backend.ErrAhead
)

// Error is the type of the errors that a [Queue] returns. Use it to learn the ID of a task that was given
// none and whose outcome is unknown, or to get the task that already has a duplicate's ID.
type Error struct {
	// Op is the operation, such as "enqueue".
	Op string
	// ID names what it was applied to, if that is one thing.
	ID  string
	Err error
	// Existing is the task that has the ID, if an enqueue or an atomic change has failed with [ErrDuplicate].
	Existing *Task
	// Partial says that Existing comes without its payload, headers, checkpoint and result. Only
	// [Queue.EnqueueBatch] leaves them out, to limit its memory, and only if they are over 4 KiB larger
	// than the request.
	Partial bool
}

// Error names the operation, its object and the cause.
func (e *Error) Error() string {
	if e.ID == "" {
		return fmt.Sprintf("delayq: %s: %v", e.Op, e.Err)
	}
	return fmt.Sprintf("delayq: %s %.256q: %v", e.Op, e.ID, e.Err)
}

// Unwrap returns the cause.
func (e *Error) Unwrap() error { return e.Err }

// fail wraps err, unless it is nil.
func fail(op, id string, err error) error {
	if err == nil {
		return nil
	}
	return &Error{Op: op, ID: id, Err: err}
}
