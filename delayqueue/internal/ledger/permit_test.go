package ledger_test

import (
	"errors"
	"fmt"
	"testing"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue/internal/group"
	"github.com/delayq/delayq/delayqueue/internal/layout"
	"github.com/delayq/delayq/delayqueue/internal/ledger"
	"github.com/delayq/delayq/delayqueue/internal/retry"
	"github.com/delayq/delayq/delayqueue/internal/state"
)

// claimWithPermit enqueues the task "a", and claims it with the first permit of the group "g".
func (f *fixture) claimWithPermit() *state.Task {
	task := f.put("a")
	candidate := group.Candidate{Entry: layout.Entry{IndexEntry: task.IndexEntry(), Revision: task.Revision, Group: "g"}, Permit: 1}
	claimed, _, err := f.other.Claim(f.Context(), candidate, ledger.Member{ID: "c", Revision: f.joined}, 0)
	f.check(err)
	return &claimed
}

func (f *fixture) claimAndPermit() (claim, permit bool) {
	keys := f.ledger.Keys
	entries, _, err := f.store.Get(f.Context(), backend.Ref{Key: keys.Run.Key("a")}, backend.Ref{Key: keys.Permit.Of("g", 1)})
	f.check(err)
	return entries[0].Exists(), entries[1].Exists()
}

func (f *fixture) returnAllPermits() {
	f.check(f.ledger.ReturnPermits(f.Context(), func(layout.Permit) bool { return true }))
}

func TestAPermitIsReturnedOnlyOnceItsClaimHasEnded(t *testing.T) {
	inBubble(t, "by a replace", func(f *fixture) {
		f.claimWithPermit()
		f.returnAllPermits()
		if _, permit := f.claimAndPermit(); !permit {
			f.Error("the permit was returned while the claim stood")
		}
		f.put("a")
		f.returnAllPermits()
		if _, permit := f.claimAndPermit(); permit {
			f.Error("the permit was kept after the replace")
		}
	})
}

func TestReturningAPermitWaitsOutAnOutage(t *testing.T) {
	inBubble(t, "of one commit", func(f *fixture) {
		task := f.claimWithPermit()
		f.put("a")
		f.store.faults = []fault{func(func()) error { return backend.ErrUnavailable }}
		f.check(f.ledger.ReturnPermit(f.Context(), task))
		if _, permit := f.claimAndPermit(); permit {
			f.Error("the permit was kept")
		}
	})
}

func TestAPermitStaysWithAClaimThatARestoreBringsBack(t *testing.T) {
	inBubble(t, "while it is being returned", func(f *fixture) {
		f.claimWithPermit()
		backup := f.backUp()
		f.put("a")
		f.restoreAfter(0, backup)
		f.returnAllPermits()
		if claim, permit := f.claimAndPermit(); !claim || !permit {
			f.Errorf("claim: %t, permit: %t; want both", claim, permit)
		}
	})
}

func TestAResultThatMeetsARestoreEndsBothClaimAndPermit(t *testing.T) {
	for commits := range 4 {
		inBubble(t, fmt.Sprint("after ", commits, " commits"), func(f *fixture) {
			task, backup := f.claimWithPermit(), f.backUp()
			f.put("a")
			f.restoreAfter(commits, backup)
			_, err := f.ledger.End(f.Context(), task, success)
			if errors.Is(err, retry.ErrConflict) {
				_, err = f.ledger.End(f.Context(), task, success)
			}
			if claim, permit := f.claimAndPermit(); claim || permit || err != nil && !errors.Is(err, state.ErrStale) {
				f.Errorf("claim: %t, permit: %t, error: %v; want none", claim, permit, err)
			}
		})
	}
}
