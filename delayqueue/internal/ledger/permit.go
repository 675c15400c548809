package ledger

import (
	"context"
	"errors"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue/internal/layout"
	"github.com/delayq/delayq/delayqueue/internal/retry"
	"github.com/delayq/delayq/delayqueue/internal/state"
)

// A permit usually goes with its attempt's result. This file is for those that do not.

// ReturnPermit gives back the permit of an attempt that has ended, if it still has one. It retries the
// store's temporary errors. If a restore has brought the claim back, it fails with [retry.ErrConflict], so
// that the caller tries the attempt's result again.
func (l *Ledger) ReturnPermit(ctx context.Context, t *state.Task) error {
	if !t.HasPermit() {
		return nil
	}
	return retry.While(ctx, retry.Transient, func() error { return l.returnPermit(ctx, t.ID, t.PermitGuard(&l.Keys)) })
}

// ReturnPermits gives back each of the queue's permits whose attempt has ended. It leaves one whose
// claim still stands.
func (l *Ledger) ReturnPermits(ctx context.Context, ended func(layout.Permit) bool) error {
	page, err := l.Store.List(ctx, backend.Query{Range: l.Keys.Permit.Range()})
	if err != nil {
		return err
	}
	for _, entry := range page.Entries {
		if permit := layout.DecodeUsage[layout.Permit](entry.Value); ended(permit) {
			err := l.returnPermit(ctx, permit.ID, backend.Unchanged(entry.Key, entry.Modified))
			if err != nil && !errors.Is(err, retry.ErrConflict) {
				return err
			}
		}
	}
	return nil
}

func (l *Ledger) returnPermit(ctx context.Context, id string, permit backend.Guard) error {
	run := l.Keys.Run.Key(id)
	for {
		entries, _, err := l.Store.Get(ctx, backend.Ref{Key: run})
		if err != nil {
			return err
		}
		claimed := state.Load(id, backend.Entry{}, entries[0])
		if claimed.PermitRevision() == permit.Modified {
			return retry.ErrConflict
		}
		change := state.ReturnPermit(permit)
		// Not after a restore has brought the permit's own claim back.
		change.Guards = append(change.Guards, backend.Unchanged(run, claimed.ClaimRevision))
		change.ReadIfRefused = []string{permit.Key}
		outcome, err := l.urgent.Commit(ctx, change)
		if err != nil || outcome.Applied || outcome.Entries[0].Modified != permit.Modified {
			return err
		}
	}
}

// forgetLostPermit reports whether an attempt's permit has ended with its lease, or has gone to
// another. If so it takes the permit out of t, so that the result is stored without it.
func (l *Ledger) forgetLostPermit(ctx context.Context, t *state.Task) (bool, error) {
	permit := t.PermitGuard(&l.Keys)
	stored, err := l.readBack(ctx, backend.Ref{Key: permit.Key})
	if err != nil || stored.Modified == permit.Modified {
		return false, err
	}
	t.Claim.Permit = 0
	return true, nil
}
