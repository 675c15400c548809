package consumer

import (
	"context"
	"slices"

	"github.com/delayq/delayq/delayqueue/internal/consumer/leader"
	"github.com/delayq/delayq/delayqueue/internal/consumer/membership"
	"github.com/delayq/delayq/delayqueue/internal/consumer/worker"
	"github.com/delayq/delayq/delayqueue/internal/layout"
	"github.com/delayq/delayq/delayqueue/internal/ledger"
)

// session is one membership of the queue. It stands by, perhaps leads, and then drains. It
// never goes back.
type session struct {
	*consumer
	member *membership.Membership
	// worker is nil until the session leads, unless it asks for a share.
	worker *worker.Worker
	// workers are the IDs that the worker was last given.
	workers []string

	// mayRun lasts while handlers may run.
	mayRun context.Context
	grace  *grace
	// stopping is closed when the consumer is told to stop.
	stopping <-chan struct{}
}

func (c *consumer) newSession(stop context.Context) (*session, error) {
	c.ledger.SaveCap(stop) // even a standby does, or the leader would go by the default
	member, err := membership.Join(stop, c.ledger, membership.Config{
		Member: layout.Member{Host: c.Host, Concurrency: c.Concurrency, Spread: c.Spread},
		Lease:  c.Lease, Logger: c.Logger,
	})
	if err != nil {
		return nil, err
	}
	s := &session{consumer: c, member: member, stopping: stop.Done()}
	s.mayRun, s.grace = startGrace(stop, member, c.Grace)
	return s, nil
}

// work stands by and then leads, until stop ends, the lease is in doubt or the session must
// make way for another leader.
func (s *session) work(stop context.Context) {
	ctx, cancel := context.WithCancel(s.mayRun)
	defer cancel()
	defer context.AfterFunc(stop, cancel)()
	defer s.stopWorker()
	if s.Spread {
		s.startWorker(ctx)
	}
	if s.standBy(ctx) {
		s.lead(ctx)
	}
}

// standBy reports whether the session has been elected.
func (s *session) standBy(ctx context.Context) bool {
	s.warnOfShortTakeover()
	if s.Takeover > 0 && !s.member.Leads() {
		defer leader.Monitor(ctx, s.ledger, s.member, s.Logger, s.probeTimeout())()
	}
	for !s.member.Leads() {
		s.report(Standby)
		if !s.awaitMembers(ctx) {
			return false
		}
	}
	return true
}

func (s *session) lead(ctx context.Context) {
	s.report(Leader)
	if s.worker == nil {
		s.startWorker(ctx)
	}
	defer leader.Start(ctx, leader.Config{Ledger: s.ledger, Feed: s.member.Feed, Logger: s.Logger, Worker: s.worker, Backoff: s.Backoff})()
	for !s.mustStepDown() && s.awaitMembers(ctx) {
		continue
	}
}

// mustStepDown reports whether this is a receiver, and there is a consumer with handlers that
// gets no task unless it leads.
func (s *session) mustStepDown() bool {
	return s.Handle == nil && slices.ContainsFunc(s.member.Members(), func(m ledger.Member) bool { return !m.Spread && !m.Draining })
}

// awaitMembers waits for a change among the members, and reports whether the session goes on.
func (s *session) awaitMembers(ctx context.Context) bool {
	select {
	case <-s.member.Changed():
	case <-ctx.Done():
		return false
	}
	if s.member.Replaced() {
		s.Logger.Warn("another process has marked this consumer as draining, so it joins again")
		s.replaced.add()
		return false
	}
	s.shareTasks()
	return true
}

func (s *session) startWorker(ctx context.Context) {
	s.worker = worker.Start(ctx, s.mayRun, s.member, worker.Config{
		Ledger: s.ledger, Logger: s.Logger, Backoff: s.Backoff, Handle: s.Handle, Capacity: s.capacity,
		RetryDelay: s.RetryDelay, StopReplaced: s.StopReplaced, Stopping: s.stopping,
	})
	s.shareTasks()
	if s.onWorker != nil {
		s.onWorker(s)
	}
}

// shareTasks tells the worker which members claim tasks, if that has changed.
func (s *session) shareTasks() {
	var ids []string
	for _, m := range s.member.Members().Workers() {
		ids = append(ids, m.ID)
	}
	if s.worker != nil && !slices.Equal(ids, s.workers) {
		s.workers = ids
		s.worker.SetWorkers(ids)
	}
}

func (s *session) stopWorker() {
	if s.worker != nil {
		s.worker.StopClaiming()
	}
}
