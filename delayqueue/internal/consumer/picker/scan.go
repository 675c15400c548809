package picker

import (
	"slices"
	"time"

	"github.com/delayq/delayq/delayqueue/internal/layout"
)

const (
	// keysPerRead is about how many keys cost as much as one more read. A scan reads that many for
	// each group, and skips the rest of a larger one.
	keysPerRead = 256
	// firstScanKeys is how much a scan may read before any task is chosen. That is enough for most
	// queues, whose first tasks then come in the exact order.
	firstScanKeys = 32 << 10
	// leastScanRoom is how many groups must fit in the set for a read to be worth it.
	leastScanRoom = groupsPerSource / 4
	// scanRest is the time from the start of one scan to that of the next.
	scanRest = 250 * time.Millisecond
)

// scan is one pass through the lanes. It waits whenever the set of groups is full.
type scan struct {
	next    layout.Place
	reading bool
	// limit is the most keys for the next read. The last one had keysPerGroup for each group with due tasks.
	limit, keysPerGroup int
	// began is zero if changes may have been missed since.
	began layout.Time
	// head is how many more keys it may read before a task is chosen.
	head int
	// forBacklog says that it is needed only while the upcoming tasks are behind.
	forBacklog bool
}

// goesFirst reports whether all else waits for the scan's read. The scan may be nil.
func (s *scan) goesFirst() bool { return s != nil && s.reading && s.head > 0 }

// afterReset returns what is left of a scan. One that lets groups take turns keeps its place, or
// those at the end of the lanes would never get theirs.
func (s *scan) afterReset() *scan {
	if s == nil || s.forBacklog {
		return nil
	}
	return &scan{next: s.next, limit: keysPerRead}
}

// readScan returns the scan's next read, if one is to be made.
func (f *finder) readScan(now layout.Time) *Query {
	groups := f.groups
	if s := f.scan; s != nil && groups.missing {
		s.forBacklog = false
	} else if s != nil && s.forBacklog && !s.reading && !f.behind {
		f.scan = nil
	}
	if f.scan == nil && (f.behind || max(groups.scanAt, f.restUntil) <= now) {
		f.scan = &scan{limit: keysPerRead, began: now, forBacklog: !groups.missing}
		if f.behind {
			f.scan.head = firstScanKeys
		}
		groups.missing, groups.scanAt, f.restUntil = false, never, now.Add(scanRest)
	}
	s := f.scan
	if s == nil || s.reading {
		return nil
	}
	room := groups.makeRoom(fromScan, leastScanRoom, now)
	if room < leastScanRoom {
		if s.head = 0; f.behind { // the rest of the backlog would not fit either, so it is left to the next scan
			groups.leaveOut(0)
			f.skipUpcoming(now)
		}
		return nil
	}
	s.reading = true
	limit := min(s.limit, max(room*s.keysPerGroup, keysPerRead))
	return &Query{Lanes: &LaneRead{From: s.next, Until: layout.EndOfLanes, Limit: limit}, Wide: true, load: func(page Page) {
		s.reading, s.head = false, s.head-max(len(page.Entries), keysPerRead)
		if f.loadScan(s, page, now) {
			f.endScan(s)
		}
	}}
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
		if isCut || slices.ContainsFunc(rest[:length], func(e layout.Entry) bool { return e.Slot.Time() <= now }) {
			if kept++; !f.addScanned(rest[:length], isCut, now) {
				s.next = layout.GroupStart(name)
				return false
			}
		}
		rest, s.next = rest[length:], max(s.next, layout.GroupEnd(name))
	}
	s.limit = min(max(seen, 1)*keysPerRead, windowSize)
	s.keysPerGroup = len(page.Entries) / max(kept, 1)
	return !page.More
}

// addScanned adds the entries of one group, which has more if it is cut. It reports false if the set is full.
func (f *finder) addScanned(entries []layout.Entry, isCut bool, now layout.Time) bool {
	g := f.groups.admit(entries[0].Group, fromScan, now)
	if g == nil {
		return false
	}
	for _, entry := range entries {
		if entry.Slot.Time() <= now {
			f.groups.add(g, entry)
		}
	}
	if isCut {
		g.unread, g.large = layout.GroupStart(g.name), true
	} else if !g.reading {
		g.unread, g.readAt = "", now
	}
	f.groups.touch(g)
	return true
}

func (f *finder) endScan(s *scan) {
	if f.scan = nil; s.began == 0 {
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
