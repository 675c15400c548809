package delayqueue

import (
	"context"
	"slices"

	"github.com/delayq/delayq/delayqueue/internal/running"
)

// OnSuccess is called by a handler, with the handler's context. It asks for a change to be stored together
// with the task's success. However often the handler runs, the change is applied exactly once if the task
// ends done, and never otherwise. It copies the change, so the caller may reuse its slices and maps.
//
// Nothing is written until the handler returns nil, and delays count from then. If the change is refused,
// as [Queue.Atomically] would refuse it, the attempt fails and is tried again. If the task was replaced,
// aborted or given to another consumer, the change and the result are dropped.
//
// Several calls in one attempt add up to one change. OnSuccess fails with [ErrInvalid], and adds
// nothing, if that change would be past the limits of an [Atomic] or name the running task,
// or if ctx is not that of a running handler.
func OnSuccess(ctx context.Context, a Atomic) error {
	attempt := running.From[Atomic](ctx)
	if attempt == nil {
		return fail("on success", "", notAHandler("Atomically"))
	}
	return fail("on success", attempt.Task.ID, attempt.UpdateChange(func(before *Atomic) (Atomic, error) {
		if before != nil {
			a = Atomic{
				Guards: slices.Concat(before.Guards, a.Guards), Writes: slices.Concat(before.Writes, a.Writes),
				Enqueue: slices.Concat(before.Enqueue, a.Enqueue), Cancel: slices.Concat(before.Cancel, a.Cancel),
			}
		}
		if err := (atomicLimits{prefix: attempt.Prefix, running: &attempt.Task}).validate(a); err != nil {
			return Atomic{}, err
		}
		return a.clone(), nil
	}))
}
