package delayqueue

import (
	"context"
	"fmt"
	"time"

	"github.com/delayq/delayq/delayqueue/internal/layout"
	"github.com/delayq/delayq/delayqueue/internal/ledger"
	"github.com/delayq/delayq/delayqueue/internal/limit"
	"github.com/delayq/delayq/delayqueue/internal/running"
	"github.com/delayq/delayq/delayqueue/internal/state"
)

// The size limits of what a handler stores, in bytes.
const (
	MaxResult     = limit.MaxOutput // 64 KiB
	MaxCheckpoint = limit.MaxOutput // 64 KiB
)

// lateCheckpoint is how long a checkpoint goes on after its context has ended. It is less than
// a consumer waits for a handler that it has stopped.
const lateCheckpoint = 2 * time.Second

// SetResult is called by a handler, with the handler's context, to set the task's result. The result is
// stored as [Task.Result] when the handler succeeds, and dropped if it fails. Each call replaces the one
// before. It copies data.
//
// It fails with [ErrInvalid] if ctx is not that of a running handler, or if data is longer than
// [MaxResult].
//
// A result that is too long never makes the task run again. If the handler then returns an error, the task
// is dead. If it returns nil, the task is done with no result, and the Error of its last attempt says why.
// A task is also done with no result if the store has no space for the result.
func SetResult(ctx context.Context, data []byte) error {
	attempt := running.From[Atomic](ctx)
	if attempt == nil {
		return fail("set result", "", notAHandler("AckWithResult"))
	}
	return fail("set result", attempt.Task.ID, attempt.SetResult(data))
}

// Checkpoint is called by a handler, with the handler's context, to save the task's progress. It returns
// once the data is durable. Later attempts get the data as [Task.Checkpoint], however this attempt ends,
// until the task is done or replaced. Empty data removes the checkpoint. It copies data.
//
// It still works for two seconds after ctx has ended, so a handler that is stopped can save its progress.
//
// It fails with [ErrStale] if the attempt has lost its task, and the handler should then return.
// It fails with [ErrInvalid] if data is longer than [MaxCheckpoint] or ctx is not that of a running
// handler, and as [Queue.Enqueue] does if the store is full or does not answer.
func Checkpoint(ctx context.Context, data []byte) error {
	attempt := running.From[Atomic](ctx)
	if attempt == nil {
		return fail("checkpoint", "", notAHandler("ExtendWithCheckpoint"))
	}
	return fail("checkpoint", attempt.Task.ID, attempt.Checkpoint(ctx, data))
}

// Draining returns a channel that is closed when the consumer that runs ctx's handler begins to
// stop. The handler then has [ConsumeOptions.Grace] to return. If it needs longer, it should store
// a [Checkpoint] and return Snooze(0): the task is due again at once, and no attempt is used.
//
// If ctx is not a handler's, the channel is nil, and so is never ready.
func Draining(ctx context.Context) <-chan struct{} {
	if attempt := running.From[Atomic](ctx); attempt != nil {
		return attempt.Draining
	}
	return nil
}

func notAHandler(instead string) error {
	return fmt.Errorf("%w: the context is not a handler's; outside Consume, use %s", ErrInvalid, instead)
}

// runHandler calls a handler, and returns its result with what it has asked to store.
func (q *Queue) runHandler(ctx context.Context, handler Handler, t state.Task, draining <-chan struct{}) state.Result {
	attempt := &running.Attempt[Atomic]{Task: t, Prefix: q.ledger.Keys.Prefix, Draining: draining}
	attempt.StoreCheckpoint = func(ctx context.Context, data layout.Bytes) error {
		ctx, cancel := running.Outlast(ctx, lateCheckpoint, context.Canceled)
		defer cancel()
		// Only the call whose turn it is uses the claim's revision.
		return q.inTurn(ctx, q.ledger.Keys.Task.Key(attempt.Task.ID), func(ctx context.Context) error {
			return q.ledger.Checkpoint(ctx, &attempt.Task, data)
		})
	}
	result, change := attempt.Run(ctx, func(ctx context.Context) error {
		return handler.Handle(ctx, q.task(ledger.Snapshot{Task: attempt.Task}))
	})
	if change != nil {
		result.OnSuccess = q.resolve(*change)
	}
	return result
}
