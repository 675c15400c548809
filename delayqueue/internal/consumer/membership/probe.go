package membership

import (
	"context"
	"time"

	"github.com/delayq/delayq/delayqueue/internal/consumer/feed"
	"github.com/delayq/delayq/delayqueue/internal/layout"
	"github.com/delayq/delayq/delayqueue/internal/ledger"
	"github.com/delayq/delayq/delayqueue/internal/loop"
	"github.com/delayq/delayq/delayqueue/internal/retry"
)

// A probe is a key that a standby puts, and that a live leader deletes at once.

// ProbeChecks is how many times a standby looks for the answer to a probe. The leader always
// has at least that many round trips to the store.
const ProbeChecks = 4

// answerProbes starts to delete each probe. That needs no handler, so a busy leader answers too.
func (m *Membership) answerProbes() {
	key := m.ledger.Keys.Probe
	var pause retry.Pause // not the loop's own, which a new probe could not cut short
	answer := m.group.Add("", func(ctx context.Context) (time.Duration, error) {
		probe, err := m.ledger.LastWritten(ctx, key)
		if probe != 0 && m.Leads() {
			err = m.ledger.DeleteProbe(ctx)
		}
		if err != nil {
			loop.Warn(ctx, m.logger, "cannot answer a standby's probe", err)
			return pause.Next(), nil
		}
		pause = retry.Pause{}
		return loop.UntilWoken, nil
	})
	m.Feed.Follow(m.Alive, feed.Wake(layout.Only(key), answer.Wake))
}

// Probe asks the leader for a sign of life, and replaces it if none comes within the timeout.
// It blocks meanwhile, and reports whether one came. The function isActive reports any other sign.
//
// Only time in which the store answers counts, since the leader needs the store too.
func (m *Membership) Probe(ctx context.Context, leader ledger.Member, timeout time.Duration, isActive func() bool) (alive bool, err error) {
	sent := time.Now()
	probe, err := m.ledger.PutProbe(ctx, leader, m.Self.Lease)
	if probe == 0 {
		return false, err
	}
	for checks := 0; checks < ProbeChecks; checks++ {
		interval := max(timeout/ProbeChecks, time.Since(sent))
		retry.Sleep(ctx, interval)
		sent = time.Now()
		if stored, err := m.ledger.LastWritten(ctx, m.ledger.Keys.Probe); stored != probe || isActive() {
			return err == nil, err
		}
		if time.Since(sent) > 2*interval { // the store has stalled, so start again
			checks = 0
		}
	}
	replaced, err := m.ledger.ReplaceLeader(ctx, leader, probe)
	if replaced {
		m.logger.Warn("the leader did not answer a probe, and was replaced", "consumer", leader.ID)
	}
	return false, err
}
