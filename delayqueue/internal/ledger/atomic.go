package ledger

import (
	"context"
	"errors"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue/internal/layout"
	"github.com/delayq/delayq/delayqueue/internal/retry"
	"github.com/delayq/delayq/delayqueue/internal/state"
)

// followUpMargin is how much larger than a task its follow-up may be, and still take its place.
const followUpMargin = 1 << 10

// Atomically stores an atomic change, and returns the tasks that it enqueued. It is to several
// tasks what [Ledger.Add] is to one, and also fails with [state.ErrRefused].
func (l *Ledger) Atomically(ctx context.Context, a *state.Atomic, inUse bool) ([]state.Task, error) {
	done, err := l.admitUnlessEmpty(ctx, addedBytes(a))
	if err != nil {
		return nil, err
	}
	defer done()
	x := l.newTransaction(a, nil)
	if err := x.commit(ctx, inUse); err != nil {
		return nil, err
	}
	enqueued := make([]state.Task, len(a.Enqueue))
	for i := range enqueued {
		enqueued[i] = x.steps[i].task
	}
	return enqueued, nil
}

// endAtomically stores a success together with its atomic change. If that change cannot be
// applied, it stores a failure that says why. It sets t to the task as stored.
func (l *Ledger) endAtomically(ctx context.Context, t *state.Task, result state.Result) error {
	stored, err := l.succeed(ctx, t, result)
	if err == nil || retry.Transient(err) || errors.Is(err, retry.ErrConflict) || errors.Is(err, state.ErrStale) {
		*t = stored
		return err
	}
	// Both writes are guarded on the claim, so at most one of them is ever applied.
	result.Outcome, result.Error = layout.OutcomeFailed, "the change of OnSuccess was not applied: "+err.Error()
	return l.update(ctx, t, state.End(t.Token, result), nil)
}

func (l *Ledger) succeed(ctx context.Context, t *state.Task, result state.Result) (state.Task, error) {
	a, bytes := result.OnSuccess, addedBytes(result.OnSuccess)
	// A follow-up that only takes its task's place is always let in. Otherwise a store that
	// is short of space could never finish the tasks that fill it.
	if len(a.Enqueue) <= 1 && bytes <= recordBytes(t.ID, t.Record)+followUpMargin {
		l.admission.Rewrite(bytes)
		bytes = 0
	}
	done, err := l.admitUnlessEmpty(ctx, bytes)
	if err != nil {
		return state.Task{}, err
	}
	defer done()
	// After the change, whose refusal would run the work again.
	result, resultDone := l.AdmitResult(ctx, result)
	defer resultDone()
	x := l.newTransaction(a, &step{task: *t, transition: state.End(t.Token, result), endsAttempt: true})
	err = x.commit(ctx, false)
	return x.steps[0].task, err
}

func (l *Ledger) admitUnlessEmpty(ctx context.Context, bytes int) (done func(), err error) {
	if bytes == 0 {
		return func() {}, nil
	}
	return l.admission.Admit(ctx, bytes)
}

// addedBytes estimates how much an atomic change adds to the store.
func addedBytes(a *state.Atomic) (bytes int) {
	for _, task := range a.Enqueue {
		bytes += recordBytes(task.ID, task.Record)
	}
	for _, write := range a.Writes {
		if write.Op == backend.OpPut {
			bytes += len(write.Key) + len(write.Value)
		}
	}
	return bytes
}
