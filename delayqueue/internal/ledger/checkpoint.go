package ledger

import (
	"context"
	"fmt"
	"time"

	"github.com/delayq/delayq/delayqueue/internal/layout"
	"github.com/delayq/delayq/delayqueue/internal/retry"
	"github.com/delayq/delayq/delayqueue/internal/state"
)

// interruptFor is how long a write that has lost to an attempt's checkpoints holds them up.
const interruptFor = 3 * time.Second

// Checkpoint stores the checkpoint of a handler's attempt, and brings t up to date. If the attempt
// has ended, it fails with [state.ErrStale].
func (l *Ledger) Checkpoint(ctx context.Context, t *state.Task, data layout.Bytes) error {
	done, err := l.admitOutput(ctx, data)
	if err != nil {
		return err
	}
	defer done()
	call := l.urgent.NewCall()
	return unknownIfSent(call, retry.While(ctx, retry.Conflict, func() error {
		outcome, err := call.Send(ctx, state.Checkpoint(&l.Keys, t, data))
		switch {
		case outcome.Applied:
			t.ClaimRevision = outcome.Revision
			return nil
		case err != nil:
			return err
		}
		stored, err := l.Current(ctx, t.ID)
		if err != nil {
			return err
		}
		if why := t.WhyEnded(&stored); why != nil {
			return fmt.Errorf("%w: %s", state.ErrStale, why.Error()) // which would match context.Canceled
		}
		t.ClaimRevision = stored.ClaimRevision // a send whose answer was lost may have moved it
		return retry.ErrConflict
	}))
}

// interrupt holds up the checkpoints of a task to which a write has just lost, if it has any. If
// that fails, the write only stays as likely to lose again.
func (l *Ledger) interrupt(ctx context.Context, t *state.Task) {
	if t.Claim.Checkpoint == nil || t.Received() {
		return
	}
	if lease, err := l.Store.Grant(ctx, interruptFor); err == nil {
		_, _ = l.urgent.Commit(ctx, state.Interrupt(&l.Keys, t, lease))
	}
}
