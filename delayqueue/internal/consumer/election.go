package consumer

import (
	"slices"

	"github.com/delayq/delayq/delayqueue/internal/ledger"
)

// observe reads the members whenever they may have changed.
func (s *session) observe() {
	known := s.peers
	s.logMissingFeatures(nil, known)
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
		s.logMissingFeatures(known, members)
		known = members
	}
}

// logMissingFeatures names each member that lacks a feature of the others, unless
// that was already so in the reading before.
func (s *session) logMissingFeatures(before, members ledger.Members) {
	featuresBefore, features := before.Features(), members.Features()
	for _, m := range members {
		missing := m.Lacks(features)
		if len(missing) > 0 && (!before.Has(m.ID) || !slices.Equal(missing, m.Lacks(featuresBefore))) {
			s.Logger.Warn("a consumer lacks features that the others have; upgrade it", "consumer", m.ID, "features", missing)
		}
	}
}

// heed acts on a reading of the members. A leader is never deposed: older
// members do not come back, and nor does a draining one return to work.
func (s *session) heed(members ledger.Members) {
	workers := members.Workers()
	if old := s.workers.Swap(&workers); old != nil && !slices.EqualFunc(*old, workers, sameID) {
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

func sameID(a, b ledger.Member) bool { return a.ID == b.ID }

func (s *session) leads() bool {
	select {
	case <-s.elected:
		return true
	default:
		return false
	}
}
