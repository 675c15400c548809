// Package state is the transition table: what each operation makes of a task,
// and the guarded change that stores it. It does no I/O and reads no clock.
package state

import (
	"fmt"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue/internal/layout"
	"github.com/delayq/delayq/delayqueue/internal/limit"
)

// Task is what the store held under one ID at one revision.
//
// It is large, so the way from a claim to the write of its result passes it by pointer where it
// can. Copies would double the stack of each attempt, and a busy consumer has a thousand of those.
type Task struct {
	ID string
	layout.Record
	// Revision is when the record was written, or zero if there is none.
	Revision int64
	// Damage says why the record could not be decoded. Its bytes are then in
	// Payload, and nothing else in it is set.
	Damage error

	Claim layout.Claim
	// Token is when the claim was made, or zero if there is none. ClaimRevision is
	// when it was last written, which is later after an extension or a checkpoint.
	Token, ClaimRevision int64
}

// Load decodes a task from its entries under Task and Run.
func Load(id string, record, run backend.Entry) Task {
	t := Task{ID: id}
	if record.Exists() {
		var err error
		t.Revision = record.Modified
		if t.Record, err = layout.DecodeRecord(record.Value); err != nil {
			t.Payload = record.Value
			t.Damage = fmt.Errorf("the stored record cannot be decoded, and is kept as the payload: %w", err)
		}
	}
	if run.Exists() {
		t.Claim, t.Token, t.ClaimRevision = layout.DecodeClaim(run.Value), run.Created, run.Modified
	}
	return t
}

// Exists reports whether the task has a record.
func (t *Task) Exists() bool { return t.Revision != 0 }

// Unfinished reports whether the task is waiting or running.
func (t *Task) Unfinished() bool { return t.Exists() && !t.Finished() }

// Running reports whether a consumer has claimed the task.
func (t *Task) Running() bool { return t.Token != 0 }

// Waiting reports whether the task is scheduled or ready.
func (t *Task) Waiting() bool { return t.Unfinished() && !t.Running() }

// Memory estimates the bytes that the task's data takes.
func (t *Task) Memory() int {
	size := limit.Memory(t.Payload, t.Headers) + len(t.Result) + len(t.LatestCheckpoint())
	for _, a := range t.History {
		size += len(a.Consumer) + len(a.Outcome) + len(a.Error)
	}
	return size
}

// IndexEntry returns the task's place in the index that holds it: by due time until
// it finishes, and then by the time that it finished.
func (t *Task) IndexEntry() layout.IndexEntry { return indexEntryOf(t.ID, &t.Record) }

func indexEntryOf(id string, r *layout.Record) layout.IndexEntry {
	if r.Finished() {
		return layout.NewIndexEntry(r.At, id)
	}
	return layout.NewIndexEntry(r.Due, id)
}
