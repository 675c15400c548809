package membership

import (
	"context"
	"slices"
	"time"

	"github.com/delayq/delayq/delayqueue/internal/ledger"
	"github.com/delayq/delayq/delayqueue/internal/loop"
	"github.com/delayq/delayq/delayqueue/internal/state"
)

// Members returns the members as they were last read. The caller must not change them.
func (m *Membership) Members() ledger.Members { return *m.members.Load() }

// Changed has a value when the members may have changed since it was last received from.
func (m *Membership) Changed() <-chan struct{} { return m.changed }

// Leads reports whether this member is the leader.
func (m *Membership) Leads() bool { return m.isLeaderOf(m.Members()) }

func (m *Membership) isLeaderOf(members ledger.Members) bool { return members.Leader().ID == m.Self.ID }

// Replaced reports whether another process has written this member's key, as a standby does
// that takes over. The store refuses the member's claims from then on, so it must join again.
func (m *Membership) Replaced() bool {
	return slices.ContainsFunc(m.Members(), func(member ledger.Member) bool {
		return member.ID == m.Self.ID && member.Revision != m.Self.Revision
	})
}

func (m *Membership) readMembers(ctx context.Context) (time.Duration, error) {
	members, err := m.ledger.Members(ctx)
	if err == nil {
		m.updateMembers(members)
	}
	return loop.UntilWoken, err
}

func (m *Membership) updateMembers(members ledger.Members) {
	var before ledger.Members
	if old := m.members.Swap(&members); old != nil {
		before = *old
	}
	if !members.Has(m.Self.ID) {
		m.endTrust(state.ErrLeaseLost)
	}
	if m.isLeaderOf(members) && !m.isLeaderOf(before) {
		m.answerProbes()
	}
	m.logMissingFeatures(before, members)
	select {
	case m.changed <- struct{}{}:
	default:
	}
}

// logMissingFeatures names each member that lacks a feature of the others, unless
// that was already so in the reading before.
func (m *Membership) logMissingFeatures(before, members ledger.Members) {
	featuresBefore, features := before.Features(), members.Features()
	for _, member := range members {
		missing := member.Lacks(features)
		if len(missing) > 0 && (!before.Has(member.ID) || !slices.Equal(missing, member.Lacks(featuresBefore))) {
			m.logger.Warn("a consumer lacks features that the others have; upgrade it", "consumer", member.ID, "features", missing)
		}
	}
}
