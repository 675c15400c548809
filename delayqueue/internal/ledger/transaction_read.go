package ledger

import (
	"cmp"
	"context"
	"errors"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue/internal/state"
)

// reading is all that a transaction depends on, at one revision.
type reading struct {
	tasks    []state.Task    // one for each step
	guarded  []backend.Entry // one for each of the caller's guards
	revision int64
}

// read retries the store's temporary errors.
func (x *transaction) read(ctx context.Context) (r reading, err error) {
	var refs []backend.Ref
	for _, s := range x.steps {
		refs = append(refs, x.refsOf(s.task.ID)...)
	}
	for _, guard := range x.atomic.Guards {
		refs = append(refs, backend.Ref{Key: guard.Key})
	}
	if r.guarded, r.revision, err = x.readWithRetries(ctx, refs...); err != nil {
		return r, err
	}
	for _, s := range x.steps {
		r.tasks, r.guarded = append(r.tasks, state.Load(s.task.ID, r.guarded[0], r.guarded[1])), r.guarded[2:]
	}
	return r, nil
}

// refusal returns the error for the first guard that does not hold, or nil.
func (r reading) refusal(guards []backend.Guard) (err error) {
	for i, guard := range guards {
		err = cmp.Or(err, state.CheckGuard(guard, r.guarded[i]))
	}
	return err
}

// refresh sets each step's task to what is stored. It fails if one of the caller's guards does not hold.
func (x *transaction) refresh(ctx context.Context) error {
	r, err := x.read(ctx)
	if err != nil {
		return err
	}
	for i, s := range x.steps {
		s.task = r.tasks[i]
		if s.endsAttempt && s.task.HasPermit() {
			if _, err := x.forgetLostPermit(ctx, &s.task); err != nil {
				return err
			}
		}
	}
	return r.refusal(x.atomic.Guards)
}

// checkNeverApplies returns nil if a send that got no answer can no longer be applied, and otherwise
// why its repeat was refused. A guard that has failed may hold again, unless it names a past revision.
func (x *transaction) checkNeverApplies(ctx context.Context) error {
	r, err := x.read(ctx)
	if err != nil {
		return err
	}
	for i, s := range x.steps {
		if s.task.StaysOutdated(&r.tasks[i], x.Now()) {
			return nil
		}
	}
	for i, guard := range x.atomic.Guards {
		if state.NeverHoldsAgain(guard, r.guarded[i], r.revision) {
			return nil
		}
	}
	return cmp.Or(r.refusal(x.atomic.Guards), errRefusedRepeat)
}

var errRefusedRepeat = errors.New("the change got no answer, and a guard did not hold when it was sent again")
