package ledger

import (
	"context"

	"github.com/delayq/delayq/delayqueue/internal/state"
)

// Purge erases a finished task that meets a condition, starting from a guess as [Ledger.Update]
// does. With no condition, it is success if the task vanishes meanwhile.
func (l *Ledger) Purge(ctx context.Context, t state.Task, condition state.Condition) error {
	for {
		if err := condition.Check(&t); err != nil {
			return err
		}
		change, err := state.Purge(&l.Keys, t, l.Now())
		if err != nil {
			return err
		}
		call := l.batcher.NewCall()
		outcome, err := call.Send(ctx, change)
		switch {
		case err != nil && call.MaybeApplied:
			return unknown(err)
		case err != nil || outcome.Applied:
			return err
		}
		// A purge leaves no request ID to look for. After a lost answer, it counts as applied if the record
		// was erased, even if a new task has taken the ID since.
		record := outcome.Entries[0]
		if call.MaybeApplied && (!record.Exists() || record.Created > t.Revision) {
			return nil
		}
		if t = state.Load(t.ID, record, outcome.Entries[1]); !t.Exists() {
			return condition.Check(&t)
		}
	}
}
