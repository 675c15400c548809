package delayqueue

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/delayq/delayq/delayqueue/internal/ledger"
	"github.com/delayq/delayq/delayqueue/internal/state"
)

// OnSuccess has a change stored together with the success of the task whose handler was given
// ctx. However often the handler runs, the change is applied exactly once if the task ends
// done, and never otherwise. It keeps nothing of the change's memory.
//
// Nothing is written until the handler returns nil, and delays count from then. If the change
// is refused, as [Queue.Atomically] would refuse it, the attempt fails and is tried again. The
// change is dropped with the result if the task was replaced, aborted or taken over.
//
// Several calls in one attempt add up to one change. OnSuccess fails with [ErrInvalid], and adds
// nothing, if that change would be past the limits of an [Atomic] or name the running task,
// or if ctx is not that of a running handler.
func OnSuccess(ctx context.Context, a Atomic) error {
	attempt, ok := ctx.Value(attemptKey{}).(*runningAttempt)
	if !ok {
		return fail("on success", "", fmt.Errorf("%w: the context is not a handler's; outside Consume, use Atomically", ErrInvalid))
	}
	return fail("on success", attempt.task.ID, attempt.add(a))
}

type attemptKey struct{}

// runningAttempt collects what a handler wants stored with its success.
type runningAttempt struct {
	queue *Queue
	task  state.Task

	mu     sync.Mutex
	change *Atomic // nil until something is added
	ended  bool
}

// runHandler calls a handler, and returns its result with the change that it asked for.
func (q *Queue) runHandler(ctx context.Context, handler Handler, t state.Task) state.Result {
	attempt := &runningAttempt{queue: q, task: t}
	defer attempt.end() // after a panic too
	err := handler.Handle(context.WithValue(ctx, attemptKey{}, attempt), q.task(ledger.Snapshot{Task: t}))
	result := state.ResultOf(err)
	if change := attempt.end(); change != nil && err == nil {
		result.OnSuccess = q.resolve(*change)
	}
	return result
}

func (r *runningAttempt) add(a Atomic) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.ended {
		return fmt.Errorf("%w: the handler has returned; call OnSuccess before it does", ErrInvalid)
	}
	if before := r.change; before != nil {
		a = Atomic{
			Guards: slices.Concat(before.Guards, a.Guards), Writes: slices.Concat(before.Writes, a.Writes),
			Enqueue: slices.Concat(before.Enqueue, a.Enqueue), Cancel: slices.Concat(before.Cancel, a.Cancel),
		}
	}
	if err := (atomicLimits{prefix: r.queue.ledger.Keys.Prefix, running: &r.task}).validate(a); err != nil {
		return err
	}
	a = a.clone()
	r.change = &a
	return nil
}

// end refuses later additions, and returns the change.
func (r *runningAttempt) end() *Atomic {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.ended = true
	return r.change
}
