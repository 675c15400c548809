package state

import (
	"errors"
	"fmt"
	"slices"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue/internal/layout"
)

// Why an undo leaves a task alone, besides [ErrNotFound] and [ErrChanged].
var (
	ErrStarted         = errors.New("task has run since")
	ErrCancelledAgain  = errors.New("a later call has cancelled the task too")
	ErrCancelledBefore = errors.New("an earlier call had cancelled the task")
	ErrDamaged         = errors.New("task is damaged")
)

// ErrMarked is the [ErrNoChange] of a cancel that meets a task which a bulk call has cancelled.
// The record stays as it is, but [CancelAgain] must be stored.
var ErrMarked = fmt.Errorf("%w, but the task has an undo mark", ErrNoChange)

// CanBeUncancelled reports whether the task was cancelled by a bulk call that has a token.
func (t *Task) CanBeUncancelled() bool { return t.Event == layout.Cancelled && t.Undo != "" }

// Marking returns a transition whose record names a bulk call. Store [PutMark] with it.
func Marking(transition Transition, call string) Transition {
	return func(t Task, now layout.Time) (layout.Record, error) {
		r, err := transition(t, now)
		r.Undo = call
		return r, err
	}
}

// PutMark returns the write that lets an undo go back from next to t.
func PutMark(keys *layout.Keys, t *Task, next *layout.Record, lease backend.Lease) backend.Write {
	before := layout.Mark{Due: t.Due, ScheduledFor: t.ScheduledFor, Held: t.HeldGroup() != "", Undo: t.Undo}
	return backend.Put(keys.MarkOf(t.ID, next), before.Encode(), lease)
}

// CancelAgain returns the change after which no undo brings a cancelled task back.
func CancelAgain(keys *layout.Keys, t *Task, lease backend.Lease) backend.Change {
	change := Keep(keys, t)
	change.Writes = []backend.Write{backend.Put(keys.MarkOf(t.ID, &t.Record), layout.Mark{Final: true}.Encode(), lease)}
	return change
}

// Marked is a task with one of its marks, as they were read.
type Marked struct {
	Task
	// Call is the bulk call that the mark is from, and Entry is the mark as it is stored.
	Call  string
	Entry backend.Entry
	// GroupMovedOn says that the task's ordered group waits for another task by now.
	GroupMovedOn bool
}

// isLatest reports whether the task's record is the one that the call wrote.
func (m *Marked) isLatest(keys *layout.Keys) bool {
	return m.Undo == m.Call && keys.MarkOf(m.ID, &m.Record) == m.Entry.Key
}

// Restored returns the record that the task had before the call, or why it must be left alone.
// Store [Marked.Remove] with it.
func (m *Marked) Restored(keys *layout.Keys, now layout.Time) (layout.Record, error) {
	before, err := layout.DecodeMark(m.Entry.Value)
	switch {
	case !m.Exists():
		return layout.Record{}, ErrNotFound
	case err != nil || m.MaxAttempts <= 0:
		return layout.Record{}, ErrDamaged
	case m.Running(), m.Event == layout.Done, m.Event == layout.Dead:
		return layout.Record{}, ErrStarted
	case !m.isLatest(keys):
		return layout.Record{}, ErrChanged
	case before.Final || len(before.Later) > 0:
		return layout.Record{}, ErrCancelledAgain
	}
	r, event := m.Record, layout.Rescheduled
	if r.Finished() {
		event = layout.Enqueued
	}
	r = withEvent(r, event, now)
	// A due time that has passed is kept too, and with it the task's place in line.
	r.Due, r.ScheduledFor, r.Undo = before.Due, before.ScheduledFor, before.Undo
	r.Held = r.Held || before.Held && !m.GroupMovedOn
	return r, nil
}

// Remove returns the change that deletes the mark as the next record is stored.
func (m *Marked) Remove(keys *layout.Keys, next *layout.Record) backend.Change {
	change := backend.Change{
		// Not after a second cancel.
		Guards: []backend.Guard{backend.Unchanged(m.Entry.Key, m.Entry.Modified)},
		Writes: []backend.Write{backend.Delete(m.Entry.Key)},
	}
	if next.Held && !m.Held { // nor after another task of its ordered group has started
		change.Guards = append(change.Guards, backend.Absent(keys.Hold.Of(next.Group)))
	}
	return change
}

// maxLater bounds what a bulk cancel that is run again and again writes for one task.
const maxLater = 3

// AddLater returns the change that records a later bulk cancel of a task that the mark's call has
// cancelled. The task then stays cancelled until both are undone, the later one first. It stays
// cancelled for good if the later call has no name, or comes after too many others.
func (m *Marked) AddLater(keys *layout.Keys, later string) (backend.Change, error) {
	first, err := layout.DecodeMark(m.Entry.Value)
	switch {
	case err != nil || first.Final || later == m.Call || slices.Contains(first.Later, later):
		return backend.Change{}, ErrNoChange
	case later == "" || len(first.Later) == maxLater:
		return CancelAgain(keys, &m.Task, m.Entry.Lease), nil
	}
	first.Later = append(first.Later, later)
	own := keys.Marks(later).At(layout.NewIndexEntry(m.Due, m.ID))
	return m.rewrite(keys, first, backend.Put(own, layout.Mark{Due: m.Due}.Encode(), m.Entry.Lease)), nil
}

// RemoveLater is the inverse of [Marked.AddLater].
func (m *Marked) RemoveLater(keys *layout.Keys, later string) (backend.Change, error) {
	first, err := layout.DecodeMark(m.Entry.Value)
	i := slices.Index(first.Later, later)
	switch {
	case first.Final:
		return backend.Change{}, ErrCancelledAgain
	case err != nil || i < 0:
		return backend.Change{}, ErrChanged
	}
	first.Later = slices.Delete(first.Later, i, i+1)
	return m.rewrite(keys, first, backend.Delete(keys.Marks(later).At(layout.NewIndexEntry(m.Due, m.ID)))), nil
}

func (m *Marked) rewrite(keys *layout.Keys, next layout.Mark, with backend.Write) backend.Change {
	return backend.Change{
		Guards: append(m.guards(keys), backend.Unchanged(m.Entry.Key, m.Entry.Modified)),
		Writes: []backend.Write{backend.Put(m.Entry.Key, next.Encode(), m.Entry.Lease), with},
	}
}
