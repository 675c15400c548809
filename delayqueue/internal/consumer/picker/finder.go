package picker

import "github.com/delayq/delayq/delayqueue/internal/layout"

// maxGroupReads is how many groups are read at once.
const maxGroupReads = 16

// finder fills the [groupSet] with rules and due tasks.
//
// Usually it follows Due in order of time, and sees each task as it becomes due. That takes too long behind
// a backlog, and is of no use for the groups that the set had no room for. Then it also scans the lanes
// from group to group (scan.go).
type finder struct {
	groups *groupSet

	rulesKnown, readingRules bool

	// upcoming has the tasks with lanes that become due next.
	upcoming *window
	// upcomingRead is the read that is under way for it, or nil.
	upcomingRead *Read
	// behind says that more tasks are due than it has read.
	behind bool
	// scannedUntil is the time before which the tasks are left to the scans.
	scannedUntil layout.IndexEntry

	scan *scan
	// restUntil is when the next scan may begin, unless upcoming is behind.
	restUntil  layout.Time
	groupReads int
}

// newFinder starts with a scan if there is known to be a backlog.
func newFinder(groups *groupSet, backlog bool) *finder {
	f := &finder{groups: groups, upcoming: newWindow(nil), behind: backlog}
	f.upcoming.forLanes, f.upcoming.forwardOnly = true, true
	return f
}

// reset forgets the reads that are under way too.
func (f *finder) reset(backlog bool) {
	f.upcoming.reset()
	*f = finder{groups: f.groups, upcoming: f.upcoming, behind: backlog, scan: f.scan.afterReset()}
}

func (f *finder) queries(now layout.Time) (queries []*Query) {
	for _, entry := range f.groups.released {
		f.addDue(entry, now)
	}
	f.groups.released = nil
	if !f.rulesKnown && !f.readingRules {
		queries = append(queries, f.readRules())
	}
	if query := f.readScan(now); query != nil {
		queries = append(queries, query)
	}
	if f.scan.blocksPicks() {
		return queries
	}
	for f.upcoming.dueTime() <= now {
		f.addDue(f.upcoming.takeFirst(), now)
	}
	if f.upcomingRead == nil && f.upcoming.readTime() <= now {
		queries = append(queries, f.readUpcoming(now))
	}
	if f.readingRules {
		return queries
	}
	f.groups.rank(now)
	f.groups.toRead.Ascend(func(g *groupState) bool {
		if f.mayBeginRead(g) {
			queries = append(queries, f.readGroup(g, now))
		}
		return f.groupReads < maxGroupReads
	})
	return queries
}

func (f *finder) mayBeginRead(g *groupState) bool { return !g.reading && f.groupReads < maxGroupReads }

// mustRead reports whether the groups cannot be ranked until a read is answered.
func (f *finder) mustRead(now layout.Time) bool {
	return f.readingRules || f.scan.blocksPicks() || f.upcomingRead != nil && !f.behind && f.upcomingRead.From.Time() <= now
}

func (f *finder) mayFind() bool { return f.scan != nil && f.scan.reading || f.behind }

func (f *finder) wakeTime() layout.Time {
	at := f.upcoming.dueTime()
	if f.upcomingRead == nil {
		at = min(at, f.upcoming.readTime())
	}
	if f.scan == nil {
		at = min(at, max(f.groups.scanAt, f.restUntil))
	}
	return at
}

func (f *finder) readRules() *Query {
	f.rulesKnown, f.readingRules = true, true
	return &Query{Rules: true, load: func(page Page) {
		f.readingRules = false
		f.groups.setRules(page.Rules)
	}}
}

// add tells of a task that was stored. It reports whether that is due, or the next to be.
func (f *finder) add(entry layout.Entry, now layout.Time) (sooner bool) {
	if !entry.HasLane() || entry.IndexEntry.ID() == "" || entry.IndexEntry.Time() > now {
		return f.upcoming.add(entry)
	}
	f.upcoming.remove(entry.IndexEntry)
	f.addDue(entry, now)
	return true
}

func (f *finder) addDue(entry layout.Entry, now layout.Time) {
	g := f.groups.admitFor(entry, now)
	if g == nil {
		return
	}
	if g.isEmpty() && g.picks == 0 && (f.behind || f.scan != nil || f.groups.missing) { // it may have older tasks
		g.unread = layout.GroupStart(g.name)
	}
	f.groups.add(g, entry)
}

func (f *finder) readUpcoming(now layout.Time) *Query {
	f.upcomingRead = f.upcoming.beginRead(now)
	return dueQuery(f.upcomingRead, f.behind, func(page Page) {
		f.upcomingRead = nil
		f.upcoming.load(page.Entries, page.More)
		f.behind = f.upcoming.end > f.scannedUntil && f.upcoming.end.Time() <= now
		f.upcoming.end = max(f.upcoming.end, f.scannedUntil)
	})
}
