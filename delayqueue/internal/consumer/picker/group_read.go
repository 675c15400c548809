package picker

import (
	"cmp"
	"slices"

	"github.com/delayq/delayq/delayqueue/internal/layout"
)

// orderedReadSize is small, since an ordered group may be read before each of its tasks.
const orderedReadSize = 32

// readGroup begins the read that a group needs before it can be served.
func (f *finder) readGroup(g *groupState, now layout.Time) *Query {
	limit := f.groups.laneSize() + 1
	if g.rule.Ordered {
		limit = min(limit, orderedReadSize)
	}
	var query *Query
	if i := slices.IndexFunc(g.lanes, (*lane).needsRead); i >= 0 && g.unread == "" {
		query = f.refillLane(g, g.lanes[i], limit, now)
	} else {
		query = f.readAllLanes(g, limit, now)
	}
	f.groupReads++
	g.reading = true
	f.groups.touch(g)
	load := query.load
	query.load = func(page Page) {
		f.groupReads--
		g.reading = false
		f.groups.touch(g)
		load(page)
	}
	return query
}

// refillLane reads the next due tasks of a lane that has run empty.
func (f *finder) refillLane(g *groupState, l *lane, limit int, now layout.Time) *Query {
	dueBy := max(now, l.end.IndexEntry.Time())
	read := &LaneRead{From: l.end.Place(), Until: layout.LaneAfter(g.name, l.priority, dueBy), Limit: limit}
	l.end = nil // before the read, or a task that is stored just after it would be turned away
	return &Query{Lanes: read, Wide: true, load: func(page Page) { f.addToLanes(g, page, dueBy) }}
}

// readAllLanes reads the heads of a group's lanes. Past a long lane it needs another read.
func (f *finder) readAllLanes(g *groupState, limit int, now layout.Time) *Query {
	start := layout.GroupStart(g.name)
	read := &LaneRead{From: cmp.Or(g.unread, start), Until: layout.GroupEnd(g.name), Limit: limit}
	if read.From == start {
		g.readAt = now
	}
	g.unread = ""
	return &Query{Lanes: read, Wide: g.large, load: func(page Page) {
		f.addToLanes(g, page, now)
		if !page.More || g.unread != "" {
			return
		}
		g.unread, g.large = page.Rest, true
		if len(page.Entries) > 0 {
			g.unread = max(page.Rest, layout.LaneEnd(g.name, page.Entries[len(page.Entries)-1].Priority))
		}
	}}
}

// addToLanes adds those of a page's tasks that are due. If the page is cut short, its last lane ends at its last task.
func (f *finder) addToLanes(g *groupState, page Page, dueBy layout.Time) {
	for i, entry := range page.Entries {
		switch {
		case entry.IndexEntry.Time() > dueBy:
		case page.More && i == len(page.Entries)-1:
			f.groups.changeLane(g, entry.Priority, func(l *lane) { l.cut(entry) })
		default:
			f.groups.add(g, entry)
		}
	}
}
