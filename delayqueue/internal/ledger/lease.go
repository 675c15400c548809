package ledger

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue/internal/commit"
	"github.com/delayq/delayq/delayqueue/internal/layout"
	"github.com/delayq/delayq/delayqueue/internal/retry"
	"github.com/delayq/delayq/delayqueue/internal/state"
)

// errCallersLease ends a write, since nothing but the caller can replace that lease.
var errCallersLease = fmt.Errorf("%w: one of the writes is on a lease that has ended", backend.ErrLeaseLost)

// sendOnLeases commits a change that puts keys on shared leases. If one of them has ended,
// it builds the change again, on others. The change may also have writes of the caller's own.
func (l *Ledger) sendOnLeases(
	ctx context.Context, call *commit.Call, build func() (backend.Change, error), callers ...backend.Write,
) (outcome backend.Outcome, err error) {
	again := func(err error) bool {
		return call.Repeats(err) || errors.Is(err, backend.ErrLeaseLost) && !errors.Is(err, errCallersLease)
	}
	err = retry.While(ctx, again, func() error {
		change, err := build()
		if err != nil {
			return err
		}
		if outcome, err = call.Send(ctx, change); errors.Is(err, backend.ErrLeaseLost) {
			return cmp.Or(l.forgetLeases(ctx, change, callers), err)
		}
		return err
	})
	return outcome, err
}

// forgetLeases stops sharing the leases of a change that failed because one had ended. If that
// was a lease of the caller's, it keeps them and fails.
func (l *Ledger) forgetLeases(ctx context.Context, change backend.Change, callers []backend.Write) error {
	for _, write := range callers {
		if err := l.checkLease(ctx, write.Lease); err != nil {
			return err
		}
	}
	for _, write := range change.Writes {
		if write.Lease != 0 {
			l.timers.Forget(write.Lease)
			l.retained.Forget(write.Lease)
		}
	}
	return nil
}

// checkLease fails with errCallersLease if a lease has ended. A store does not say which lease
// failed a commit, and a renewal would prolong it. So it puts a key on the lease, and deletes that again.
func (l *Ledger) checkLease(ctx context.Context, lease backend.Lease) error {
	if lease == 0 {
		return nil
	}
	_, err := l.batcher.NewCall().Send(ctx, backend.Change{Writes: []backend.Write{backend.Put(l.Keys.LeaseCheck, nil, lease)}})
	if errors.Is(err, backend.ErrLeaseLost) {
		return errCallersLease
	}
	// If this fails, the key goes with the lease or at the next check.
	_, _ = l.batcher.Commit(ctx, backend.Change{Writes: []backend.Write{backend.Delete(l.Keys.LeaseCheck)}})
	return retry.StoreFault(err)
}

// leaseFor returns the lease that [state.Write] needs for a record.
func (l *Ledger) leaseFor(ctx context.Context, r layout.Record) (backend.Lease, error) {
	switch r.Event {
	case layout.Dead:
		return 0, nil
	case layout.Done:
		return l.retentionLease(ctx, 1)
	case layout.Cancelled:
		return l.retentionLease(ctx, 3) // with its index entry, and perhaps an abort
	default:
		return l.leaseUntil(ctx, r.Due)
	}
}

// retentionLease returns a lease for some keys of a task that this process finishes now.
func (l *Ledger) retentionLease(ctx context.Context, keys int) (backend.Lease, error) {
	retention := l.retention
	if retention == 0 {
		stored, err := l.Defaults(ctx)
		if err != nil {
			return 0, err
		}
		retention = stored.Or(layout.BuiltIn()).Retention
	}
	return l.retained.Lease(ctx, time.Now().Add(min(max(retention, state.MinRetention), state.MaxDelay)), keys)
}

// leaseUntil returns a lease for one key, which ends at or just after a time by the ledger's clock.
func (l *Ledger) leaseUntil(ctx context.Context, at layout.Time) (backend.Lease, error) {
	return l.timers.Lease(ctx, time.Now().Add(at.Sub(l.Now())), 1)
}
