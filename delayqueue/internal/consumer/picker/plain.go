package picker

import (
	"cmp"
	"slices"

	"github.com/delayq/delayq/delayqueue/internal/layout"
)

// plainTasks has the waiting tasks with neither group nor priority. They are only in Due, so to find them
// it must skip the entries of the others.
type plainTasks struct {
	*Picker
	reading bool
	// passedOver counts the entries with a lane in the reads that were cut short.
	passedOver int

	// sawLane says that the queue has a task with a lane.
	sawLane bool
	// Behind a plain backlog, no read of Due would show that. So one read of Lane is made.
	wasCut, checkedLanes, checkingLanes bool

	// With a backlog in the lanes, a reset keeps what is known, and a recheck reads it all again.
	recheckWanted, rechecking bool
	// recheckFrom is where the recheck goes on, or empty if none has begun.
	recheckFrom layout.IndexEntry
	// recheckPassedOver replaces passedOver when the recheck ends.
	recheckPassedOver int
}

// hasLaneBacklog reports whether there is a backlog of tasks with lanes. Nothing must wait while that is read again.
func (p *plainTasks) hasLaneBacklog() bool { return p.passedOver >= windowSize/2 }

func (p *plainTasks) mustRead() bool { return p.checkingLanes || p.reading && !p.hasLaneBacklog() }

func (p *plainTasks) reset() {
	p.wasCut, p.checkedLanes = false, false
	p.recheckWanted = p.hasLaneBacklog()
	if !p.hasLaneBacklog() {
		p.Reset()
	}
}

// setShare makes new windows. With a backlog in the lanes, they start where the old ones had got to.
func (p *plainTasks) setShare(share Share) {
	var starts []layout.IndexEntry
	for _, w := range p.windows {
		starts = append(starts, cmp.Or(w.first().IndexEntry, w.end))
	}
	p.SetShare(share)
	if len(starts) == 0 || p.reading {
		p.passedOver = 0
	}
	if p.hasLaneBacklog() {
		for _, w := range p.windows {
			w.end = slices.Min(starts)
		}
	}
}

func (p *plainTasks) queries(now layout.Time) (queries []*Query) {
	if w := p.toRead(now); w != nil && !p.reading {
		queries = append(queries, p.readWindow(w, now))
	}
	if p.wasCut && !p.sawLane && !p.checkedLanes {
		queries = append(queries, p.checkLanes())
	}
	if !p.rechecking && (p.recheckWanted || p.recheckFrom != "") {
		queries = append(queries, p.recheck(now))
	}
	return queries
}

func (p *plainTasks) readWindow(w *window, now layout.Time) *Query {
	p.reading, w.forwardOnly = true, p.hasLaneBacklog()
	return dueQuery(w.beginRead(now), p.hasLaneBacklog(), func(page Page) {
		p.reading, p.wasCut = false, page.More
		p.passedOver += p.countLanes(page)
		w.load(page.Entries, page.More)
	})
}

// countLanes returns how many entries with a lane a page has, if it was cut short.
func (p *plainTasks) countLanes(page Page) (count int) {
	for _, entry := range page.Entries {
		p.sawLane = p.sawLane || entry.HasLane()
		if entry.HasLane() && page.More {
			count++
		}
	}
	return count
}

func (p *plainTasks) checkLanes() *Query {
	p.checkedLanes, p.checkingLanes = true, true
	return &Query{Lanes: &LaneRead{Until: layout.EndOfLanes, Limit: 1}, Wide: true, load: func(page Page) {
		p.checkingLanes, p.sawLane = false, p.sawLane || len(page.Entries) > 0 || page.More
	}}
}

func (p *plainTasks) recheck(now layout.Time) *Query {
	if p.recheckFrom == "" {
		p.recheckWanted, p.recheckPassedOver = false, 0
	}
	p.rechecking = true
	read := &Read{From: p.recheckFrom, Until: layout.Edge(now.Add(idleReadAhead))}
	query := dueQuery(read, true, func(page Page) {
		p.rechecking = false
		p.recheckPassedOver += p.countLanes(page)
		if page.More {
			p.recheckFrom = page.Entries[len(page.Entries)-1].IndexEntry.Next()
		} else {
			p.recheckFrom, p.passedOver = "", p.recheckPassedOver
		}
		for _, entry := range page.Entries {
			p.Add(entry)
		}
	})
	query.Background = true
	return query
}

// first returns the entry that goes next, if one is due and no unread one can be before it.
func (p *plainTasks) first(now layout.Time) (layout.Entry, bool) {
	for !p.reading && p.toRead(now) == nil {
		w := p.mostUrgent(now)
		if w == nil {
			break
		}
		if entry := w.first(); !p.isTaken(entry.IndexEntry.ID()) {
			return entry, true
		}
		p.take(w.takeFirst()) // which makes it wait for its ID
	}
	return layout.Entry{}, false
}

// takeFirst hands out the entry that first has returned.
func (p *plainTasks) takeFirst(now layout.Time) { p.take(p.mostUrgent(now).takeFirst()) }

func (p *plainTasks) isTaken(id string) bool {
	_, taken := p.taken[id]
	return taken
}

func (p *plainTasks) wakeTime() layout.Time {
	if p.reading {
		return never
	}
	return p.Picker.wakeTime()
}
