package ledger

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue/internal/commit"
	"github.com/delayq/delayq/delayqueue/internal/group"
	"github.com/delayq/delayq/delayqueue/internal/layout"
	"github.com/delayq/delayq/delayqueue/internal/state"
)

// rateKeyLife is how long a rate key outlives the starts that it has taken. A claim that was
// made while there was no key, and was delayed, must not find it absent again.
const rateKeyLife = time.Minute

// ErrClaimInDoubt means that a claim was refused after an earlier send of it got no answer. That
// one may have taken a permit before its task was replaced, or may yet be applied.
var ErrClaimInDoubt = errors.New("a claim got no answer, and was then refused")

// Claim starts a task for a member, until a deadline if visibility is set. It reports false if the
// candidate is refused. After an error other than [state.ErrPaused] the claim may have been made.
func (l *Ledger) Claim(ctx context.Context, candidate group.Candidate, by Member, visibility time.Duration) (state.Task, bool, error) {
	if candidate.Revision == 0 {
		due, err := l.readBack(ctx, backend.Ref{Key: l.Keys.Due.At(candidate.IndexEntry)})
		if candidate.Entry = l.Keys.Due.Entry(due); !due.Exists() || candidate.HasLane() {
			return state.Task{}, false, err
		}
	}
	call, id := l.urgent.NewCall(), candidate.IndexEntry.ID()
	claim := layout.Claim{
		Consumer: by.ID, Writer: call.RequestID, Due: candidate.IndexEntry.Time(), Started: cmp.Or(candidate.Start, l.Now()),
		Group: candidate.Group, Rule: candidate.Rule.Pattern, Permit: candidate.Permit, Held: candidate.Rule.Ordered,
	}
	if visibility > 0 {
		claim.Deadline = claim.Started.Add(visibility)
	}
	outcome, err := l.sendClaim(ctx, call, candidate, claim, by)
	if outcome.Applied {
		t := state.Load(id, outcome.Entries[0], backend.Entry{})
		t.Claim, t.Token, t.ClaimRevision = claim, outcome.Revision, outcome.Revision
		l.observers.AttemptStarted(claim)
		return t, true, nil
	}
	if call.MaybeApplied || call.Full {
		if t, err := l.Current(ctx, id); err != nil || t.Claim.Writer == call.RequestID {
			if err == nil {
				l.observers.AttemptStarted(claim)
			}
			return t, err == nil, err
		}
	}
	switch {
	case err != nil:
	case call.MaybeApplied && candidate.Group != "":
		err = ErrClaimInDoubt
	case outcome.Entries[0].Exists():
		err = state.ErrPaused
	}
	return state.Task{}, false, err
}

func (l *Ledger) sendClaim(ctx context.Context, call *commit.Call, candidate group.Candidate, claim layout.Claim, by Member) (backend.Outcome, error) {
	return l.sendOnLeases(ctx, call, func() (change backend.Change, err error) {
		leases := state.Leases{Permit: by.Lease}
		if claim.Permit != 0 && claim.Deadline != 0 {
			leases.Permit, err = l.leaseUntil(ctx, claim.Deadline)
		}
		if candidate.NewRate.Next != 0 && err == nil {
			leases.Rate, err = l.leaseUntil(ctx, candidate.NewRate.Next.Add(rateKeyLife))
		}
		return state.Claim(&l.Keys, candidate, claim, by.Revision, leases), err
	})
}

// End stores the result of a claimed task's attempt, and returns the task as
// stored. It fails with [state.ErrStale] if the claim has ended. Either way the attempt's
// permit is given back.
func (l *Ledger) End(ctx context.Context, t *state.Task, result state.Result) (stored *state.Task, err error) {
	stored = new(*t)
	switch {
	case t.Unfinished() && result.OnSuccess != nil:
		err = l.endAtomically(ctx, stored, result)
	case t.Unfinished():
		result, done := l.AdmitResult(ctx, result)
		defer done()
		err = l.update(ctx, stored, state.End(t.Token, result), nil)
	default:
		_, err = l.urgent.NewCall().Send(ctx, state.DropClaim(&l.Keys, t))
		err = cmp.Or(err, state.ErrStale)
	}
	if errors.Is(err, state.ErrStale) {
		err = cmp.Or(l.ReturnPermit(ctx, t), err)
	}
	return stored, err
}

// Fire deletes the timers from first to last, both included. It goes straight
// to the store, since it is a batch already and must not wait behind others.
func (l *Ledger) Fire(ctx context.Context, first, last layout.IndexEntry) error {
	timers := backend.DeleteRange(l.Keys.Timer.Between(first, last.Next()))
	_, err := l.Store.Commit(ctx, backend.Change{Writes: []backend.Write{timers}})
	return err
}
