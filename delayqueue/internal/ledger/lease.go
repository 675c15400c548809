package ledger

import (
	"context"
	"errors"
	"time"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue/internal/commit"
	"github.com/delayq/delayq/delayqueue/internal/layout"
	"github.com/delayq/delayq/delayqueue/internal/retry"
)

// sendOnLeases commits a change that puts keys on shared leases. If one of them has ended,
// it builds the change again, on others.
func (l *Ledger) sendOnLeases(ctx context.Context, call *commit.Call, build func() (backend.Change, error)) (outcome backend.Outcome, err error) {
	again := func(err error) bool { return retry.Transient(err) || errors.Is(err, backend.ErrLeaseLost) }
	err = retry.While(ctx, again, func() error {
		change, err := build()
		if err != nil {
			return err
		}
		if outcome, err = call.Send(ctx, change); errors.Is(err, backend.ErrLeaseLost) {
			for _, write := range change.Writes {
				if write.Lease != 0 {
					l.timers.Forget(write.Lease)
					l.retained.Forget(write.Lease)
				}
			}
		}
		return err
	})
	return outcome, err
}

// leaseFor returns the lease that [state.Write] needs for a record.
func (l *Ledger) leaseFor(ctx context.Context, r layout.Record) (backend.Lease, error) {
	switch r.Event {
	case layout.Dead:
		return 0, nil
	case layout.Done:
		return l.retained.Lease(ctx, time.Now().Add(l.retention), 1)
	case layout.Cancelled:
		return l.retained.Lease(ctx, time.Now().Add(l.retention), 3) // with its index entry, and perhaps an abort
	default:
		return l.leaseUntil(ctx, r.Due)
	}
}

// leaseUntil returns a lease for one key, which ends at or just after a time by the ledger's clock.
func (l *Ledger) leaseUntil(ctx context.Context, at layout.Time) (backend.Lease, error) {
	return l.timers.Lease(ctx, time.Now().Add(at.Sub(l.Now())), 1)
}
