package consumer

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue/internal/layout"
	"github.com/delayq/delayq/delayqueue/internal/ledger"
	"github.com/delayq/delayq/delayqueue/internal/retry"
)

// farewell is how long a stopping consumer waits for the store at each of its
// last two steps: storing results, and leaving.
const farewell = 2 * time.Second

// Why a session's handlers are interrupted.
var (
	errStopping    = errors.New("the consumer is stopping")
	errLeaseUnsure = errors.New("the consumer could not renew its lease")
)

// session is one membership of the queue: one ID on one lease. It is a standby,
// perhaps then the leader, and then drains. It never goes back.
type session struct {
	*consumer
	member ledger.Member
	lease  backend.Lease
	// granted is a time by the local clock at or before the lease's start.
	granted time.Time
	// joined is the revision of the member's key, which every claim guards on.
	joined int64
	// peers are the members as they were just after that.
	peers ledger.Members

	// alive lasts until the session has left.
	alive context.Context
	end   context.CancelFunc
	// trusted lasts while handlers may run.
	trusted   context.Context
	interrupt context.CancelCauseFunc

	elected  chan struct{} // closed once this session leads
	reclaims signal
	attempts attempts
	// workers are the members that claim, and regrouped is raised when they change.
	workers   atomic.Pointer[ledger.Members]
	regrouped signal
	// paused says that a claim has found the queue paused.
	paused atomic.Bool
}

func (c *consumer) join(ctx context.Context) (*session, error) {
	c.ledger.SaveCap(ctx) // even a standby does, or the leader would go by the default
	s := &session{
		consumer: c,
		member: ledger.Member{
			ID:     fmt.Sprintf("%s-%010x", c.Host, rand.Uint64N(1<<40)),
			Member: layout.Member{Host: c.Host, Concurrency: c.Concurrency, Spread: c.Spread, Features: layout.Features()},
		},
		granted:   time.Now(),
		elected:   make(chan struct{}),
		reclaims:  newSignal(),
		regrouped: newSignal(),
	}
	var err error
	if s.lease, err = c.ledger.Store.Grant(ctx, c.Lease); err != nil {
		return nil, err
	}
	if s.joined, err = c.ledger.Announce(ctx, s.member, s.lease); err == nil {
		s.peers, err = c.ledger.Members(ctx)
	}
	if err != nil {
		// The key may be there, and would hold up the election until its lease ends.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), farewell)
		defer cancel()
		_ = c.ledger.Store.Revoke(ctx, s.lease)
		return nil, err
	}
	s.alive, s.end = context.WithCancel(context.WithoutCancel(ctx))
	s.trusted, s.interrupt = context.WithCancelCause(s.alive)
	s.heed(s.peers)
	return s, nil
}

// serve takes part in the queue until stop ends or the lease is in doubt, and
// then drains and leaves.
func (s *session) serve(stop context.Context) {
	var background sync.WaitGroup
	defer background.Wait()
	defer s.end()
	drained := make(chan struct{})
	background.Go(s.keepAlive)
	background.Go(s.observe)
	background.Go(s.reclaimLoop)
	background.Go(s.heedAborts)
	background.Go(func() { s.enforceGrace(stop, drained) })

	s.work(stop)
	if stop.Err() != nil {
		s.report(Draining)
	} else {
		s.report(Disconnected)
	}

	// The lease is kept meanwhile, so that nobody takes over the running tasks.
	var resigned sync.WaitGroup
	resigned.Go(s.resign)
	s.attempts.wait()
	close(drained)
	resigned.Wait()
	s.leave()
}

// work stands by until it is elected, and then leads.
func (s *session) work(stop context.Context) {
	ctx, cancel := context.WithCancel(s.trusted)
	defer cancel()
	defer context.AfterFunc(stop, cancel)()
	if s.Spread {
		var sharing sync.WaitGroup
		defer sharing.Wait()
		sharing.Go(func() { s.share(ctx) })
	}
	if !s.leads() {
		s.report(Standby)
	}
	select {
	case <-s.elected:
		s.report(Leader)
		s.lead(ctx)
	case <-ctx.Done():
	}
}

// resign marks the member as draining, which elects the next at once and
// refuses any claim of this session that is still on its way.
func (s *session) resign() {
	err := retry.While(s.alive, retry.Transient, func() error { return s.ledger.Resign(s.alive, s.member, s.joined, s.lease) })
	if err != nil && !errors.Is(err, backend.ErrLeaseLost) {
		s.warn(s.alive, "cannot step down", err)
	}
}

// leave hands back any claim that was made without its answer arriving, and
// ends the lease. If it fails, the lease ends by itself.
func (s *session) leave() {
	err := retry.While(s.alive, retry.Transient, func() error {
		if err := s.reclaim(false); retry.Transient(err) {
			return err
		}
		return s.ledger.Store.Revoke(s.alive, s.lease)
	})
	if err != nil {
		s.warn(s.alive, "cannot leave the queue", err)
	}
}

// enforceGrace bounds the time from the end of stop to the end of the session.
func (s *session) enforceGrace(stop context.Context, drained <-chan struct{}) {
	select {
	case <-stop.Done():
	case <-s.alive.Done():
		return
	}
	select {
	case <-drained:
	case <-time.After(s.Grace):
		s.interrupt(errStopping)
		select {
		case <-drained:
		case <-time.After(interruptPatience + farewell):
		}
	}
	retry.Sleep(s.alive, farewell)
	s.end()
}
