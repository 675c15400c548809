package state

import (
	"bytes"
	"cmp"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue/internal/layout"
	"github.com/delayq/delayq/delayqueue/internal/limit"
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

// MissDeadline ends the attempt whose deadline has passed. It fails, unless only its result was refused.
func MissDeadline(backoff Backoff, jitter float64) Transition {
	return func(t Task, now layout.Time) (layout.Record, error) {
		if !t.Unfinished() || !t.Received() || now < t.Claim.Deadline {
			return layout.Record{}, ErrStale
		}
		result := Result{Outcome: layout.OutcomeFailed, Error: "not acknowledged in time"}
		if t.Claim.ResultTooLong {
			result = Result{Outcome: layout.OutcomeSucceeded}.WithoutOutput(limit.OutputTooLong("result"))
		}
		return End(t.Token, result.BackedOff(t, backoff, jitter))(t, now)
	}
}

// Extension is a change to the claim of a received task.
type Extension struct {
	Deadline layout.Time
	// Checkpoint and ResultTooLong leave the claim's fields alone unless they are set.
	Checkpoint    *layout.Bytes
	ResultTooLong bool
}

// Apply returns a claim with the extension.
func (e Extension) Apply(claim layout.Claim) layout.Claim {
	claim.Deadline, claim.Checkpoint = e.Deadline, cmp.Or(e.Checkpoint, claim.Checkpoint)
	claim.ResultTooLong = claim.ResultTooLong || e.ResultTooLong
	return claim
}

// IsIn reports whether a claim has the extension already.
func (e Extension) IsIn(claim layout.Claim) bool {
	return bytes.Equal(e.Apply(claim).Encode(), claim.Encode())
}

// Extend returns the change that stores an extension. If the task has a permit, that moves to a
// lease which ends at the new deadline. The permit's key must be at permitRevision, which is
// zero to take it again after its lease has ended.
func Extend(keys *layout.Keys, t Task, extension Extension, permitRevision int64, lease backend.Lease) backend.Change {
	moved := extension.Apply(t.Claim)
	change := backend.Change{Guards: t.guards(keys), Writes: claimWrites(keys, t.ID, moved)}
	if moved.Deadline != t.Claim.Deadline {
		change.Writes = append(change.Writes, backend.Delete(t.deadlineKey(keys)))
	}
	if t.HasPermit() {
		guard := backend.Unchanged(keys.Permit.Of(t.Claim.Group, t.Claim.Permit), permitRevision)
		change.Guards = append(change.Guards, guard)
		change.Writes = append(change.Writes, backend.Put(guard.Key, permitOf(t.ID, moved), lease))
	}
	return change
}

func (t *Task) deadlineKey(keys *layout.Keys) string {
	return keys.Deadline.At(layout.NewIndexEntry(t.Claim.Deadline, t.ID))
}

func claimWrites(keys *layout.Keys, id string, claim layout.Claim) []backend.Write {
	writes := []backend.Write{backend.Put(keys.Run.Key(id), claim.Encode(), 0)}
	if claim.Deadline != 0 {
		writes = append(writes, backend.Put(keys.Deadline.At(layout.NewIndexEntry(claim.Deadline, id)), nil, 0))
	}
	return writes
}
