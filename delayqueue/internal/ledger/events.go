package ledger

import (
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
	// fires at its due time.
	At layout.Time
	// Task is the task just after it. If the change did not carry the record,
	// Task does not exist until [Ledger.Complete] has read it.
	Task state.Task
}

// Events reads the transitions off the entries of whole revisions, in order.
func (l *Ledger) Events(entries []backend.Entry) []Event {
	type version struct {
		id       string
		revision int64
	}
	written := make(map[version]bool)
	for _, entry := range entries {
		if id, ok := l.Keys.Task.Name(entry.Key); ok {
			written[version{id, entry.Modified}] = true
		}
	}
	var events []Event
	latest := make(map[string]state.Task) // saves reading what came in the same entries
	for _, entry := range entries {
		event := Event{Revision: entry.Modified}
		if id, ok := l.Keys.Task.Name(entry.Key); ok {
			event.Task = state.Load(id, entry, backend.Entry{})
			event.Type, event.At = event.Task.Event, event.Task.At
			latest[id] = event.Task
		} else if id, ok := l.Keys.Run.Name(entry.Key); ok && entry.Exists() {
			claimed := state.Load(id, backend.Entry{}, entry)
			claimed.Due = claimed.Claim.Due
			event.Type, event.At, event.Task = layout.Started, claimed.Claim.Started, withRecord(claimed, latest[id])
		} else if slot, ok := l.Keys.Timer.Slot(entry.Key); ok && !entry.Exists() && !written[version{slot.ID(), entry.Modified}] {
			// A timer that goes as its record changes was cancelled or moved.
			fired := state.Task{ID: slot.ID(), Record: layout.Record{Due: slot.Time()}}
			event.Type, event.At, event.Task = layout.Fired, slot.Time(), withRecord(fired, latest[fired.ID])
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

// Complete reads the records that events lack, each as of its revision. The
// events must be in order. One whose record the store no longer has is left as
// it is.
func (l *Ledger) Complete(ctx context.Context, events []Event) error {
	var lacking []*Event
	for i := range events {
		if !events[i].Task.Exists() {
			lacking = append(lacking, &events[i])
		}
	}
	for chunk := range slices.Chunk(lacking, maxRefs) {
		refs := make([]backend.Ref, len(chunk))
		for i, event := range chunk {
			refs[i] = backend.Ref{Key: l.Keys.Task.Key(event.Task.ID), Revision: event.Revision}
		}
		entries, err := l.readPast(ctx, refs)
		if err != nil {
			return err
		}
		for i, event := range chunk {
			event.Task = withRecord(event.Task, state.Load(event.Task.ID, entries[i], backend.Entry{}))
		}
	}
	return nil
}

// readPast is Get for refs in order of revision, except that compaction does
// not fail it: the compacted ones get their stand-ins.
func (l *Ledger) readPast(ctx context.Context, refs []backend.Ref) ([]backend.Entry, error) {
	entries, _, err := l.Store.Get(ctx, refs...)
	if !errors.Is(err, backend.ErrCompacted) {
		return entries, err
	}
	if entries, err = l.standIns(ctx, refs); err != nil {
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

// standIns returns each key's present entry if it is as old as the ref, and an
// absent one otherwise.
func (l *Ledger) standIns(ctx context.Context, refs []backend.Ref) ([]backend.Entry, error) {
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
