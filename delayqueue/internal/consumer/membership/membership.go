// Package membership is a consumer's place among the consumers of its queue: one lease, the
// list of members, who leads, and draining. It knows nothing of tasks.
//
// Each member has a key on its own lease. The oldest key that is not marked as draining leads.
package membership

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue/internal/consumer/feed"
	"github.com/delayq/delayq/delayqueue/internal/layout"
	"github.com/delayq/delayq/delayqueue/internal/ledger"
	"github.com/delayq/delayq/delayqueue/internal/loop"
	"github.com/delayq/delayq/delayqueue/internal/retry"
)

// cleanupTimeout is how long a failed join tries to revoke its lease.
const cleanupTimeout = 2 * time.Second

// Config describes a member.
type Config struct {
	layout.Member
	// Lease is how long the member's key outlives the member.
	Lease  time.Duration
	Logger *slog.Logger
}

// Membership is one ID on one lease. A consumer that joins again gets a new one. It is safe
// for concurrent use.
type Membership struct {
	// Self is the member as it joined. Each of its claims is guarded on that revision.
	Self ledger.Member
	// RoundTrip is how long the store took to write its key.
	RoundTrip time.Duration
	// Feed has the changes to the queue, until Close is called.
	Feed *feed.Feed
	// Alive lasts until Close is called. Trusted also ends before the lease can, with
	// state.ErrLeaseLost as its cause.
	Alive, Trusted context.Context

	ledger   *ledger.Ledger
	logger   *slog.Logger
	group    *loop.Group
	endTrust context.CancelCauseFunc
	members  atomic.Pointer[ledger.Members]
	changed  chan struct{}
}

// Join adds a member to the queue, and keeps its lease alive until Close is called. The
// membership's contexts have the values of ctx, but do not end with it.
func Join(ctx context.Context, l *ledger.Ledger, config Config) (*Membership, error) {
	m := &Membership{ledger: l, logger: config.Logger, changed: make(chan struct{}, 1)}
	m.Self = ledger.Member{ID: fmt.Sprintf("%s-%010x", config.Host, rand.Uint64N(1<<40)), Member: config.Member}
	m.Self.Features = layout.Features()
	requested := time.Now()
	members, err := m.announce(ctx, config.Lease)
	if err != nil {
		return nil, err
	}

	m.group = loop.NewGroup(context.WithoutCancel(ctx), m.logger)
	m.Alive = m.group.Context()
	m.Trusted, m.endTrust = context.WithCancelCause(m.Alive)
	m.Feed = feed.New(m.group, l, m.logger)
	m.group.Go(func() { m.keepLease(requested, config.Lease) })
	m.updateMembers(members)
	m.Feed.Follow(m.Alive, feed.Wake(l.Keys.Consumer.Range(), m.group.Add("cannot read the consumers", m.readMembers).Wake))
	return m, nil
}

// announce puts the member's key on a new lease, and returns the members just after that.
func (m *Membership) announce(ctx context.Context, lease time.Duration) (members ledger.Members, err error) {
	if m.Self.Lease, err = m.ledger.Store.Grant(ctx, lease); err != nil {
		return nil, err
	}
	sent := time.Now()
	if m.Self.Revision, err = m.ledger.Announce(ctx, m.Self, m.Self.Lease); err == nil {
		m.RoundTrip = time.Since(sent)
		members, err = m.ledger.Members(ctx)
	}
	if err != nil {
		// The key may be there, and would hold up the election until its lease ends.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanupTimeout)
		defer cancel()
		_ = m.ledger.Store.Revoke(ctx, m.Self.Lease)
	}
	return members, err
}

// Resign marks the member as draining. That elects the next one at once, and refuses any claim
// that is still on its way. The lease is kept, so that nobody recovers the running tasks.
func (m *Membership) Resign() {
	err := retry.While(m.Alive, retry.Transient, func() error { return m.ledger.Resign(m.Alive, m.Self) })
	if err != nil && !errors.Is(err, backend.ErrLeaseLost) {
		loop.Warn(m.Alive, m.logger, "cannot step down", err)
	}
}

// Leave revokes the lease, which deletes the member's key. If that fails, the lease ends by
// itself after Close.
func (m *Membership) Leave() {
	err := retry.While(m.Alive, retry.Transient, func() error { return m.ledger.Store.Revoke(m.Alive, m.Self.Lease) })
	if err != nil {
		loop.Warn(m.Alive, m.logger, "cannot leave the queue", err)
	}
}

// Close stops the renewals and the feed, and waits for them. Closing twice is safe.
func (m *Membership) Close() { m.group.Stop() }
