package history

import (
	"cmp"
	"slices"
	"time"
)

// checkOrder requires an ordered group to go on with the task that it waits for, or else with its earliest.
func (r *replay) checkOrder(g *group, a *attempt) {
	if !g.rule.Ordered {
		return
	}
	id, overtaken := a.claim.ID, r.overtaken(g, a)
	switch {
	case g.held != "" && g.held != id:
		r.broken(WaitsForHeld, g.name, "revision %d claimed %s while it waited for %s", a.token, id, g.held)
	case overtaken != nil && g.held == id:
		r.Groups.HeldBack++
	case overtaken != nil:
		r.broken(InDueOrder, g.name, "revision %d claimed %s ahead of %s, which revision %d had stored in time", a.token, id, overtaken.ID, overtaken.Revision)
	}
	g.held = id
}

// overtaken returns the record of the earliest waiting task that should have gone before an attempt's,
// or nil. A task counts only if it was stored before the claimed one was due by its consumer's clock.
func (r *replay) overtaken(g *group, a *attempt) *Change {
	if a.started == nil { // then nothing tells how far that clock was out
		return nil
	}
	claimed := g.waiting[a.claim.ID]
	due, first := time.Unix(0, claimed.Value.Due).Add(-a.started.Attempt.Skew), claimed
	for _, other := range g.waiting {
		order := cmp.Or(cmp.Compare(other.Value.Due, first.Value.Due), cmp.Compare(other.Value.Stamp, first.Value.Stamp))
		if order < 0 && r.waitsSince(other, a).Before(due) {
			first = other
		}
	}
	if first == claimed {
		return nil
	}
	return first
}

// waitsSince returns when a record was stored. If a restore has put its task back in line, and an
// attempt's consumer ran through that restore, it returns the time of the restore.
func (r *replay) waitsSince(record *Change, a *attempt) time.Time {
	since := r.logged[record]
	for _, restore := range r.restores {
		putBack := slices.ContainsFunc(r.tasks[record.ID].steps, func(s step) bool {
			return restores{restore}.undid(s.revision(), a.token) && cmp.Or(s.find("task", false), s.find("run", false)) != nil
		})
		if putBack && r.members.has(a.claim.Value.By, restore.Resumed) && r.restoredAt[restore].After(since) {
			since = r.restoredAt[restore]
		}
	}
	return since
}

// checkHold requires a group's hold to name the task that it waits for, and to be absent if there is none.
func (r *replay) checkHold(g *group, revision int64) {
	if g.hold == g.held || g.oldHold != "" {
		return
	}
	promise := NothingLeftOver
	if g.hold == "" {
		promise = WaitsForHeld
	}
	r.broken(promise, g.name, "after revision %d its hold is for %q, and it should wait for %q", revision, g.hold, g.held)
	g.hold = g.held // so that it is reported once
}
