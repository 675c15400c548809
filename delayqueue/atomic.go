package delayqueue

import (
	"bytes"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue/internal/ledger"
	"github.com/delayq/delayq/delayqueue/internal/relayed"
	"github.com/delayq/delayq/delayqueue/internal/retry"
	"github.com/delayq/delayq/delayqueue/internal/state"
)

// Atomic is a change to your own keys in the queue's store and to its tasks. All of it is stored, at one
// revision, or none of it. Pass it to [Queue.Atomically] or [OnSuccess].
//
// A change may have up to 24 operations, or 18 in OnSuccess. A guard or a write counts as 1. A request
// counts as 6, or as 10 with [Replace], and a cancel counts as 8.
//
// The keys, values and tasks may take up to 1,400 KiB together. In OnSuccess, that limit also counts the
// running task and the largest possible result. A change must not write a key twice, or name a task twice.
type Atomic struct {
	// Guards must all be true, or nothing is stored. Writes put or delete your own keys. Their keys must
	// lie outside the queue's prefix. Read them with [backend.Store.Get].
	Guards []backend.Guard
	Writes []backend.Write
	// Enqueue has the tasks to store. If [Queue.Enqueue] would refuse one, the whole change is refused.
	Enqueue []Request
	// Cancel has the IDs of the tasks to cancel. An absent or finished task is ignored. If a task is
	// running, the whole change is refused.
	Cancel []string
}

// Atomically stores a change, and returns a task for each of its requests once it is durable. It copies the
// change, so the caller may reuse its slices and maps.
//
// It fails with [ErrRefused] if one of the guards does not hold, with [ErrRunning] for a cancel
// that is too late, with [backend.ErrLeaseLost] if the lease of a write has ended, and as
// [Queue.Enqueue] does. Nothing has changed then, unless the error matches [ErrOutcomeUnknown].
//
// A change is never applied twice. If the store's answer is lost, the record of a task shows
// what happened. A change that writes no task has no such record, so it is not sent again, and
// fails with ErrOutcomeUnknown.
func (q *Queue) Atomically(ctx context.Context, a Atomic) ([]*Task, error) {
	row, isRelayed := relayed.FromContext(ctx)
	check := atomicLimits{prefix: q.ledger.Keys.Prefix, anyKey: isRelayed}
	if err := check.validate(a); err != nil {
		return nil, fail("atomic change", "", err)
	}
	change := q.newChange(a.clone())
	var stored []state.Task
	err := q.turns.Do(ctx, q.turnKey(change), func(ctx context.Context, contended bool) (err error) {
		if err := q.fillDefaults(ctx, change); err != nil {
			return err
		}
		stored, err = q.ledger.Atomically(ctx, change, contended || row.InUse)
		if isRelayed && errors.Is(err, retry.ErrConflict) {
			return relayed.ErrContended
		}
		return err
	})
	if err != nil {
		return nil, &Error{Op: "atomic change", ID: firstID(change), Err: err, Existing: q.existing(err)}
	}
	tasks := make([]*Task, len(stored))
	for i, t := range stored {
		tasks[i] = q.task(ledger.Snapshot{Task: t})
	}
	return tasks, nil
}

// clone returns a change that shares no memory with a.
func (a Atomic) clone() Atomic {
	c := Atomic{slices.Clone(a.Guards), slices.Clone(a.Writes), slices.Clone(a.Enqueue), slices.Clone(a.Cancel)}
	for i, write := range a.Writes {
		c.Writes[i].Value = bytes.Clone(write.Value)
	}
	for i, r := range a.Enqueue {
		c.Enqueue[i].Payload, c.Enqueue[i].Headers = bytes.Clone(r.Payload), maps.Clone(r.Headers)
	}
	return c
}

// resolve makes a handler's change ready to store.
func (q *Queue) resolve(a Atomic) *state.Atomic {
	change := q.newChange(a)
	// A consumer reads the defaults as it joins. So this cannot fail, and waits a second at most.
	_ = q.fillDefaults(context.Background(), change)
	return change
}

func (q *Queue) fillDefaults(ctx context.Context, change *state.Atomic) error {
	for i := range change.Enqueue {
		if err := q.ledger.FillDefaults(ctx, &change.Enqueue[i]); err != nil {
			return err
		}
	}
	return nil
}

// newChange gives each request of a valid change its ID and its due time.
func (q *Queue) newChange(a Atomic) *state.Atomic {
	change := &state.Atomic{Guards: a.Guards, Writes: a.Writes, Cancel: a.Cancel}
	for _, r := range a.Enqueue {
		change.Enqueue = append(change.Enqueue, r.newTask(q.arrive()))
	}
	return change
}

// firstID returns the ID of the first task that a change names, or nothing.
func firstID(change *state.Atomic) string {
	switch {
	case len(change.Enqueue) > 0:
		return change.Enqueue[0].ID
	case len(change.Cancel) > 0:
		return change.Cancel[0]
	default:
		return ""
	}
}

// turnKey returns the key whose turn a change waits for. It takes only one, since two changes
// that each held a turn could wait for each other. A conflict on any other key is tried again.
func (q *Queue) turnKey(change *state.Atomic) string {
	switch id := firstID(change); {
	case id != "":
		return q.ledger.Keys.Task.Key(id)
	case len(change.Writes) > 0:
		return change.Writes[0].Key
	case len(change.Guards) > 0:
		return change.Guards[0].Key
	default:
		return ""
	}
}
