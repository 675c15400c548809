package state

import (
	"cmp"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue/internal/group"
	"github.com/delayq/delayq/delayqueue/internal/layout"
)

// A group's limits are taken in the claim's own change, so there is no counter that could drift.
//
// A permit belongs to an attempt. It outlasts a replace or an abort, since the handler may still
// be at work, and it is on a lease, so that it cannot outlast its owner.
//
// A hold belongs to a task, from its first start until it is finished or replaced. The task's claim
// or record says so, and therefore the guards on those also cover the writes to the hold.

// Leases are for the keys that a claim puts besides its own.
type Leases struct{ Permit, Rate backend.Lease }

// takeLimits adds to a claim's change what its candidate takes from the group.
func takeLimits(change *backend.Change, keys *layout.Keys, candidate group.Candidate, claim layout.Claim, leases Leases) {
	take := func(key string, revision int64, value []byte, lease backend.Lease) {
		change.Guards = append(change.Guards, backend.Unchanged(key, revision))
		change.Writes = append(change.Writes, backend.Put(key, value, lease))
	}
	// Not after a rule has changed, a closer one was added, or a group was paused.
	change.Guards = append(change.Guards, backend.Unchanged(keys.Rules, candidate.RulesRevision))
	if candidate.Permit != 0 {
		take(keys.Permit.Of(candidate.Group, candidate.Permit), 0, permitOf(candidate.IndexEntry.ID(), claim), leases.Permit)
	}
	if candidate.Rule.Ordered {
		take(keys.Hold.Of(candidate.Group), candidate.HoldRevision, layout.Hold{ID: candidate.IndexEntry.ID()}.Encode(), 0)
	}
	if candidate.NewRate.Next != 0 {
		take(keys.Rate.Of(candidate.Group), candidate.RateRevision, candidate.NewRate.Encode(), leases.Rate)
	}
}

func permitOf(id string, claim layout.Claim) []byte {
	return layout.Permit{ID: id, Consumer: claim.Consumer, Writer: claim.Writer}.Encode()
}

// HasPermit reports whether the running attempt was given a permit. Its lease may have ended since.
func (t *Task) HasPermit() bool { return t.Claim.Permit != 0 }

// PermitGuard holds while the attempt's permit is its own, and has not gone to another.
func (t *Task) PermitGuard(keys *layout.Keys) backend.Guard {
	return backend.Unchanged(keys.Permit.Of(t.Claim.Group, t.Claim.Permit), t.PermitRevision())
}

// PermitRevision is when the running attempt's permit, if it has one, was last put.
func (t *Task) PermitRevision() int64 {
	if t.Received() {
		return t.ClaimRevision // each extension moves it to another lease
	}
	return t.Token
}

// ReturnsPermit reports whether the write of the next record also returns the attempt's permit.
func (t *Task) ReturnsPermit(next *layout.Record) bool {
	if !t.HasPermit() || len(next.History) == 0 { // a replace leaves no history
		return false
	}
	outcome := next.History[len(next.History)-1].Outcome
	return outcome != layout.OutcomeAborted && outcome != layout.OutcomeLost // a lost attempt's permit ended with the lease
}

// ReturnPermit returns the change that gives back the permit that a guard is on.
func ReturnPermit(guard backend.Guard) backend.Change {
	return backend.Change{Guards: []backend.Guard{guard}, Writes: []backend.Write{backend.Delete(guard.Key)}}
}

// HeldGroup returns the ordered group that waits for the task, or nothing.
func (t *Task) HeldGroup() string {
	if !t.Held && !t.Claim.Held {
		return ""
	}
	return cmp.Or(t.Claim.Group, t.Group)
}

// DropHold returns the change that removes a hold, which the task as it was read does not have.
func DropHold(keys *layout.Keys, t Task, hold backend.Entry) backend.Change {
	return backend.Change{
		Guards: append(t.guards(keys), backend.Unchanged(hold.Key, hold.Modified)),
		Writes: []backend.Write{backend.Delete(hold.Key)},
	}
}
