package picker

import (
	"github.com/delayq/delayq/delayqueue/internal/group"
	"github.com/delayq/delayq/delayqueue/internal/layout"
)

// Pick is a task that was handed out. It keeps its ID and its part of its group's limits until
// [Tasks.Finish] or [Tasks.PutBack] is called.
type Pick struct {
	group.Candidate
	// Expired says that it is too late to start the task, which is to be ended without a claim.
	Expired bool

	// group is nil if no lanes were in use.
	group  *groupState
	resets int
	// number is its place among all picks, and previousPick that of its group's pick before it.
	number, previousPick uint64
	// reservation is the one that the claim stores, if it does.
	reservation group.Reservation
	// claim is the revision of the claim, once there is one.
	claim int64
	// delivered says that the attempt goes on after Finish.
	delivered bool
}

// The methods here tell what became of a pick. Each reports whether Next may now answer sooner.

// Claimed says that a pick was claimed at a revision. If it was delivered, its attempt goes on
// until [Tasks.Stopped] is called, and keeps its permit.
func (t *Tasks) Claimed(p *Pick, revision int64, delivered bool) (sooner bool) {
	p.claim, p.delivered = revision, delivered
	if p.Group == "" {
		return false
	}
	if p.NewRate.Next != 0 {
		p.group.reservation, p.group.writingRate = p.reservation, nil
	}
	if p.resets == t.resets {
		p.group.usage.Merge(p.usageAfterClaim())
	}
	t.groups.touch(p.group)
	return p.NewRate.Next != 0
}

// usageAfterClaim returns what the claim has written, which the watch may not have told yet.
func (p *Pick) usageAfterClaim() (u group.Usage) {
	if p.Permit != 0 {
		u.Permits = map[int]group.Known[layout.Permit]{p.Permit: {Revision: p.claim, AsOf: p.claim}}
	}
	if p.Rule.Ordered {
		u.Hold = group.Known[layout.Hold]{Value: layout.Hold{ID: p.IndexEntry.ID()}, Revision: p.claim, AsOf: p.claim}
	}
	if p.NewRate.Next != 0 {
		u.Rate = group.Known[layout.Rate]{Value: p.NewRate, Revision: p.claim, AsOf: p.claim}
	}
	return u
}

// Stopped says that the attempt on an ID is no longer at work.
func (t *Tasks) Stopped(id string) {
	if t.UsesLanes() {
		t.groups.stop(id)
	}
}

// Checked gives what the store says of a pick that was not claimed, and ends the pick. If its task still
// waits, it is handed out again once its group's limits allow a start.
func (t *Tasks) Checked(p *Pick, found group.CheckResult) (sooner bool) {
	if g := p.group; p.Group != "" && p.resets == t.resets {
		g.usage.Merge(found.Usage)
		t.finder.rulesKnown = t.finder.rulesKnown && found.RulesRevision == t.groups.rules.Revision
		if !found.StillDue && p.Rule.Ordered {
			g.triedHold, g.readAt = p.HoldRevision, 0
		}
	}
	if found.StillDue {
		return t.PutBack(p)
	}
	return t.Finish(p, false)
}

// PutBack ends a pick that was not claimed, and has its task handed out again.
func (t *Tasks) PutBack(p *Pick) (sooner bool) {
	t.Finish(p, false)
	if p.HasLane() {
		t.groups.add(p.group, p.Entry)
	} else {
		t.plain.Add(p.Entry)
	}
	return true
}

// Finish ends a pick. Done says that its task is stored as done.
func (t *Tasks) Finish(p *Pick, done bool) (sooner bool) {
	sooner = t.plain.Finish(p.IndexEntry)
	if !t.UsesLanes() {
		return sooner
	}
	t.groups.finish(p)
	if p.claim != 0 && !p.delivered && p.Group != "" {
		p.group.noteResult(p, done)
	}
	return true
}

// noteResult frees what a result has given back, without waiting for the watch. Otherwise the free
// handler would go to a task of lower rank. A wrong guess only costs a refused claim.
func (g *groupState) noteResult(p *Pick, done bool) {
	if permit, ok := g.usage.Permits[p.Permit]; ok && permit.Revision == p.claim {
		g.usage.Permits[p.Permit] = group.Known[layout.Permit]{AsOf: permit.AsOf}
	}
	if done && g.usage.Hold.Revision == p.claim {
		g.usage.Hold = group.Known[layout.Hold]{AsOf: g.usage.Hold.AsOf}
	}
}
