package consumer

import (
	"slices"

	"github.com/delayq/delayq/delayqueue/internal/ledger"
)

// observe reads the members whenever they may have changed.
func (s *session) observe() {
	known := s.peers
	for range s.changes(s.alive, s.ledger.Keys.Consumer.Range()) {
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
	workers := members.Workers()
	if old := s.workers.Swap(&workers); old != nil && !slices.Equal(*old, workers) {
		s.regrouped.raise()
	}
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
