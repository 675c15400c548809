package ledger

import (
	"context"

	"golang.org/x/sync/errgroup"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue/internal/layout"
	"github.com/delayq/delayq/delayqueue/internal/state"
)

// A process of release 1 knows nothing of lanes and holds. When it claims, cancels or replaces a task, it
// leaves them behind. The functions here repair a page of keys, and each of their writes is guarded on what
// they have read.

const (
	// MaxRepairKeys is the most keys that one call may be given.
	MaxRepairKeys = maxRefs / 2
	// repairWidth bounds the tasks that are in memory at once.
	repairWidth = 16
)

// RepairLanes removes those of some keys in Lane whose tasks no longer wait there.
func (l *Ledger) RepairLanes(ctx context.Context, lanes []backend.Entry) error {
	var entries []layout.Entry
	for _, lane := range lanes {
		if entry, ok := l.Keys.Lane.Entry(lane); ok {
			entries = append(entries, entry)
		}
	}
	return l.repairEntries(ctx, entries)
}

// RepairDue restores the lanes that some keys in Due lack.
func (l *Ledger) RepairDue(ctx context.Context, due []backend.Entry) error {
	var entries []layout.Entry
	for _, key := range due {
		if entry := l.Keys.Due.Entry(key); entry.HasLane() {
			entries = append(entries, entry)
		}
	}
	return l.repairEntries(ctx, entries)
}

func (l *Ledger) repairEntries(ctx context.Context, entries []layout.Entry) error {
	var refs []backend.Ref
	for _, e := range entries {
		refs = append(refs, backend.Ref{Key: l.Keys.Due.At(e.IndexEntry)}, backend.Ref{Key: l.Keys.Lane.At(e.Place())})
	}
	return l.repairPairs(ctx, refs, l.repairLane)
}

// repairPairs reads keys at one revision, and repairs them in pairs unless both have the same revision.
func (l *Ledger) repairPairs(ctx context.Context, refs []backend.Ref, repair func(ctx context.Context, first, second backend.Entry) error) error {
	if len(refs) == 0 {
		return nil
	}
	stored, _, err := l.Store.Get(ctx, refs...)
	if err != nil {
		return err
	}
	var writes errgroup.Group
	writes.SetLimit(repairWidth)
	for i := 0; i < len(stored); i += 2 {
		if stored[i].Modified != stored[i+1].Modified {
			writes.Go(func() error { return repair(ctx, stored[i], stored[i+1]) })
		}
	}
	return writes.Wait()
}

// repairLane makes a key in Lane agree with its key in Due, which is the truth.
func (l *Ledger) repairLane(ctx context.Context, due, lane backend.Entry) (err error) {
	switch entry := l.Keys.Due.Entry(due); {
	case due.Modified == lane.Modified:
	case entry.HasLane() && l.Keys.Lane.At(entry.Place()) == lane.Key:
		var t state.Task
		if t, err = l.Current(ctx, entry.IndexEntry.ID()); err == nil && t.Waiting() && t.IndexEntry() == entry.IndexEntry {
			_, err = l.batcher.Commit(ctx, state.PutBackInLine(&l.Keys, t))
		}
	case lane.Exists():
		_, err = l.batcher.Commit(ctx, backend.Change{
			Guards: []backend.Guard{backend.Unchanged(lane.Key, lane.Modified)},
			Writes: []backend.Write{backend.Delete(lane.Key)},
		})
	}
	return err
}

// RepairHolds removes those of some holds whose tasks are finished, gone, enqueued again or in another
// group.
func (l *Ledger) RepairHolds(ctx context.Context, holds []backend.Entry) error {
	// A hold is put together with its task's entry or claim, so most records need not be read.
	var refs []backend.Ref
	for _, entry := range holds {
		hold := layout.DecodeUsage[layout.Hold](entry.Value)
		partner := l.Keys.Run.Key(hold.ID)
		if hold.Due != 0 {
			partner = l.Keys.Due.At(layout.NewIndexEntry(hold.Due, hold.ID))
		}
		refs = append(refs, backend.Ref{Key: entry.Key}, backend.Ref{Key: partner})
	}
	return l.repairPairs(ctx, refs, func(ctx context.Context, hold, _ backend.Entry) error {
		if !hold.Exists() {
			return nil
		}
		name, _ := l.Keys.Hold.Group(hold.Key)
		t, err := l.Current(ctx, layout.DecodeUsage[layout.Hold](hold.Value).ID)
		if err == nil && (!t.Unfinished() || t.HeldGroup() != name) {
			_, err = l.batcher.Commit(ctx, state.DropHold(&l.Keys, t, hold))
		}
		return err
	})
}
