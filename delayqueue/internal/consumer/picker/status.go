package picker

import (
	"cmp"
	"slices"

	"github.com/delayq/delayq/delayqueue/internal/layout"
)

// status is whether a group could start a task, and which.
type status struct {
	// at is the time that it was worked out for.
	at layout.Time
	// ready says that the group's limits allow a start, and that it has a task which is due or must be
	// read.
	ready bool
	// next is that task. If needsRead is set, only its priority is, as a guess.
	next      layout.Entry
	needsRead bool
	expired   bool
	// wakeAt, if it is set, is when the status changes by itself.
	wakeAt layout.Time

	running  int
	lastPick uint64
	// mayLeave says that the group can make way for another.
	mayLeave bool
}

// ranksHigher ranks the groups that are ready.
func ranksHigher(a, b *groupState) bool {
	x, y := &a.status, &b.status
	return cmp.Or(
		cmp.Compare(y.next.Priority, x.next.Priority),
		cmp.Compare(x.running, y.running),
		cmp.Compare(x.lastPick, y.lastPick),
		x.next.Compare(y.next),
		cmp.Compare(a.name, b.name),
	) < 0
}

func wakesFirst(a, b *groupState) bool {
	return cmp.Or(cmp.Compare(a.status.wakeAt, b.status.wakeAt), cmp.Compare(a.name, b.name)) < 0
}

// statusOf looks at a group's limits, and then at its tasks.
func (s *groupSet) statusOf(g *groupState, now layout.Time) status {
	if g.name == "" {
		return s.nextWithNoGroup(g, now)
	}
	if g.rule.PausedBy != "" || g.waitsForID != "" {
		return status{}
	}
	if entry, ok := firstExpired(g, now); ok {
		return status{ready: true, next: entry, expired: true}
	}
	held := g.rule.Ordered && g.usage.Hold.Exists()
	_, hasPermit := g.usage.FreePermit(g.rule, 0, g.pickedPermits)
	switch start, _ := g.nextStart(now); {
	case g.isEmpty() && !held, !hasPermit, g.writingRate != nil:
		return status{}
	case start > now:
		return status{wakeAt: start}
	case held:
		return s.nextHeld(g, now)
	case g.rule.Ordered:
		return s.nextInOrder(g, now)
	default:
		return s.nextByPriority(g, now)
	}
}

// firstExpired finds a task at the head of a lane that it is too late to start. Its claim would
// use up the group's rate, and hold up the tasks that can still run.
func firstExpired(g *groupState, now layout.Time) (layout.Entry, bool) {
	if g.rule.Rate <= 0 {
		return layout.Entry{}, false
	}
	for _, l := range g.lanes {
		if len(l.tasks) == 0 {
			continue
		}
		if head := l.tasks[0].Entry; head.NotAfter != 0 && max(head.NotAfter, head.IndexEntry.Time()) < now {
			return head, true
		}
	}
	return layout.Entry{}, false
}

// nextWithNoGroup puts the plain tasks between the positive priorities and the negative ones.
func (s *groupSet) nextWithNoGroup(g *groupState, now layout.Time) status {
	st := s.nextByPriority(g, now)
	if s.plain.IndexEntry != "" && (!st.ready || st.next.Priority < 0) {
		return status{ready: true, next: s.plain, wakeAt: st.wakeAt}
	}
	return st
}

func (s *groupSet) nextByPriority(g *groupState, now layout.Time) (st status) {
	if g.unread != "" || g.reading {
		return unreadStatus(g)
	}
	for _, l := range g.lanes {
		if l.needsRead() {
			return status{ready: true, needsRead: true, next: *l.end}
		}
		if st = s.nextAmong(l.tasks, now).orWakeAt(st.wakeAt); st.ready {
			break
		}
	}
	return st
}

// nextHeld is for an ordered group that waits for a task. That task goes next, wherever it stands.
func (s *groupSet) nextHeld(g *groupState, now layout.Time) status {
	entry, waiting := g.usage.HeldEntry(g.name)
	if !waiting || g.triedHold == entry.Revision {
		return status{}
	}
	return s.nextAmong([]laneTask{{entry, s.share.owns(entry.IndexEntry.ID())}}, now)
}

// nextInOrder takes the earliest of the lanes' heads. No guard can show that no task is before it, and the
// watch may be behind. So the lanes must have been read since that task became due.
func (s *groupSet) nextInOrder(g *groupState, now layout.Time) status {
	if g.unread != "" || g.reading || slices.ContainsFunc(g.lanes, (*lane).needsRead) {
		return unreadStatus(g)
	}
	first := slices.MinFunc(g.lanes, func(a, b *lane) int { return a.tasks[0].Compare(b.tasks[0].Entry) })
	st := s.nextAmong(first.tasks[:1], now)
	st.needsRead = st.ready && st.next.IndexEntry.Time() > g.readAt
	return st
}

// unreadStatus ranks a group by the best that is known of it, until its lanes have been read.
func unreadStatus(g *groupState) status {
	st := status{ready: true, needsRead: true, next: layout.Entry{Priority: layout.MaxPriority}}
	if len(g.lanes) > 0 {
		if st.next.Priority = g.lanes[0].priority; len(g.lanes[0].tasks) > 0 {
			st.next = g.lanes[0].tasks[0].Entry
		}
	}
	return st
}

// nextAmong chooses among some tasks in due order, as a [Picker] does between its own share and that of others.
func (s *groupSet) nextAmong(tasks []laneTask, now layout.Time) status {
	var other *layout.Entry // the first task of another worker
	var wakeAt layout.Time
	for i, task := range tasks {
		at := task.IndexEntry.Time()
		if other != nil && at > other.IndexEntry.Time().Add(helpFirstAfter) {
			break
		}
		if at > now {
			wakeAt = at
			break
		}
		switch {
		case task.own:
			return status{ready: true, next: task.Entry}
		case other == nil:
			other = &tasks[i].Entry
		}
	}
	if other == nil {
		return status{wakeAt: wakeAt}
	}
	if helpAt := other.IndexEntry.Time().Add(s.share.HelpAfter); helpAt > now {
		return status{wakeAt: helpAt}.orWakeAt(wakeAt)
	}
	return status{ready: true, next: *other}
}

// orWakeAt returns the status with the sooner of two times, either of which may be unset.
func (st status) orWakeAt(at layout.Time) status {
	if at != 0 && (st.wakeAt == 0 || at < st.wakeAt) {
		st.wakeAt = at
	}
	return st
}
