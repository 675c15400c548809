package ledger

import (
	"context"
	"time"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue/internal/layout"
	"github.com/delayq/delayq/delayqueue/internal/retry"
	"github.com/delayq/delayq/delayqueue/internal/state"
)

// Claim starts the task in a slot for a consumer whose key has the revision
// joined, until a deadline if visibility is set. It reports false if the task is not
// there to be claimed. After an error other than [state.ErrPaused] the claim may have been made.
func (l *Ledger) Claim(ctx context.Context, slot layout.Slot, consumer string, joined int64, visibility time.Duration) (state.Task, bool, error) {
	call := l.urgent.NewCall()
	claim := layout.Claim{Consumer: consumer, Writer: call.Token, Due: slot.Time(), Started: l.Now()}
	if visibility > 0 {
		claim.Deadline = claim.Started.Add(visibility)
	}
	outcome, err := call.Send(ctx, state.Claim(l.Keys, slot, claim, joined))
	if outcome.Applied {
		t := state.Load(slot.ID(), outcome.Entries[0], backend.Entry{})
		t.Claim, t.Token, t.ClaimRevision = claim, outcome.Revision, outcome.Revision
		l.observers.AttemptStarted(claim)
		return t, true, nil
	}
	if call.Doubtful || call.Full {
		if t, err := l.Current(ctx, slot.ID()); err != nil || t.Claim.Writer == call.Token {
			if err == nil {
				l.observers.AttemptStarted(claim)
			}
			return t, err == nil, err
		}
	}
	if err == nil && outcome.Entries[0].Exists() {
		err = state.ErrPaused
	}
	return state.Task{}, false, err
}

// End stores the result of a claimed task's attempt, and returns the task as
// stored. It fails with [state.ErrStale] if the claim has ended.
func (l *Ledger) End(ctx context.Context, t state.Task, result state.Result) (state.Task, error) {
	if t.Unfinished() {
		return l.Update(ctx, t, state.End(t.Token, result))
	}
	if _, err := l.urgent.NewCall().Send(ctx, state.DropClaim(l.Keys, t)); err != nil {
		return t, err
	}
	return t, state.ErrStale
}

// Extend moves the deadline of a task that was received, and returns the task as
// stored. It fails with [state.ErrStale] if the claim has ended, and with
// [retry.ErrConflict] if another call has extended it since t was read.
func (l *Ledger) Extend(ctx context.Context, t state.Task, deadline layout.Time) (state.Task, error) {
	receipt := t.Claim.Writer
	if t.HeldBy(receipt, l.Now()) && t.Claim.Deadline != deadline {
		call := l.urgent.NewCall()
		outcome, err := call.Send(ctx, state.Extend(l.Keys, t, deadline))
		if outcome.Applied {
			t.Claim.Deadline, t.ClaimRevision = deadline, outcome.Revision
			return t, nil
		}
		if err == nil {
			t, err = l.Current(ctx, t.ID) // the refusal may follow this call's own write, whose answer was lost
		}
		if err != nil {
			return t, doubted(call, err)
		}
	}
	switch {
	case !t.HeldBy(receipt, l.Now()):
		return t, state.ErrStale
	case t.Claim.Deadline != deadline:
		return t, retry.ErrConflict
	}
	return t, nil
}

// Fire deletes the timers from first to last, both included. It goes straight
// to the store, since it is a batch already and must not wait behind others.
func (l *Ledger) Fire(ctx context.Context, first, last layout.Slot) error {
	timers := backend.DeleteRange(l.Keys.Timer.Between(first, last.Next()))
	_, err := l.Store.Commit(ctx, backend.Change{Writes: []backend.Write{timers}})
	return err
}
