package picker

import (
	"cmp"

	"github.com/delayq/delayq/delayqueue/internal/group"
	"github.com/delayq/delayq/delayqueue/internal/layout"
)

// When more groups have due tasks than fit in the set, they take turns. A group that is blocked,
// or has been served, makes way for others. It comes back with a later scan of the lanes, or as
// soon as one of its permits or its hold is given back.

// source says how a group has come into the set. Each source has a quota of its own, so that
// neither the old work nor the new can keep the other out.
type source int

const (
	fromScan source = iota
	fromNewTask
	// fromUrgentTask has a higher priority than some group that is ready.
	fromUrgentTask
	sources
)

const (
	groupsPerSource = 4096
	// tasksPerSource is how many more tasks each source may fill the set with than the one before it.
	tasksPerSource = 48 << 10
)

// occupancy is how full the set is, and what it has had to leave out.
type occupancy struct {
	groups   [sources]int
	tasks    int
	mayLeave int

	// missing says that a group with due tasks has been left out since the last scan began.
	missing bool
	// scanAt is when such a group may be able to start a task. Zero is at once.
	scanAt layout.Time
	// waitsForUsage says that a group was left out because a limit blocked it.
	waitsForUsage bool
}

// laneSize is how many tasks a lane may grow to.
func (o *occupancy) laneSize() int {
	switch {
	case o.tasks < tasksPerSource/2:
		return 500
	case o.tasks < 2*tasksPerSource:
		return 32
	default:
		return 4
	}
}

func (o *occupancy) leaveOut(scanAt layout.Time) { o.missing, o.scanAt = true, min(o.scanAt, scanAt) }

// free returns how many more groups a source may add.
func (s *groupSet) free(from source) int {
	if s.tasks >= tasksPerSource*int(from+1) {
		return 0
	}
	return groupsPerSource + s.picks - s.groups[from]
}

// makeRoom is free, after removing groups if there is less room than is wanted. It removes them only
// in bulk, since it must look at all.
func (s *groupSet) makeRoom(from source, wanted int, now layout.Time) int {
	if s.free(from) >= wanted {
		return s.free(from)
	}
	s.rank(now)
	if before := len(s.byName); s.mayLeave > before/4 {
		s.evict((*groupState).isEmpty)
		if before-len(s.byName) <= before/4 || s.free(from) < wanted {
			s.evict(func(g *groupState) bool { return g.status.mayLeave })
		}
	}
	return s.free(from)
}

// evictStarved removes the groups that get no turn, because there is work of a higher priority.
func (s *groupSet) evictStarved(now layout.Time) {
	s.rank(now)
	s.evict(func(g *groupState) bool { return g.status.ready && g.status.next.Priority < s.lastPriority })
}

func (s *groupSet) evict(chosen func(*groupState) bool) {
	for name, g := range s.byName {
		if g.isInUse() || !chosen(g) {
			continue
		}
		switch {
		case g.isEmpty():
		case g.status.ready:
			s.leaveOut(0)
		default:
			s.leaveOut(cmp.Or(g.status.wakeAt, never))
			s.waitsForUsage = true
		}
		s.setStatus(g, status{})
		s.groups[g.source]--
		s.tasks -= g.known()
		delete(s.byName, name)
	}
}

// admit returns a group, and adds it to the set if need be. It returns nil if there is no room.
func (s *groupSet) admit(name string, from source, now layout.Time) *groupState {
	g := s.byName[name]
	if g == nil && s.makeRoom(from, 1, now) > 0 {
		g = &groupState{name: name, rule: s.rules.For(name), source: from}
		s.byName[name] = g
		s.groups[from]++
		s.touch(g)
	}
	return g
}

// admitFor is admit for the group of a task that has just become due. If there is no room, a scan is asked
// for.
func (s *groupSet) admitFor(entry layout.Entry, now layout.Time) *groupState {
	g := s.admit(entry.Group, fromNewTask, now)
	if last, ok := s.ready.Max(); g == nil && ok && entry.Priority > last.status.next.Priority {
		g = s.admit(entry.Group, fromUrgentTask, now)
	}
	if g == nil {
		s.leaveOut(0)
	}
	return g
}

// updateUsage tells a group of a change to its usage. It reports whether that may let a task start.
func (s *groupSet) updateUsage(name string, usage group.Usage, now layout.Time) bool {
	g := s.byName[name]
	mayGiveRoom := !usage.IsTaking()
	if g == nil && s.waitsForUsage && mayGiveRoom {
		if g = s.admitFor(layout.Entry{Group: name}, now); g == nil {
			return true
		}
		g.unread = layout.GroupStart(name)
	}
	if g == nil {
		return false
	}
	g.usage.Merge(usage)
	s.touch(g)
	return mayGiveRoom
}
