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

// SetResult gives the task whose handler was given ctx a result. That is stored with its success,
// as [Task.Result], and dropped if the handler fails. The last call counts. It keeps nothing of
// data's memory.
//
// It fails with [ErrInvalid] if ctx is not that of a running handler, or if data is longer than
// [MaxResult]. Such a result never makes the work run again. If the handler then returns an error, the
// task is dead. If it returns nil, the task is done with no result, and its last attempt's Error
// says why. That also happens if the store has no room for the result.
func SetResult(ctx context.Context, data []byte) error {
	attempt := running.From[Atomic](ctx)
	if attempt == nil {
		return fail("set result", "", notAHandler("AckWithResult"))
	}
	return fail("set result", attempt.Task.ID, attempt.SetResult(data))
}

// Checkpoint stores the progress of the task whose handler was given ctx, and returns once that
// is durable. However this attempt ends, the next has it as [Task.Checkpoint], until the task is
// done or replaced. Empty data removes the checkpoint. It keeps nothing of data's memory.
//
// It goes on for two seconds after ctx has ended, so a handler that is stopped can still call it.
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
