package queuetest

import (
	"context"
	"crypto/rand"
	"sync/atomic"
	"time"

	"github.com/delayq/delayq/delayqueue"
	"github.com/delayq/delayq/delayqueue/internal/layout"
	"github.com/delayq/delayq/delayqueue/internal/running"
	"github.com/delayq/delayq/delayqueue/internal/state"
)

// Report is the outcome of one call of a handler by [Run].
type Report struct {
	// Err is what the handler returned, and Verdict is what that means.
	Err     error
	Verdict delayqueue.Verdict
	// Message is what the attempt's history would say. For a task that is done, it is empty unless
	// the result was refused.
	Message string
	// Delay is what the handler passed to Snooze or RetryAfter, or else zero.
	Delay time.Duration
	// Result and OnSuccess are what would be stored with its success, so both are empty unless
	// the task is done. The follow-up tasks are OnSuccess.Enqueue.
	Result    []byte
	OnSuccess delayqueue.Atomic
	// Checkpoint is the last one that the handler stored, or else the one that the task came with.
	Checkpoint []byte
}

// NewTask returns a task of a kind as its first attempt would get it. Change its fields to test a
// later one. It panics if such a task could not be enqueued.
func NewTask[T any](kind delayqueue.Kind[T], payload T) *delayqueue.Task {
	q, closeAll := openQueue()
	defer closeAll()
	task, err := kind.Enqueue(context.Background(), q, payload, delayqueue.Request{})
	if err != nil {
		panic(err)
	}
	task.State, task.Attempt, task.Started = delayqueue.StateRunning, 1, time.Now()
	task.Consumer, task.Token, task.Origin = "test", task.Revision+1, rand.Text()
	return task
}

// Run calls a handler once. SetResult, Checkpoint and OnSuccess check their input as they do under
// a consumer, but store nothing. A panic is passed on.
//
// The end of ctx stands for a consumer's stop: Draining fires at once, and the handler's context
// ends after the default grace period. It also ends at the task's Timeout, if that is set.
func Run(ctx context.Context, handler delayqueue.Handler, task *delayqueue.Task) Report {
	var checkpoint atomic.Pointer[layout.Bytes]
	checkpoint.Store(new(layout.Bytes(task.Checkpoint)))
	attempt := &running.Attempt[delayqueue.Atomic]{
		Task:   state.Task{ID: task.ID, Record: layout.Record{Headers: task.Headers, Payload: task.Payload}},
		Prefix: delayqueue.DefaultPrefix, Draining: ctx.Done(),
		StoreCheckpoint: func(_ context.Context, data layout.Bytes) error {
			checkpoint.Store(&data)
			return nil
		},
	}
	ctx, cancel := running.Outlast(ctx, running.DefaultGrace, delayqueue.ErrShutdown)
	defer cancel()
	if task.Timeout > 0 {
		ctx, cancel = context.WithTimeout(ctx, task.Timeout)
		defer cancel()
	}

	var report Report
	result, change := attempt.Run(ctx, func(ctx context.Context) error {
		report.Err = handler.Handle(ctx, new(*task))
		report.Verdict = delayqueue.VerdictOf(ctx, task, report.Err)
		return report.Err
	})
	report.Message, report.Result, report.Checkpoint = result.Error, result.Output.Copy(), checkpoint.Load().Copy()
	if result.Delay > time.Nanosecond { // which stands for none
		report.Delay = result.Delay
	}
	if change != nil {
		report.OnSuccess = *change
	}
	return report
}
