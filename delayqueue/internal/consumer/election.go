package consumer

import (
	"context"
	"slices"
	"sync"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue/internal/ledger"
	"github.com/delayq/delayq/delayqueue/internal/retry"
)

// observe reads the members whenever they change, and every sweep as a net.
func (s *session) observe() {
	known := s.peers
	changed := newSignal()
	var watching sync.WaitGroup
	defer watching.Wait()
	watching.Go(func() {
		s.follow(s.alive, s.ledger.Keys.Consumer.Range(), changed.raise, func(backend.Entry) { changed.raise() })
	})

	for changed.wait(s.alive, sweepEvery) {
		members, err := s.ledger.Members(s.alive)
		if err != nil {
			s.warn(s.trusted, "cannot read the consumers", err)
			continue
		}
		s.heed(members)
		if slices.ContainsFunc(known, func(m ledger.Member) bool { return !members.Has(m.ID) }) {
			s.reclaims.raise()
		}
		known = members
	}
}

// heed acts on a reading of the members. A leader is never deposed: older
// members do not come back, and nor does a draining one return to work.
func (s *session) heed(members ledger.Members) {
	switch {
	case !members.Has(s.member.ID):
		s.interrupt(errLeaseUnsure)
	case members.Leader().ID == s.member.ID && !s.leads():
		close(s.elected)
		s.reclaims.raise()
	}
}

func (s *session) leads() bool {
	select {
	case <-s.elected:
		return true
	default:
		return false
	}
}

// follow passes on the changes to some keys until ctx ends. It never replays:
// each time that a watch is in place it calls reload, and whatever was missed
// is read from the keys themselves. So compaction cannot hurt a consumer.
func (c *consumer) follow(ctx context.Context, keys backend.Range, reload func(), each func(backend.Entry)) {
	var pause retry.Pause
	for {
		opened := false
		for update, err := range c.ledger.Store.Watch(ctx, keys, 0) {
			switch {
			case err != nil:
				c.Logger.Debug("watch ended", "err", err)
			case !opened:
				opened = true
				reload()
			default:
				pause = retry.Pause{}
			}
			for _, entry := range update.Entries {
				each(entry)
			}
		}
		if !pause.Wait(ctx) {
			return
		}
	}
}
