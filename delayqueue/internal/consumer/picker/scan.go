package picker

import (
	"slices"
	"time"

	"github.com/delayq/delayq/delayqueue/internal/layout"
)

const (
	// keysPerRead is about how many keys cost as much as one more read. A scan reads that many for
	// each group, and skips the rest of a larger one.
	keysPerRead = 200
	// firstScanKeys is how much a scan may read before any task is chosen. That is enough for most
	// queues, whose first tasks then come in the exact order.
	firstScanKeys = 32 << 10
	// firstScanTime is for how long it may begin such reads, in case the store is slow. After that, tasks
	// are chosen among the groups found so far.
	firstScanTime = time.Second
	// minScanGroups is how many groups must fit in the set for a read to be worth it.
	minScanGroups = groupsPerSource / 4
	// From the start of one scan to that of the next there is at least scanRest, and restPerKey for
	// each key that it has read. So a queue of very many blocked groups costs the store little.
	scanRest, restPerKey = 250 * time.Millisecond, 100 * time.Microsecond
	// maxStarvedWait is how long a scan waits for groups of a low priority to be served.
	maxStarvedWait = time.Second
)

// scan is one pass through the lanes. It waits whenever the set of groups is full.
type scan struct {
	next    layout.Place
	reading bool
	// limit is the most keys for the next read. The last one had keysPerGroup for each group with due tasks.
	limit, keysPerGroup int
	// usageChanged has the groups whose usage has changed since the last read began.
	usageChanged map[string]bool

	began, movedAt layout.Time
	keysRead       int
	// keysBeforePicks is how many more keys it may read before a task is chosen.
	keysBeforePicks int
	// forBacklog says that it is needed only while the upcoming tasks are behind.
	forBacklog bool
	// interrupted says that changes may have been missed since it began.
	interrupted bool
}

// noteUsageChanged keeps a read that is under way from giving a group a usage that is out of date. The scan may be nil.
func (s *scan) noteUsageChanged(name string) {
	if s != nil && s.reading {
		s.usageChanged[name] = true
	}
}

// blocksPicks reports whether all else waits for the scan's read. The scan may be nil.
func (s *scan) blocksPicks() bool { return s != nil && s.reading && s.keysBeforePicks > 0 }

// afterReset returns what is left of a scan. One that lets groups take turns keeps its place, or
// those at the end of the lanes would never get theirs.
func (s *scan) afterReset() *scan {
	if s == nil || s.forBacklog {
		return nil
	}
	return &scan{next: s.next, limit: keysPerRead, began: s.began, movedAt: s.movedAt, interrupted: true}
}

// readScan returns the scan's next read, if one is to be made.
func (f *finder) readScan(now layout.Time) *Query {
	f.beginOrDropScan(now)
	s := f.scan
	if s == nil || s.reading {
		return nil
	}
	if now.Sub(s.began) >= firstScanTime {
		s.keysBeforePicks = 0
	}
	room := f.roomForScan(now)
	if room < minScanGroups {
		s.keysBeforePicks = 0
		if f.behind { // the rest of the backlog would not fit either, so it is left to the next scan
			f.groups.leaveOut(0)
			f.skipUpcoming(now)
		}
		return nil
	}
	s.reading, s.movedAt, s.usageChanged = true, now, make(map[string]bool)
	read := &LaneRead{From: s.next, Until: layout.EndOfLanes, Limit: min(s.limit, max(room*s.keysPerGroup, keysPerRead)), WithUsage: true}
	return &Query{Lanes: read, Wide: true, load: func(page Page) {
		s.reading, s.keysBeforePicks = false, s.keysBeforePicks-max(len(page.Entries), keysPerRead)
		s.keysRead += len(page.Entries) + len(page.Usage)
		if f.loadScan(s, page, now) {
			f.endScan(s)
		}
	}}
}

func (f *finder) beginOrDropScan(now layout.Time) {
	groups := f.groups
	switch s := f.scan; {
	case s == nil:
	case groups.missing:
		s.forBacklog = false
	case s.forBacklog && !s.reading && !f.behind:
		f.scan = nil
	}
	if f.scan == nil && (f.behind || max(groups.scanAt, f.restUntil) <= now) {
		f.scan = &scan{limit: keysPerRead, began: now, movedAt: now, forBacklog: !groups.missing}
		if f.behind {
			f.scan.keysBeforePicks = firstScanKeys
		}
		groups.missing, groups.scanAt = false, never
	}
}

// roomForScan returns how many groups the scan may add.
func (f *finder) roomForScan(now layout.Time) int {
	room := f.groups.makeRoom(fromScan, minScanGroups, now)
	if room >= minScanGroups || now.Sub(f.scan.movedAt) < maxStarvedWait {
		return room
	}
	f.scan.movedAt = now
	f.groups.evictStarved(now)
	return f.groups.free(fromScan)
}

// loadScan gives the set the groups of a page, as far as they fit. It reports whether that ends the scan.
func (f *finder) loadScan(s *scan, page Page, now layout.Time) (ended bool) {
	s.next = page.Rest
	seen, kept := 0, 0
	for rest := page.Entries; len(rest) > 0; seen++ {
		name := rest[0].Group
		length := slices.IndexFunc(rest, func(e layout.Entry) bool { return e.Group != name })
		isCut := length < 0 && page.More
		if length < 0 {
			length = len(rest)
		}
		if isCut || slices.ContainsFunc(rest[:length], func(e layout.Entry) bool { return e.IndexEntry.Time() <= now }) {
			g := f.groups.admit(name, fromScan, now)
			if g == nil {
				s.next = layout.GroupStart(name)
				return false
			}
			if !s.usageChanged[name] {
				g.usage.Merge(page.Usage[name])
			}
			f.addScanned(g, rest[:length], isCut, now)
			kept++
		}
		rest, s.next = rest[length:], max(s.next, layout.GroupEnd(name))
	}
	s.limit = min(max(seen, 1)*keysPerRead, backlogPage)
	s.keysPerGroup = len(page.Entries) / max(kept, 1)
	return !page.More
}

// addScanned adds the entries of one group, which has more if it is cut.
func (f *finder) addScanned(g *groupState, entries []layout.Entry, isCut bool, now layout.Time) {
	for _, entry := range entries {
		if entry.IndexEntry.Time() <= now {
			f.groups.add(g, entry)
		}
	}
	if isCut {
		g.unread, g.large = layout.GroupStart(g.name), true
	} else if !g.reading {
		g.unread, g.readAt = "", now
	}
	f.groups.touch(g)
}

func (f *finder) endScan(s *scan) {
	f.scan, f.restUntil = nil, s.began.Add(max(scanRest, time.Duration(s.keysRead)*restPerKey))
	if s.interrupted {
		f.groups.leaveOut(0)
	} else {
		f.skipUpcoming(s.began)
	}
}

// skipUpcoming leaves all that is due by a time to the scans.
func (f *finder) skipUpcoming(dueBy layout.Time) {
	f.scannedUntil, f.behind = max(f.scannedUntil, layout.Edge(dueBy+1)), false
	f.upcoming.end = max(f.upcoming.end, f.scannedUntil)
}
