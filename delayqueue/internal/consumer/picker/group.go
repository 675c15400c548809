package picker

import (
	"cmp"
	"slices"

	"github.com/delayq/delayq/delayqueue/internal/group"
	"github.com/delayq/delayq/delayqueue/internal/layout"
)

// groupState is what a picker knows of one group.
type groupState struct {
	name string
	rule group.Rule

	lanes []*lane // highest priority first
	// unread, if it is set, is where the lanes start that may have due tasks which are not known.
	unread layout.Place
	// readAt is when the last read of all its lanes began.
	readAt  layout.Time
	reading bool
	// large says that a read of its lanes was cut short.
	large bool

	// usage starts empty. If that is wrong, a claim is refused, and the truth is read then.
	usage group.Usage
	// pickedPermits are the permits of the picks that have not ended.
	pickedPermits map[int]bool
	reservation   group.Reservation
	// writingRate is the pick whose claim writes the rate key, until that claim is answered.
	writingRate *Pick
	// triedHold is the revision of a hold whose task was not where the hold said.
	triedHold int64

	// waitsForID, in an ordered group, is the ID of the next task while a handler still runs that ID.
	waitsForID string

	// picks counts those that have not ended.
	picks int
	// lastPick is the number of the group's last pick among all picks, or zero.
	lastPick uint64

	source  source
	touched bool
	status  status
}

// lane returns the lane of a priority, and makes it if need be.
func (g *groupState) lane(priority int) *lane {
	i, found := slices.BinarySearchFunc(g.lanes, priority, func(l *lane, priority int) int { return cmp.Compare(priority, l.priority) })
	if !found {
		g.lanes = slices.Insert(g.lanes, i, &lane{priority: priority})
	}
	return g.lanes[i]
}

// isEmpty reports whether the group is known to have no due task.
func (g *groupState) isEmpty() bool {
	return g.unread == "" && !g.reading && !slices.ContainsFunc(g.lanes, func(l *lane) bool { return !l.isEmpty() })
}

// isInUse reports whether the group must stay in the set. The one with no name always does.
func (g *groupState) isInUse() bool {
	return g.name == "" || g.picks > 0 || g.reading || g.waitsForID != ""
}

// known counts the tasks in its lanes.
func (g *groupState) known() (count int) {
	for _, l := range g.lanes {
		count += len(l.tasks)
	}
	return count
}

// nextStart returns when the rate allows a start, and whether the reservation has one.
func (g *groupState) nextStart(now layout.Time) (at layout.Time, reserved bool) {
	if g.rule.Rate <= 0 {
		return 0, false
	}
	if at, ok := g.reservation.NextStart(g.rule, now); ok {
		return at, true
	}
	return g.usage.NextStart(g.rule), false
}

// takeLimits gives a pick what its claim must take from the group's limits.
func (g *groupState) takeLimits(p *Pick, share *Share, now layout.Time) {
	if p.Permit, _ = g.usage.FreePermit(g.rule, share.permitsToSkip(g.rule.Concurrency), g.pickedPermits); p.Permit != 0 {
		if g.pickedPermits == nil {
			g.pickedPermits = make(map[int]bool)
		}
		g.pickedPermits[p.Permit] = true
	}
	if g.rule.Ordered {
		p.HoldRevision = g.usage.Hold.Revision
	}
	if g.rule.Rate <= 0 {
		return
	}
	p.Start = now
	if _, reserved := g.nextStart(now); reserved {
		g.reservation.Use(now)
		return
	}
	p.reservation = g.usage.Reserve(g.rule, now, g.known())
	p.reservation.Use(now)
	p.NewRate, p.RateRevision, g.writingRate = p.reservation.Stored, g.usage.Rate.Revision, p
}
