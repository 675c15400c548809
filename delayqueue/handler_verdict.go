package delayqueue

import (
	"context"
	"errors"

	"github.com/delayq/delayq/delayqueue/internal/layout"
	"github.com/delayq/delayq/delayqueue/internal/running"
)

// Verdict is what a handler's error means for its task.
type Verdict string

// The verdicts.
const (
	// VerdictDone means that the task is done.
	VerdictDone Verdict = "done"
	// VerdictRetry means that the attempt has failed, and the task runs again.
	VerdictRetry Verdict = "retry"
	// VerdictSnooze means that the task runs again, and no attempt is used.
	VerdictSnooze Verdict = "snooze"
	// VerdictDead means that the task has failed for good.
	VerdictDead Verdict = "dead"
	// VerdictDropped means that the handler was stopped by [ErrAborted] or [ErrReplaced], so what it
	// returns is ignored.
	VerdictDropped Verdict = "dropped"
)

// VerdictOf tells a [Middleware] what a handler's error means for the task. Pass the handler's context and
// task, since the verdict depends on them. An error on the last attempt gives [VerdictDead]. An error after
// which the consumer hands the task back gives [VerdictSnooze].
//
// The real outcome can differ in three cases, which are known only after the handler has returned. A task
// that would run again after its NotAfter is dead. A refused change of [OnSuccess] fails the attempt. If
// the task was replaced and the handler was not stopped, its result is dropped.
func VerdictOf(ctx context.Context, task *Task, err error) Verdict {
	result, cause := running.From[Atomic](ctx).ResultOf(err), context.Cause(ctx)
	handedBack := !result.WorkDone && (errors.Is(cause, ErrShutdown) || errors.Is(cause, ErrLeaseLost))
	switch {
	case errors.Is(cause, ErrAborted), errors.Is(cause, ErrReplaced):
		return VerdictDropped
	case err == nil:
		return VerdictDone
	case result.Outcome == layout.OutcomeSnoozed, handedBack:
		return VerdictSnooze
	case result.Permanent, task != nil && task.MaxAttempts > 0 && result.IsLast(task.Attempt, task.MaxAttempts):
		return VerdictDead
	default:
		return VerdictRetry
	}
}
