package ledger

import (
	"context"

	"github.com/delayq/delayq/backend"
)

// The writes of a probe go straight to the store, since they must not wait behind others.

// PutProbe asks a leader for a sign of life, on the lease of the standby that asks. It returns
// the probe's revision, which is that of another standby's probe if there is one already.
// It returns zero if the leader's key has changed and there is no probe.
func (l *Ledger) PutProbe(ctx context.Context, leader Member, lease backend.Lease) (int64, error) {
	outcomes, err := l.Store.Commit(ctx, backend.Change{
		Guards:        []backend.Guard{backend.Absent(l.Keys.Probe), backend.Unchanged(l.Keys.Consumer.Key(leader.ID), leader.Revision)},
		Writes:        []backend.Write{backend.Put(l.Keys.Probe, []byte(leader.ID), lease)},
		ReadIfRefused: []string{l.Keys.Probe},
	})
	switch {
	case err != nil:
		return 0, err
	case outcomes[0].Applied:
		return outcomes[0].Revision, nil
	default:
		return outcomes[0].Entries[0].Modified, nil
	}
}

// DeleteProbe answers the probe.
func (l *Ledger) DeleteProbe(ctx context.Context) error {
	_, err := l.Store.Commit(ctx, backend.Change{Writes: []backend.Write{backend.Delete(l.Keys.Probe)}})
	return err
}

// ReplaceLeader marks a leader as draining, and deletes the probe that has the given
// revision. It reports false, and does neither, if the leader has answered or resigned.
func (l *Ledger) ReplaceLeader(ctx context.Context, leader Member, probe int64) (bool, error) {
	change := l.markDraining(leader)
	change.Guards = append(change.Guards, backend.Unchanged(l.Keys.Probe, probe))
	change.Writes = append(change.Writes, backend.Delete(l.Keys.Probe))
	outcomes, err := l.Store.Commit(ctx, change)
	return err == nil && outcomes[0].Applied, err
}

// LastWritten returns the revision at which a key was last put, or zero if it is absent.
func (l *Ledger) LastWritten(ctx context.Context, key string) (int64, error) {
	entry, err := l.readKey(ctx, key)
	return entry.Modified, err
}
