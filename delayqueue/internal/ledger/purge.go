package ledger

import (
	"context"

	"github.com/delayq/delayq/delayqueue/internal/state"
)

// Purge erases a finished task, starting from a guess as [Ledger.Update] does.
// If the task vanishes meanwhile, that is success.
func (l *Ledger) Purge(ctx context.Context, t state.Task) error {
	for {
		change, err := state.Purge(&l.Keys, t, l.Now())
		if err != nil {
			return err
		}
		call := l.batcher.NewCall()
		outcome, err := call.Send(ctx, change)
		switch {
		case err != nil && call.Doubtful:
			return unknown(err)
		case err != nil || outcome.Applied:
			return err
		}
		if t = state.Load(t.ID, outcome.Entries[0], outcome.Entries[1]); !t.Exists() {
			return nil
		}
	}
}
