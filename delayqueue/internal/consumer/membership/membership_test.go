package membership_test

import (
	"context"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue/internal/consumer/consumertest"
	"github.com/delayq/delayq/delayqueue/internal/consumer/membership"
	"github.com/delayq/delayq/delayqueue/internal/state"
)

func leaders(members ...*membership.Membership) (hosts string) {
	synctest.Wait()
	for _, m := range members {
		if m.Leads() {
			hosts += m.Self.Host
		}
	}
	return hosts
}

func TestTheOldestMemberThatIsNotDrainingLeads(t *testing.T) {
	consumertest.Run(t, func(q *consumertest.Queue) {
		a, b, c := q.Join(q.Ledger, "a"), q.Join(q.Ledger, "b"), q.Join(q.Ledger, "c")
		consumertest.Equal(q, "the first leader", leaders(a, b, c), "a")
		a.Resign()
		consumertest.Equal(q, "the leader after a has resigned", leaders(a, b, c), "b")
		b.Leave()
		consumertest.Equal(q, "the leader after b has left", leaders(a, c), "c")
		time.Sleep(time.Hour)
		consumertest.Equal(q, "the members an hour later", len(c.Members()), 2)
		consumertest.Equal(q, "why b is not trusted", context.Cause(b.Trusted), state.ErrLeaseLost)
	})
}

// unrenewed is a store whose renewals fail.
type unrenewed struct{ backend.Store }

func (unrenewed) Renew(context.Context, backend.Lease) error { return backend.ErrUnavailable }

func TestAMemberIsDistrustedBeforeItsLeaseEnds(t *testing.T) {
	consumertest.Run(t, func(q *consumertest.Queue) {
		began := time.Now()
		a, b := q.Join(q.Open(unrenewed{q.Store}), "a"), q.Join(q.Ledger, "b")
		<-a.Trusted.Done()
		consumertest.Equal(q, "how long it was trusted", time.Since(began), consumertest.Lease*9/10)
		consumertest.Equal(q, "the next leader meanwhile", leaders(b), "")
		time.Sleep(consumertest.Lease / 10)
		consumertest.Equal(q, "the next leader after the lease", leaders(b), "b")
	})
}

const probeTimeout = time.Second

func probe(q *consumertest.Queue, standby *membership.Membership, isActive func() bool) {
	_, err := standby.Probe(q.Context(), standby.Members().Leader(), probeTimeout, isActive)
	q.Check(err)
}

func noSign() bool { return false }

func TestALiveLeaderAnswersAProbe(t *testing.T) {
	consumertest.Run(t, func(q *consumertest.Queue) {
		a, b := q.Join(q.Ledger, "a"), q.Join(q.Ledger, "b")
		probe(q, b, noSign)
		consumertest.Equal(q, "the leader", leaders(a, b), "a")
		consumertest.Equal(q, "whether the probe is left", q.Has(q.Keys.Probe), false)
	})
}

func TestADeadLeaderIsReplacedAndItsKeyEndsWithItsOwnLease(t *testing.T) {
	consumertest.Run(t, func(q *consumertest.Queue) {
		a, b := q.Join(q.Ledger, "a"), q.Join(q.Ledger, "b")
		a.Close()
		probe(q, b, func() bool { return true })
		consumertest.Equal(q, "the next leader after another sign of life", leaders(b), "")

		began := time.Now()
		probe(q, b, noSign)
		consumertest.Equal(q, "the time that it took", time.Since(began), probeTimeout)
		consumertest.Equal(q, "the next leader", leaders(b), "b")
		consumertest.Equal(q, "whether the probe is left", q.Has(q.Keys.Probe), false)
		consumertest.Equal(q, "the members", len(b.Members()), 2)
		time.Sleep(consumertest.Lease)
		consumertest.Equal(q, "the members after the old lease", len(b.Members()), 1)
	})
}

// stalling is a store whose reads wait while it is stalled.
type stalling struct {
	backend.Store
	until atomic.Pointer[time.Time]
}

func (s *stalling) Get(ctx context.Context, refs ...backend.Ref) ([]backend.Entry, int64, error) {
	if until := s.until.Load(); until != nil {
		time.Sleep(time.Until(*until))
	}
	return s.Store.Get(ctx, refs...)
}

func TestTimeInWhichTheStoreStallsDoesNotCountAgainstTheLeader(t *testing.T) {
	consumertest.Run(t, func(q *consumertest.Queue) {
		leaderLink, standbyLink := &stalling{Store: q.Store}, &stalling{Store: q.Store}
		a, b := q.Join(q.Open(leaderLink), "a"), q.Join(q.Open(standbyLink), "b")
		synctest.Wait()
		standbyLink.until.Store(new(time.Now().Add(3 * probeTimeout)))
		leaderLink.until.Store(new(time.Now().Add(3*probeTimeout + probeTimeout*9/10)))
		probe(q, b, noSign)
		consumertest.Equal(q, "the leader", leaders(a, b), "a")
	})
}

// failing is a store whose reads of single keys fail while it is down.
type failing struct {
	backend.Store
	down atomic.Bool
}

func (f *failing) Get(ctx context.Context, refs ...backend.Ref) ([]backend.Entry, int64, error) {
	if f.down.Load() {
		return nil, 0, backend.ErrUnavailable
	}
	return f.Store.Get(ctx, refs...)
}

func TestANewProbeIsAnsweredAtOnceThoughEarlierAnswersFailed(t *testing.T) {
	consumertest.Run(t, func(q *consumertest.Queue) {
		link := &failing{Store: q.Store}
		link.down.Store(true)
		q.Join(q.Open(link), "a")
		time.Sleep(5 * time.Second)
		synctest.Wait()
		link.down.Store(false)
		q.Write(backend.Put(q.Keys.Probe, nil, 0))
		consumertest.Equal(q, "whether the probe is left", q.Has(q.Keys.Probe), false)
	})
}
