package ledger

import (
	"context"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue/internal/commit"
	"github.com/delayq/delayq/delayqueue/internal/retry"
	"github.com/delayq/delayq/delayqueue/internal/state"
)

// Extend changes the claim of a task that was received, and returns the task as
// stored. It fails with [state.ErrStale] if the claim has ended or its permit has gone to another,
// and with [retry.ErrConflict] if another call has extended it since t was read. If its checkpoint may
// have been stored before that, the error also matches [backend.ErrOutcomeUnknown].
func (l *Ledger) Extend(ctx context.Context, t state.Task, extension state.Extension) (state.Task, error) {
	receipt, read := t.Claim.Writer, t.ClaimRevision
	call := l.urgent.NewCall()
	if t.HeldBy(receipt, l.Now()) && !extension.IsIn(t.Claim) {
		if extension.Checkpoint != nil {
			done, err := l.admitOutput(ctx, *extension.Checkpoint)
			if err != nil {
				return t, err
			}
			defer done()
		}
		outcome, err := l.sendExtension(ctx, call, t, extension, t.ClaimRevision)
		if err == nil && !outcome.Applied && t.HasPermit() { // perhaps only the permit's lease has ended
			outcome, err = l.sendExtension(ctx, call, t, extension, 0)
		}
		if outcome.Applied {
			t.Claim, t.ClaimRevision = extension.Apply(t.Claim), outcome.Revision
			return t, nil
		}
		if err == nil {
			t, err = l.Current(ctx, t.ID) // the refusal may follow this call's own write, whose answer was lost
		}
		if err != nil {
			return t, unknownIfSent(call, err)
		}
	}
	refusal := retry.ErrConflict
	switch {
	case !t.HeldBy(receipt, l.Now()):
		refusal = state.ErrStale
	case extension.IsIn(t.Claim):
		return t, nil
	case t.ClaimRevision == read: // so it was the permit that refused
		refusal = state.ErrStale
	}
	if extension.Checkpoint != nil { // which outlasts the attempt, unlike a deadline
		refusal = unknownIfSent(call, refusal)
	}
	return t, refusal
}

func (l *Ledger) sendExtension(ctx context.Context, call *commit.Call, t state.Task, extension state.Extension, permitRevision int64) (backend.Outcome, error) {
	return l.sendOnLeases(ctx, call, func() (change backend.Change, err error) {
		var lease backend.Lease
		if t.HasPermit() {
			lease, err = l.leaseUntil(ctx, extension.Deadline)
		}
		return state.Extend(&l.Keys, t, extension, permitRevision, lease), err
	})
}
