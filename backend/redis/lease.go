package redis

import (
	"context"
	"math"
	"math/rand/v2"
	"time"

	"github.com/delayq/delayq/backend"
)

// Grant implements [backend.Store]. A lease is a deadline by the server's clock.
func (s *Store) Grant(ctx context.Context, ttl time.Duration) (backend.Lease, error) {
	// Random, so that it is not given out again after writes have been lost.
	lease := backend.Lease(1 + rand.Int64N(math.MaxInt64-1))
	if _, err := s.call(ctx, grantScript, arguments{stamp(lease), max(ttl, 0).Milliseconds() + 1}); err != nil {
		return 0, err
	}
	return lease, nil
}

// Renew implements [backend.Store].
func (s *Store) Renew(ctx context.Context, lease backend.Lease) error {
	_, err := s.call(ctx, renewScript, arguments{stamp(lease)})
	return err
}

// Revoke implements [backend.Store].
func (s *Store) Revoke(ctx context.Context, lease backend.Lease) error {
	_, err := s.call(ctx, revokeScript, arguments{stamp(lease)})
	return err
}
