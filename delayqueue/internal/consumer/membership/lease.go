package membership

import (
	"context"
	"errors"
	"time"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue/internal/loop"
	"github.com/delayq/delayq/delayqueue/internal/renew"
	"github.com/delayq/delayq/delayqueue/internal/retry"
	"github.com/delayq/delayq/delayqueue/internal/state"
)

// keepLease renews the lease until it is lost or the membership is closed. It goes on after the
// lease is no longer trusted: if the lease has survived, the running tasks can be handed back.
func (m *Membership) keepLease(requested time.Time, length time.Duration) {
	endTrust := func() { m.endTrust(state.ErrLeaseLost) }
	defer endTrust()
	if m.ledger.Memory != nil { // which cannot be cut off from this process
		_ = m.ledger.Memory.KeepAlive(m.Alive, m.Self.Lease)
		return
	}
	ctx, giveUp := context.WithCancel(m.Alive)
	defer giveUp()
	renewOnce := func(ctx context.Context) error {
		err := m.ledger.Store.Renew(ctx, m.Self.Lease)
		if errors.Is(err, backend.ErrLeaseLost) || !retry.Recoverable(err) {
			giveUp()
		} else if err != nil {
			loop.Warn(m.Trusted, m.logger, "cannot renew the lease", err)
		}
		return err
	}
	renew.Lease{Requested: requested, Length: length, Trusted: length - length/10, Renew: renewOnce, Expire: endTrust}.Keep(ctx)
}
