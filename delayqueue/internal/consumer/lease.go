package consumer

import (
	"context"
	"errors"
	"time"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue/internal/retry"
)

// keepAlive renews the lease until the session ends, and interrupts the session
// before the lease can end. It needs no word from the store for that: it counts
// on the monotonic clock from before the last good renewal was sent.
func (s *session) keepAlive() {
	every, safe := s.Lease/4, s.Lease-s.Lease/10
	watchdog := time.AfterFunc(time.Until(s.granted.Add(safe)), func() { s.interrupt(errLeaseUnsure) })
	defer watchdog.Stop()

	for next := s.granted.Add(every); retry.Sleep(s.alive, time.Until(next)); {
		sent := time.Now()
		ctx, cancel := context.WithTimeout(s.alive, every)
		err := s.ledger.Store.Renew(ctx, s.lease)
		cancel()
		switch {
		case err == nil:
			watchdog.Reset(time.Until(sent.Add(safe)))
			next = sent.Add(every)
		case errors.Is(err, backend.ErrLeaseLost) || !retry.Curable(err):
			s.interrupt(errLeaseUnsure)
			return
		default:
			s.warn(s.trusted, "cannot renew the lease", err)
			next = sent.Add(every / 4)
		}
	}
}
