package delayqueue

import (
	"context"
	"fmt"
	"time"

	"github.com/delayq/delayq/delayqueue/internal/layout"
	"github.com/delayq/delayq/delayqueue/internal/state"
)

// Handler runs tasks. It is called concurrently, and may be called again for a
// task whose work it has done.
//
// Returning nil completes the task. An error or a panic fails the attempt, and
// the task is tried again after a backoff until it is out of attempts. [Snooze],
// [RetryAfter] and [Permanent] choose otherwise.
//
// With its context, a handler can call [SetResult], [Checkpoint], [Draining] and [OnSuccess]. When
// that context ends, [context.Cause] says why: [context.DeadlineExceeded] for the task's timeout,
// or else [ErrShutdown], [ErrLeaseLost], [ErrAborted] or [ErrReplaced].
type Handler interface {
	Handle(ctx context.Context, task *Task) error
}

// Why a handler's context has ended, as [context.Cause] returns it. Each also matches [context.Canceled].
var (
	// ErrShutdown means that the grace period of a stopping consumer is over. A handler that
	// now returns an error hands its task back, and uses no attempt.
	ErrShutdown = state.ErrShutdown
	// ErrLeaseLost means that the consumer's lease has ended or is about to, so the task may soon run
	// elsewhere. An error hands the task back in the same way, unless another consumer has recovered it
	// first.
	ErrLeaseLost = state.ErrLeaseLost
	// ErrAborted means that [Queue.Abort] has cancelled the task. The handler's result is dropped.
	ErrAborted = state.ErrAborted
	// ErrReplaced means that another task has taken the ID. The handler's result is dropped. It
	// ends a context only with [ConsumeOptions.StopReplaced].
	ErrReplaced = state.ErrReplaced
)

// HandlerFunc makes a [Handler] of a function.
type HandlerFunc func(ctx context.Context, task *Task) error

// Handle calls f.
func (f HandlerFunc) Handle(ctx context.Context, task *Task) error { return f(ctx, task) }

// JSON makes a [Handler] of a function that takes the payload decoded from JSON. A payload that does not
// decode fails for good, since no retry would fix it.
func JSON[T any](handle func(ctx context.Context, task *Task, payload T) error) Handler {
	return HandlerFunc(func(ctx context.Context, task *Task) error {
		payload, err := Kind[T]{}.Decode(task.Payload)
		if err != nil {
			return Permanent(err)
		}
		return handle(ctx, task, payload)
	})
}

// Snooze returns an error for a handler to return, wrapped or not. It runs the task again after d, and uses
// no attempt.
//
// A tight loop is slowed, since each snooze rewrites the task. If attempts in a row
// each take under 100 ms and snooze for under 100 ms, the second waits at least 10 ms,
// and that doubles each time up to a second. It is not slowed in the last minute
// before its NotAfter.
func Snooze(d time.Duration) error {
	return &state.VerdictError{Err: fmt.Errorf("snoozed for %v", d), Result: state.Result{Outcome: layout.OutcomeSnoozed, Delay: d}}
}

// RetryAfter marks a handler's error so that the next attempt, if there is one,
// comes after d instead of the backoff.
func RetryAfter(d time.Duration, err error) error {
	// No delay at all would mean the backoff.
	return &state.VerdictError{Err: err, Result: state.Result{Outcome: layout.OutcomeFailed, Delay: max(d, time.Nanosecond)}}
}

// Permanent marks a handler's error so that the task is dead at once.
func Permanent(err error) error {
	return &state.VerdictError{Err: err, Result: state.Result{Outcome: layout.OutcomeFailed, Permanent: true}}
}
