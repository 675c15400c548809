package group

import (
	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue/internal/layout"
)

// Known is what a key held at some revision.
type Known[T layout.Permit | layout.Hold | layout.Rate] struct {
	Value T
	// Revision is when the key was put, or zero if it was absent.
	Revision int64
	// AsOf is the revision at which this was true.
	AsOf int64
}

// Exists reports whether the key was present.
func (k Known[T]) Exists() bool { return k.Revision != 0 }

// orNewer returns the later of two readings. They arrive in any order, from reads and from a watch.
func (k Known[T]) orNewer(other Known[T]) Known[T] {
	if other.AsOf > k.AsOf {
		return other
	}
	return k
}

func known[T layout.Permit | layout.Hold | layout.Rate](stored backend.Entry, asOf int64) Known[T] {
	if !stored.Exists() {
		return Known[T]{AsOf: asOf}
	}
	return Known[T]{Value: layout.DecodeUsage[T](stored.Value), Revision: stored.Modified, AsOf: asOf}
}

// Usage is how much of one group's limits is in use. The zero value has nothing in use.
type Usage struct {
	Permits map[int]Known[layout.Permit]
	// PermitsAsOf, if set, is a revision at which the group had no other permits.
	PermitsAsOf int64
	Hold        Known[layout.Hold]
	Rate        Known[layout.Rate]
}

// UsageOf reads a permit, hold or rate as of a revision. The name of its group is empty for any other key.
func UsageOf(keys *layout.Keys, stored backend.Entry, asOf int64) (name string, u Usage) {
	if name, number, ok := keys.Permit.Permit(stored.Key); ok {
		return name, Usage{Permits: map[int]Known[layout.Permit]{number: known[layout.Permit](stored, asOf)}}
	}
	if name, ok := keys.Hold.Group(stored.Key); ok {
		return name, Usage{Hold: known[layout.Hold](stored, asOf)}
	}
	if name, ok := keys.Rate.Group(stored.Key); ok {
		return name, Usage{Rate: known[layout.Rate](stored, asOf)}
	}
	return "", Usage{}
}

// Merge adds whatever is newer in another reading.
func (u *Usage) Merge(other Usage) {
	u.Hold, u.Rate = u.Hold.orNewer(other.Hold), u.Rate.orNewer(other.Rate)
	if u.Permits == nil && len(other.Permits) > 0 {
		u.Permits = make(map[int]Known[layout.Permit])
	}
	for number, permit := range other.Permits {
		u.Permits[number] = u.Permits[number].orNewer(permit)
	}
	if other.PermitsAsOf != 0 {
		for number, permit := range u.Permits {
			u.Permits[number] = permit.orNewer(Known[layout.Permit]{AsOf: other.PermitsAsOf})
		}
	}
}

// Limit names what holds a group's tasks back.
type Limit int

// The limits, in the order in which they are reported.
const (
	NoLimit Limit = iota
	Paused
	Order
	Concurrency
	Rate
)

// Blocks returns the limit that keeps a due task from starting. It does not know of the tasks
// before it in an ordered group, unless one of them has the hold.
func (u Usage) Blocks(rule Rule, id string, now layout.Time) Limit {
	_, hasPermit := u.FreePermit(rule, 0, nil)
	switch {
	case rule.PausedBy != "":
		return Paused
	case rule.Ordered && u.Hold.Exists() && u.Hold.Value.ID != id:
		return Order
	case !hasPermit:
		return Concurrency
	case u.NextStart(rule) > now:
		return Rate
	default:
		return NoLimit
	}
}

// FreePermit returns the number of a permit that is neither stored nor reserved, or zero if the
// rule needs none. It reports false if all are taken. The search begins after the number skip.
func (u Usage) FreePermit(rule Rule, skip int, reserved map[int]bool) (number int, ok bool) {
	for i := range rule.Concurrency {
		if number = (skip+i)%rule.Concurrency + 1; !u.Permits[number].Exists() && !reserved[number] {
			return number, true
		}
	}
	return 0, rule.Concurrency <= 0
}

// HeldEntry returns the entry of the task that has the hold, if that task is waiting.
func (u Usage) HeldEntry(name string) (layout.Entry, bool) {
	h := u.Hold.Value
	return layout.Entry{
		IndexEntry: layout.NewIndexEntry(h.Due, h.ID), Revision: u.Hold.Revision, Group: name, Priority: h.Priority, Stamp: h.Stamp,
	}, h.Due != 0
}

// IsTaking reports whether the reading of one changed key shows that a claim has taken a permit or
// a part of the rate. Such a change cannot let a task start.
func (u Usage) IsTaking() bool {
	return u.Rate.AsOf != 0 || u.PermitsInUse() > 0
}

// PermitsInUse counts the permits that are known to be stored.
func (u Usage) PermitsInUse() (count int) {
	for _, permit := range u.Permits {
		if permit.Exists() {
			count++
		}
	}
	return count
}
