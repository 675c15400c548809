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

// Complete reads the records that events lack, each as of its revision. An
// event whose record the store no longer has is left as it is.
func (l *Ledger) Complete(ctx context.Context, events []Event) error {
	var lacking []*Event
	var refs []backend.Ref
	for i, event := range events {
		if !event.Task.Exists() {
			lacking = append(lacking, &events[i])
			refs = append(refs, backend.Ref{Key: l.Keys.Task.Key(event.Task.ID), Revision: event.Revision})
		}
	}
	if len(refs) == 0 {
		return nil
	}
	entries, err := l.readPast(ctx, refs)
	if err != nil {
		return err
	}
	for i, event := range lacking {
		event.Task = withRecord(event.Task, state.Load(event.Task.ID, entries[i], backend.Entry{}))
	}
	return nil
}

// readPast is Get, except that a compacted revision does not fail it. The key's
// present entry stands in if it is old enough, and an absent one otherwise.
func (l *Ledger) readPast(ctx context.Context, refs []backend.Ref) ([]backend.Entry, error) {
	entries, _, err := l.Store.Get(ctx, refs...)
	if !errors.Is(err, backend.ErrCompacted) {
		return entries, err
	}
	if len(refs) == 1 {
		entries, _, err = l.Store.Get(ctx, backend.Ref{Key: refs[0].Key})
		if err == nil && entries[0].Modified > refs[0].Revision {
			entries[0] = backend.Entry{}
		}
		return entries, err
	}
	entries = nil
	for half := range slices.Chunk(refs, (len(refs)+1)/2) {
		part, err := l.readPast(ctx, half)
		if err != nil {
			return nil, err
		}
		entries = append(entries, part...)
	}
	return entries, nil
}
