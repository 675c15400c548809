package worker

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime/debug"
	"time"

	"github.com/delayq/delayq/delayqueue/internal/callback"
	"github.com/delayq/delayq/delayqueue/internal/layout"
	"github.com/delayq/delayq/delayqueue/internal/state"
)

// How long a handler has to return once its context has ended, before it is
// abandoned and its task goes on without it.
const (
	waitAfterTimeout = 10 * time.Second
	// WaitAfterCancel holds when the consumer has cancelled the handler.
	WaitAfterCancel = 3 * time.Second
)

// run waits for a free handler, unless ctx ends, and runs the task. The handler is free
// again before the result is stored, so that the result and the next claim can share a commit.
func (w *Worker) run(ctx context.Context, task *state.Task, reserved *reservation) state.Result {
	// A crash costs every claimed task an attempt, so one that is short of them
	// neither waits nor leads to more claims ahead.
	mayWait := task.Crashes == 0 && task.Attempts+1 < task.MaxAttempts
	if !reserved.takeHandler(ctx, mayWait) {
		return released("it was claimed ahead, and no handler came free")
	}
	result := w.runHandler(*task)
	w.tasks.Stopped(task.ID)
	reserved.freeHandler(mayWait && result.Outcome == layout.OutcomeSucceeded, task.HasPermit())
	return result
}

// runHandler calls the handler, and returns when that does or is abandoned.
func (w *Worker) runHandler(task state.Task) state.Result {
	ctx, stop := context.WithCancelCause(w.mayRun)
	defer stop(nil)
	ctx, cancel := context.WithTimeout(ctx, task.Timeout)
	defer cancel()
	defer w.whileRunning(&task, stop)()

	var result state.Result
	if !errors.Is(ctx.Err(), context.Canceled) {
		results := make(chan state.Result, 1)
		go w.callHandler(ctx, &task, results)
		if result = w.await(ctx, results); result.Outcome != layout.OutcomeFailed {
			return result.BackedOff(task, w.Backoff, rand.Float64())
		}
	}
	switch {
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		result.Error = fmt.Sprintf("timed out after %v: %s", task.Timeout, result.Error)
	case ctx.Err() != nil && !result.WorkDone: // which is no fault of the task's. After an abort or a replace, this is dropped as stale.
		return released(context.Cause(ctx).Error())
	}
	result.Delay = w.askRetryDelay(&task, result)
	return result.BackedOff(task, w.Backoff, rand.Float64())
}

// askRetryDelay returns the delay that the handler or RetryDelay has chosen for a failure, or zero.
func (w *Worker) askRetryDelay(task *state.Task, failure state.Result) time.Duration {
	if w.RetryDelay == nil || failure.Delay != 0 || failure.IsLast(task.Attempts+1, task.MaxAttempts) {
		return failure.Delay
	}
	delay, cause := time.Duration(-1), failure.Cause
	if cause == nil { // the handler did not return
		cause = errors.New(failure.Error)
	}
	if err := callback.Call("RetryDelay", func() { delay = w.RetryDelay(*task, cause) }); err != nil {
		w.Logger.Error("callback failed", "task_id", task.ID, "err", err)
	}
	if delay < 0 {
		return 0
	}
	return max(delay, time.Nanosecond)
}

// callHandler sends the handler's result, however the handler ends.
func (w *Worker) callHandler(ctx context.Context, task *state.Task, results chan<- state.Result) {
	result := state.Result{Outcome: layout.OutcomeFailed, Error: "the handler called runtime.Goexit"}
	defer func() {
		if value := recover(); value != nil {
			text := fmt.Sprint(value)
			w.Logger.Error("handler panicked", "task_id", task.ID, "err", state.Shorten(text), "stack", string(debug.Stack()))
			result.Error = "panic: " + text
		}
		results <- result
	}()
	result = w.Handle(ctx, *task)
}

func (w *Worker) await(ctx context.Context, results <-chan state.Result) state.Result {
	select {
	case result := <-results:
		return result
	case <-ctx.Done():
	}
	wait := WaitAfterCancel
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		wait = waitAfterTimeout
	}
	select {
	case result := <-results:
		return result
	case <-time.After(wait):
	case <-w.member.Alive.Done():
	}
	return state.Result{Outcome: layout.OutcomeFailed, Error: "the handler ignored its context and was written off"}
}
