package ledger

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue/internal/layout"
	"github.com/delayq/delayq/delayqueue/internal/state"
)

// Event is one transition of one task.
type Event struct {
	Type     layout.Event
	Revision int64
	// At is when it happened, by its writer's clock. A timer has no writer, and
	// fires at its due time. A purge leaves no time.
	At layout.Time
	// Task is the task just after it, or just before a purge. If the change did
	// not carry the record, Task does not exist until [Ledger.Complete] has read it.
	Task state.Task

	// overwrites says that it stored a new task over the record of another, finished or not.
	overwrites bool
	// overwrittenAt, if it is known, is the revision of the last such event before it with the same ID.
	overwrittenAt int64
}

// writeOf returns the event that wrote a record.
func writeOf(t state.Task) Event {
	return Event{Type: t.Event, Revision: t.Revision, At: t.At, Task: t}
}

// HasWriteTime reports whether At says when the event was written.
func (e Event) HasWriteTime() bool { return e.Type != layout.Fired && e.At != 0 }

// recordRevision is the revision at which the event's record can be read.
func (e *Event) recordRevision() int64 {
	if e.Type == layout.Purged {
		return e.Revision - 1
	}
	return e.Revision
}

// version names one task at one revision.
type version struct {
	id       string
	revision int64
}

// changes returns the versions at which a record was put or deleted, and those at
// which a task left the Dead index.
func (l *Ledger) changes(entries []backend.Entry) (written, leftDead map[version]bool) {
	written, leftDead = make(map[version]bool), make(map[version]bool)
	for _, entry := range entries {
		if id, ok := l.Keys.Task.Name(entry.Key); ok {
			written[version{id, entry.Modified}] = true
		} else if indexEntry, ok := l.Keys.Dead.IndexEntry(entry.Key); ok && !entry.Exists() {
			leftDead[version{indexEntry.ID(), entry.Modified}] = true
		}
	}
	return written, leftDead
}

// Events reads the transitions off the entries of whole revisions, in order.
func (l *Ledger) Events(entries []backend.Entry) []Event {
	written, leftDead := l.changes(entries)
	var events []Event
	latest := make(map[string]state.Task) // saves reading what came in the same entries
	for _, entry := range entries {
		event := Event{Revision: entry.Modified}
		if id, ok := l.Keys.Task.Name(entry.Key); ok {
			stored := state.Load(id, entry, backend.Entry{})
			if entry.Exists() {
				event = writeOf(stored)
				event.overwrites = event.Type == layout.Replaced || event.Type == layout.Enqueued && entry.Created != entry.Modified
			} else if leftDead[version{id, entry.Modified}] {
				dead := state.Task{ID: id, Record: layout.Record{Event: layout.Dead}}
				event.Type, event.Task = layout.Purged, withRecord(dead, latest[id])
			}
			latest[id] = stored
		} else if id, ok := l.Keys.Run.Name(entry.Key); ok && entry.Created == entry.Modified { // not an extension
			claimed := state.Load(id, backend.Entry{}, entry)
			claimed.Due = claimed.Claim.Due
			event.Type, event.At, event.Task = layout.Started, claimed.Claim.Started, withRecord(claimed, latest[id])
		} else if indexEntry, ok := l.Keys.Timer.IndexEntry(entry.Key); ok && !entry.Exists() && !written[version{indexEntry.ID(), entry.Modified}] {
			// A timer that goes as its record changes was cancelled or moved.
			fired := state.Task{ID: indexEntry.ID(), Record: layout.Record{Due: indexEntry.Time()}}
			event.Type, event.At, event.Task = layout.Fired, indexEntry.Time(), withRecord(fired, latest[fired.ID])
		}
		if event.Type != "" && event.Task.ID != "" {
			events = append(events, event)
		}
	}
	return events
}

// withRecord returns t with the record of another reading, if that has one.
func withRecord(t, reading state.Task) state.Task {
	if reading.Exists() {
		t.Record, t.Revision, t.Damage = reading.Record, reading.Revision, reading.Damage
	}
	return t
}

// Complete reads the records that events lack, each as of its revision. One
// whose record the store no longer has is left as it is. The events then hold all
// of those records, so give it only as many as a chunk.Sizer allows.
func (l *Ledger) Complete(ctx context.Context, events []Event) error {
	var lacking []*Event
	for i := range events {
		if !events[i].Task.Exists() {
			lacking = append(lacking, &events[i])
		}
	}
	slices.SortStableFunc(lacking, func(a, b *Event) int { return cmp.Compare(a.recordRevision(), b.recordRevision()) })
	for chunk := range slices.Chunk(lacking, maxRefs) {
		refs := make([]backend.Ref, len(chunk))
		for i, event := range chunk {
			refs[i] = backend.Ref{Key: l.Keys.Task.Key(event.Task.ID), Revision: event.recordRevision()}
		}
		entries, err := l.readPast(ctx, refs)
		if err != nil {
			return err
		}
		for i, event := range chunk {
			if reading := state.Load(event.Task.ID, entries[i], backend.Entry{}); event.fits(reading) {
				event.Task = withRecord(event.Task, reading)
			}
		}
	}
	return nil
}

// fits reports whether a record can be the one that an event happened to. After a
// restore, the present record may be older than the event and yet not be it.
func (e Event) fits(reading state.Task) bool {
	return e.Type == layout.Purged || reading.Damage != nil || reading.Due == e.Task.Due && reading.Revision >= e.overwrittenAt
}

// readPast is Get for refs in order of revision, except that compaction does
// not fail it: the compacted ones get their stand-ins.
func (l *Ledger) readPast(ctx context.Context, refs []backend.Ref) ([]backend.Entry, error) {
	entries, _, err := l.Store.Get(ctx, refs...)
	if !errors.Is(err, backend.ErrCompacted) {
		return entries, err
	}
	if entries, err = l.presentIfUnchanged(ctx, refs); err != nil {
		return nil, err
	}
	// A binary search: refs before low are compacted, and those from high are read.
	for low, high := 1, len(refs); low < high; {
		middle := (low + high) / 2
		switch past, _, err := l.Store.Get(ctx, refs[middle:high]...); {
		case err == nil:
			copy(entries[middle:], past)
			high = middle
		case errors.Is(err, backend.ErrCompacted):
			low = middle + 1
		default:
			return nil, err
		}
	}
	return entries, nil
}

// presentIfUnchanged returns each key's present entry if it is as old as the ref, and an
// absent one otherwise.
func (l *Ledger) presentIfUnchanged(ctx context.Context, refs []backend.Ref) ([]backend.Entry, error) {
	present := make([]backend.Ref, len(refs))
	for i, ref := range refs {
		present[i].Key = ref.Key
	}
	entries, _, err := l.Store.Get(ctx, present...)
	for i, entry := range entries {
		if entry.Modified > refs[i].Revision {
			entries[i] = backend.Entry{}
		}
	}
	return entries, err
}
