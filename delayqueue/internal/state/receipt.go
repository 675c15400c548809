package state

import (
	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue/internal/layout"
)

// A task that was received is claimed until a deadline, and not for as long as a
// consumer's lease lasts. So its result can come through any process.

// Received reports whether the task is running until a deadline.
func (t *Task) Received() bool { return t.Claim.Deadline != 0 }

// HeldBy reports whether the claim that a call made can still be answered.
func (t *Task) HeldBy(call string, now layout.Time) bool {
	return t.Unfinished() && t.Claim.Writer == call && now < t.Claim.Deadline
}

// LatestDeadline is when the running attempt times out.
func (t *Task) LatestDeadline() layout.Time { return t.Claim.Started.Add(min(t.Timeout, MaxDelay)) }

// Answer is [End] for the task that a call received.
func Answer(call string, result Result) Transition {
	return func(t Task, now layout.Time) (layout.Record, error) {
		if !t.HeldBy(call, now) {
			return layout.Record{}, ErrStale
		}
		return End(t.Token, result)(t, now)
	}
}

// Lapse fails the attempt whose deadline has passed.
func Lapse(backoff Backoff, jitter float64) Transition {
	return func(t Task, now layout.Time) (layout.Record, error) {
		if !t.Unfinished() || !t.Received() || now < t.Claim.Deadline {
			return layout.Record{}, ErrStale
		}
		result := Result{Outcome: layout.OutcomeFailed, Error: "not acknowledged in time"}
		return End(t.Token, result.BackedOff(t, backoff, jitter))(t, now)
	}
}

// Extend returns the change that gives a received task another deadline. If it has a permit,
// that moves to a lease which ends then. The permit's key must be at permitRevision, which is
// zero to take it again after its lease has ended.
func Extend(keys *layout.Keys, t Task, deadline layout.Time, permitRevision int64, lease backend.Lease) backend.Change {
	moved := t.Claim
	moved.Deadline = deadline
	change := backend.Change{Guards: t.guards(keys), Writes: append(claimWrites(keys, t.ID, moved), backend.Delete(t.deadlineKey(keys)))}
	if t.HasPermit() {
		guard := backend.Unchanged(keys.Permit.Of(t.Claim.Group, t.Claim.Permit), permitRevision)
		change.Guards = append(change.Guards, guard)
		change.Writes = append(change.Writes, backend.Put(guard.Key, permitOf(t.ID, moved), lease))
	}
	return change
}

func (t *Task) deadlineKey(keys *layout.Keys) string {
	return keys.Deadline.At(layout.NewSlot(t.Claim.Deadline, t.ID))
}

func claimWrites(keys *layout.Keys, id string, claim layout.Claim) []backend.Write {
	writes := []backend.Write{backend.Put(keys.Run.Key(id), claim.Encode(), 0)}
	if claim.Deadline != 0 {
		writes = append(writes, backend.Put(keys.Deadline.At(layout.NewSlot(claim.Deadline, id)), nil, 0))
	}
	return writes
}
