package ledger

import (
	"context"
	"errors"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue/internal/layout"
	"github.com/delayq/delayq/delayqueue/internal/retry"
	"github.com/delayq/delayq/delayqueue/internal/schedule"
)

// ErrSetTaken means that a set of schedules has a higher version, or that another list of the
// same version has begun to be applied.
var ErrSetTaken = errors.New("the set has been taken by another list of schedules")

// SetWriter changes the schedules of a set for as long as no other list has taken the set.
type SetWriter struct {
	ledger *Ledger
	guard  backend.Guard
}

// UpdateSchedule is like [Ledger.UpdateSchedule], and also fails with [ErrSetTaken].
func (w SetWriter) UpdateSchedule(ctx context.Context, name string, transition schedule.Transition) error {
	return w.ledger.updateSchedule(ctx, name, transition, &w.guard)
}

// ReadSet returns what was last applied to a set, and when. Both are zero if nothing was.
func (l *Ledger) ReadSet(ctx context.Context, name string) (set layout.Set, revision int64, err error) {
	entry, err := l.readKey(ctx, l.Keys.Set.Key(name))
	return layout.DecodeSet(entry.Value), entry.Modified, err
}

// TakeSet stores a set's version and digest, which refuses all further writes of any other list.
// It fails with [ErrSetTaken] or [retry.ErrConflict]. While the store does not answer, it keeps
// trying until ctx ends.
func (l *Ledger) TakeSet(ctx context.Context, name string, set layout.Set, evenIfLower bool) (SetWriter, error) {
	key := l.Keys.Set.Key(name)
	var taken int64
	err := retry.While(ctx, retry.Transient, func() error {
		stored, revision, err := l.ReadSet(ctx, name)
		set.Unknown, taken = stored.Unknown, revision
		switch {
		case err != nil, revision != 0 && stored == set:
			return err
		case stored.Version > set.Version && !evenIfLower:
			return ErrSetTaken
		}
		outcome, err := l.batcher.Commit(ctx, backend.Change{
			Guards: []backend.Guard{backend.Unchanged(key, revision)},
			Writes: []backend.Write{backend.Put(key, set.Encode(), 0)},
		})
		if taken = outcome.Revision; err == nil && !outcome.Applied {
			return retry.ErrConflict
		}
		return err
	})
	return SetWriter{l, backend.Unchanged(key, taken)}, err
}

// SetVersions returns the version of each set that has one above zero.
func (l *Ledger) SetVersions(ctx context.Context) (map[string]int64, error) {
	page, err := l.Store.List(ctx, backend.Query{Range: l.Keys.Set.Range()})
	versions := make(map[string]int64)
	for _, entry := range page.Entries {
		name, _ := l.Keys.Set.Name(entry.Key)
		if version := layout.DecodeSet(entry.Value).Version; version > 0 {
			versions[name] = version
		}
	}
	return versions, err
}
