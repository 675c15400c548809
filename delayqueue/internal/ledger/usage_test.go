package ledger_test

import (
	"testing"

	"github.com/delayq/delayq/delayqueue/internal/group"
	"github.com/delayq/delayq/delayqueue/internal/layout"
	"github.com/delayq/delayq/delayqueue/internal/ledger"
)

func TestAPermitIsReturnedOnlyOnceItsClaimHasEnded(t *testing.T) {
	inBubble(t, "by a replace", func(f *fixture) {
		task := f.put("a")
		candidate := group.Candidate{Entry: layout.Entry{Slot: task.Slot(), Revision: task.Revision, Group: "g"}, Permit: 1}
		_, _, err := f.ledger.Claim(f.Context(), candidate, ledger.Member{ID: "c", Revision: f.joined}, 0)
		f.check(err)
		permitsLeft := func() int {
			f.check(f.ledger.ReturnPermits(f.Context(), func(layout.Permit) bool { return true }))
			usage, err := f.ledger.Usage(f.Context(), "g", group.Rule{Concurrency: 1})
			f.check(err)
			return usage.PermitsInUse()
		}
		if left := permitsLeft(); left != 1 {
			f.Errorf("%d permits are left while the claim stands, want 1", left)
		}
		f.put("a")
		if left := permitsLeft(); left != 0 {
			f.Errorf("%d permits are left after the replace, want 0", left)
		}
	})
}
