package state

import (
	"slices"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue/internal/group"
	"github.com/delayq/delayq/delayqueue/internal/layout"
)

// Write returns the change that replaces a task, as it was read, with the next
// record, and moves its index entries to match. The lease is for the timer if
// the task waits, and for the record if it is retained.
func Write(keys *layout.Keys, t *Task, next *layout.Record, lease backend.Lease) backend.Change {
	record := backend.Put(keys.Task.Key(t.ID), next.Encode(), 0)
	var writes []backend.Write
	switch next.Event {
	case layout.Done:
		record.Lease = lease
	case layout.Cancelled:
		record.Lease = lease
		writes = append(writes, backend.Put(keys.Cancelled.At(indexEntryOf(t.ID, next)), nil, lease))
		if t.Running() {
			writes = append(writes, backend.Put(keys.Aborts(t.Claim.Consumer).Key(t.ID), nil, lease))
		}
	case layout.Dead:
		writes = append(writes, backend.Put(keys.Dead.At(indexEntryOf(t.ID, next)), nil, 0))
	default:
		writes = append(putInLine(keys, t.ID, next), backend.Put(keys.Timer.At(indexEntryOf(t.ID, next)), nil, lease))
	}
	for _, old := range t.entries(keys) {
		if !slices.ContainsFunc(writes, func(w backend.Write) bool { return w.Key == old }) {
			writes = append(writes, backend.Delete(old))
		}
	}
	if t.staysInLine(next) {
		// A claim is guarded on these keys. If each replace put them again, a task that never
		// stops changing could never be claimed.
		writes = writes[len(putInLine(keys, t.ID, next)):]
	}
	// It reads nothing if it is refused: a store pays for a branch that it does not take.
	change := backend.Change{Guards: t.guards(keys), Writes: append(writes, record)}
	if t.ReturnsPermit(next) {
		permit := ReturnPermit(t.PermitGuard(keys))
		change.Guards, change.Writes = append(change.Guards, permit.Guards...), append(change.Writes, permit.Writes...)
	}
	return change
}

// putInLine returns the writes that let consumers find a waiting task. Its keys always have
// one revision, so a claim can be guarded on the revision of any of them.
func putInLine(keys *layout.Keys, id string, r *layout.Record) []backend.Write {
	entry := r.Entry(id)
	writes := []backend.Write{backend.Put(keys.Due.At(entry.IndexEntry), entry.Encode(), 0)}
	if entry.HasLane() {
		writes = append(writes, keys.Lane.Put(entry))
	}
	if r.Held {
		hold := layout.Hold{ID: id, Due: r.Due, Priority: r.Priority, Stamp: r.Stamp}
		writes = append(writes, backend.Put(keys.Hold.Of(r.Group), hold.Encode(), 0))
	}
	return writes
}

// PutBackInLine returns the change that stores a waiting task's entries again.
func PutBackInLine(keys *layout.Keys, t Task) backend.Change {
	return backend.Change{Guards: t.guards(keys), Writes: putInLine(keys, t.ID, &t.Record)}
}

// guards hold while the task is as it was read. Once they have failed they
// never hold again, short of the record's deletion, so a write that is repeated
// or delayed cannot be applied twice.
func (t *Task) guards(keys *layout.Keys) []backend.Guard {
	record := backend.Unchanged(keys.Task.Key(t.ID), t.Revision)
	run := backend.Unchanged(keys.Run.Key(t.ID), t.ClaimRevision)
	switch {
	case t.Running():
		// Whatever writes a running task's record also ends its claim.
		return []backend.Guard{run}
	case t.Waiting():
		// A claim leaves the record alone, so the record would not show one.
		return []backend.Guard{record, run}
	default:
		return []backend.Guard{record}
	}
}

// entries returns the keys, other than its record, that the task may have.
func (t *Task) entries(keys *layout.Keys) []string {
	entries := t.indexKeys(keys)
	if name := t.HeldGroup(); name != "" {
		entries = append(entries, keys.Hold.Of(name))
	}
	return entries
}

func (t *Task) indexKeys(keys *layout.Keys) []string {
	switch {
	case t.Received():
		return []string{keys.Run.Key(t.ID), t.deadlineKey(keys)}
	case t.Running():
		return []string{keys.Run.Key(t.ID)}
	case t.Waiting():
		entry := t.Entry(t.ID)
		inLine := []string{keys.Due.At(entry.IndexEntry), keys.Timer.At(entry.IndexEntry)}
		if entry.HasLane() {
			inLine = append(inLine, keys.Lane.At(entry.Place()))
		}
		return inLine
	case t.Event == layout.Dead:
		return []string{keys.Dead.At(t.IndexEntry())}
	case t.Event == layout.Cancelled:
		return []string{keys.Cancelled.At(t.IndexEntry())}
	default:
		return nil
	}
}

// Claim returns the change that starts a candidate's task. Joined is the
// revision of the consumer's own key.
//
// It reads the record if it is applied, and the pause if it is not.
func Claim(keys *layout.Keys, candidate group.Candidate, claim layout.Claim, joined int64, leases Leases) backend.Change {
	indexEntry := candidate.IndexEntry
	change := backend.Change{
		Guards: []backend.Guard{
			// Not after this consumer's lease has ended or it has begun to drain.
			backend.Unchanged(keys.Consumer.Key(claim.Consumer), joined),
			// Not after a cancel, a move or another claim, nor after a replace that changes the group.
			backend.Unchanged(keys.Due.At(indexEntry), candidate.Revision),
			// Not after a pause has returned.
			backend.Absent(keys.Paused),
		},
		Writes: append([]backend.Write{
			// First, so that watchers see the task become due before it starts. The timer may be gone
			// already.
			backend.Delete(keys.Timer.At(indexEntry)),
			backend.Delete(keys.Due.At(indexEntry)),
		}, claimWrites(keys, indexEntry.ID(), claim)...),
		Read:          []string{keys.Task.Key(indexEntry.ID())},
		ReadIfRefused: []string{keys.Paused},
	}
	if candidate.HasLane() {
		change.Writes = append(change.Writes, backend.Delete(keys.Lane.At(candidate.Place())))
	}
	if candidate.Group != "" {
		takeLimits(&change, keys, candidate, claim, leases)
	}
	return change
}

// DropClaim returns the change that removes a claim with no unfinished record
// behind it. Only editing the store by hand leaves one.
func DropClaim(keys *layout.Keys, t *Task) backend.Change {
	change := backend.Change{Guards: t.guards(keys)}
	for _, key := range t.entries(keys) {
		change.Writes = append(change.Writes, backend.Delete(key))
	}
	return change
}
