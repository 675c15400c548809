package picker

import (
	"slices"

	"github.com/google/btree"

	"github.com/delayq/delayq/delayqueue/internal/group"
	"github.com/delayq/delayq/delayqueue/internal/layout"
)

// groupSet has a bounded number of groups, and ranks those that could start a task.
// See group_eviction.go for how groups come and go.
type groupSet struct {
	byName map[string]*groupState
	rules  group.Rules
	share  *Share
	// plain is the plain task that goes next, if there is one. It counts as one of the group with no name.
	plain layout.Entry

	// A group's status decides its place in these trees, so only rank may change it.
	ready, toRead, toWake *btree.BTreeG[*groupState]
	// touched are the groups whose statuses are out of date.
	touched []*groupState

	// setAside has the due tasks whose IDs are still taken. Once an ID is free they move to released.
	setAside map[string][]layout.Entry
	released []layout.Entry
	// atWork has the picks whose attempts have not stopped, by ID, and running counts them by group.
	atWork  map[string]*Pick
	running map[string]int
	// picks counts those that have not ended, and totalPicks all that there have been.
	picks      int
	totalPicks uint64
	// lastPriority is that of the last pick.
	lastPriority int

	occupancy
}

func newGroupSet(share *Share) *groupSet {
	return &groupSet{
		byName: map[string]*groupState{"": {}}, share: share,
		ready: btree.NewG(16, ranksHigher), toRead: btree.NewG(16, ranksHigher), toWake: btree.NewG(16, wakesFirst),
		setAside: make(map[string][]layout.Entry), atWork: make(map[string]*Pick), running: make(map[string]int),
		occupancy: occupancy{scanAt: never},
	}
}

// first returns the group that goes next, or nil if none is ready.
func (s *groupSet) first(now layout.Time) *groupState {
	for {
		s.rank(now)
		g, _ := s.ready.Min()
		if g == nil || g.status.at == now {
			return g
		}
		// Time alone can block a group: a reservation runs out, or the clock steps back.
		if g.rule.Rate <= 0 && g.status.at < now {
			return g
		}
		s.touch(g)
	}
}

// wakeTime is when a group's status next changes by itself.
func (s *groupSet) wakeTime() layout.Time {
	if g, ok := s.toWake.Min(); ok {
		return g.status.wakeAt
	}
	return never
}

// touch notes that a group's status may have changed.
func (s *groupSet) touch(g *groupState) {
	if !g.touched {
		g.touched, s.touched = true, append(s.touched, g)
	}
}

// rank brings the statuses up to date.
func (s *groupSet) rank(now layout.Time) {
	s.toWake.Ascend(func(g *groupState) bool {
		if g.status.wakeAt <= now {
			s.touch(g)
		}
		return g.status.wakeAt <= now
	})
	for _, g := range s.touched {
		g.touched = false
		if s.byName[g.name] == g { // or it has left the set
			g.lanes = slices.DeleteFunc(g.lanes, (*lane).isEmpty)
			st := s.statusOf(g, now)
			st.at, st.running, st.lastPick = now, s.runningIn(g), g.lastPick
			st.mayLeave = !g.isInUse() && (!st.ready || g.lastPick != 0)
			s.setStatus(g, st)
		}
	}
	s.touched = slices.Delete(s.touched, 0, len(s.touched))
}

func (s *groupSet) setStatus(g *groupState, st status) {
	s.eachTreeOf(g, func(tree *btree.BTreeG[*groupState]) { tree.Delete(g) })
	if g.status.mayLeave {
		s.mayLeave--
	}
	g.status = st
	if st.mayLeave {
		s.mayLeave++
	}
	s.eachTreeOf(g, func(tree *btree.BTreeG[*groupState]) { tree.ReplaceOrInsert(g) })
}

func (s *groupSet) eachTreeOf(g *groupState, do func(*btree.BTreeG[*groupState])) {
	if g.status.ready {
		do(s.ready)
	}
	if g.status.needsRead {
		do(s.toRead)
	}
	if g.status.wakeAt != 0 {
		do(s.toWake)
	}
}

// runningIn counts a group's attempts: this worker's, or all that are known to have a permit.
func (s *groupSet) runningIn(g *groupState) int {
	return max(g.usage.PermitsInUse(), s.running[g.name])
}

// waitForID sets a group's next task aside until its ID is free. Only an ordered group waits with it.
func (s *groupSet) waitForID(g *groupState) {
	entry := g.status.next
	id := entry.IndexEntry.ID()
	if !slices.Contains(s.setAside[id], entry) {
		s.setAside[id] = append(s.setAside[id], entry)
	}
	if g.rule.Ordered {
		g.waitsForID = id
	}
	s.remove(entry)
	s.touch(g)
}

// forgetSetAside drops a task that has left its lane. An ordered group still waits for the ID.
func (s *groupSet) forgetSetAside(entry layout.Entry) {
	id := entry.IndexEntry.ID()
	if g := s.byName[entry.Group]; len(s.setAside[id]) > 0 && (g == nil || g.waitsForID != id) {
		s.setAside[id] = slices.DeleteFunc(s.setAside[id], func(other layout.Entry) bool { return other.Place() == entry.Place() })
	}
}

// releaseID brings back the tasks that were set aside for an ID.
func (s *groupSet) releaseID(id string) {
	for _, entry := range s.setAside[id] {
		s.released = append(s.released, entry)
		if g := s.byName[entry.Group]; g != nil && g.waitsForID == id {
			g.waitsForID = ""
			s.touch(g)
		}
	}
	delete(s.setAside, id)
}

// take hands out the next task of a group that is ready.
func (s *groupSet) take(g *groupState, now layout.Time) *Pick {
	p := &Pick{Candidate: group.Candidate{Entry: g.status.next}, Expired: g.status.expired, group: g, previousPick: g.lastPick}
	if p.Group != "" && !p.Expired {
		p.Rule, p.RulesRevision = g.rule, s.rules.Revision
		g.takeLimits(p, s.share, now)
	}
	s.remove(p.Entry)
	s.stop(p.IndexEntry.ID())
	s.atWork[p.IndexEntry.ID()] = p
	s.running[g.name]++
	s.picks++
	s.totalPicks++
	s.lastPriority = p.Priority
	g.picks, g.lastPick, p.number = g.picks+1, s.totalPicks, s.totalPicks
	s.touch(g)
	return p
}

// finish ends a pick, which may have been made before the set was.
func (s *groupSet) finish(p *Pick) {
	id := p.IndexEntry.ID()
	s.releaseID(id)
	g := p.group
	if g == nil {
		return
	}
	if !p.delivered {
		s.stop(id)
	}
	if p.claim == 0 && g.lastPick == p.number { // it has not had its turn after all
		g.lastPick = p.previousPick
	}
	if g.writingRate == p {
		g.writingRate = nil
	}
	delete(g.pickedPermits, p.Permit)
	g.picks--
	s.picks--
	s.touch(g)
}

// stop no longer counts the attempt on an ID as running.
func (s *groupSet) stop(id string) {
	p := s.atWork[id]
	if p == nil {
		return
	}
	delete(s.atWork, id)
	if s.running[p.Group]--; s.running[p.Group] == 0 {
		delete(s.running, p.Group)
	}
	if g := s.byName[p.Group]; g != nil {
		s.touch(g)
	}
}

func (s *groupSet) setPlain(entry layout.Entry) {
	if entry != s.plain {
		s.plain = entry
		s.touch(s.byName[""])
	}
}

// setRules gives each group its rule.
func (s *groupSet) setRules(rules group.Rules) {
	if s.missing && rules.Revision != s.rules.Revision {
		s.scanAt = 0
	}
	s.rules = rules
	for _, g := range s.byName {
		rule := rules.For(g.name)
		if rule.Ordered && !g.rule.Ordered { // a task that was picked under the old rule may still be waiting
			g.readAt = 0
		}
		g.rule = rule
		s.touch(g)
	}
}

// changeLane changes one of a group's lanes, and keeps count of the tasks.
func (s *groupSet) changeLane(g *groupState, priority int, change func(*lane)) {
	l := g.lane(priority)
	s.tasks -= len(l.tasks)
	change(l)
	s.tasks += len(l.tasks)
	s.touch(g)
}

// add gives a group a due task.
func (s *groupSet) add(g *groupState, entry layout.Entry) {
	task, size := laneTask{entry, s.share.owns(entry.IndexEntry.ID())}, s.laneSize()
	s.changeLane(g, entry.Priority, func(l *lane) { l.add(task, size) })
}

// markOwnTasks applies a new share to the tasks in the set.
func (s *groupSet) markOwnTasks() {
	for _, g := range s.byName {
		for _, l := range g.lanes {
			for i, task := range l.tasks {
				l.tasks[i].own = s.share.owns(task.IndexEntry.ID())
			}
		}
		s.touch(g)
	}
}

// remove reports whether the set had the task.
func (s *groupSet) remove(entry layout.Entry) bool {
	before := s.tasks
	if g := s.byName[entry.Group]; g != nil && entry.HasLane() {
		s.changeLane(g, entry.Priority, func(l *lane) { l.remove(entry) })
	}
	return s.tasks != before
}

// reset forgets the groups' tasks and usage, but not their turns.
func (s *groupSet) reset() {
	for _, g := range s.byName {
		g.lanes, g.unread, g.readAt, g.reading, g.usage, g.triedHold = nil, "", 0, false, group.Usage{}, 0
		s.touch(g)
	}
	for id, p := range s.atWork {
		if p.delivered { // its end may have been missed
			s.stop(id)
		}
	}
	s.tasks, s.missing, s.waitsForUsage, s.scanAt = 0, false, false, never
}
