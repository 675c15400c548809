package picker

import (
	"time"

	"github.com/delayq/delayq/delayqueue/internal/group"
	"github.com/delayq/delayq/delayqueue/internal/layout"
)

// Tasks hands out a queue's waiting tasks: by priority, then fairly among groups, then in due
// order, and only as the groups' limits allow. Its memory is bounded, however many tasks and
// groups there are. It is not safe for concurrent use.
//
// It has three parts:
//
//   - plainTasks has the tasks with neither group nor priority.
//   - groupSet has the first due tasks of a bounded number of groups, and ranks those groups.
//   - finder fills the groupSet.
//
// The last two do not exist until a task with a lane is seen. Several reads may be under way at
// once, so a long backlog is never in the way of another group's tasks.
type Tasks struct {
	plain  plainTasks
	groups *groupSet
	finder *finder
	share  Share
	// resets counts the times that all was forgotten. What was read before a reset does not count after it.
	resets int
}

// NewTasks returns a picker that hands out nothing until it has a share.
func NewTasks() *Tasks {
	t := &Tasks{plain: plainTasks{Picker: New()}}
	t.SetShare(Share{})
	return t
}

// backlogPage is the limit of a read that passes through a backlog. Several are under way at once,
// and a store may send a few times as many keys for each, so this bounds the memory that they take.
const backlogPage = 1000

// Query is a read to make. Exactly one of Due, Lanes and Rules is set.
type Query struct {
	Due   *Read
	Lanes *LaneRead
	Rules bool
	// Wide says that the range may hold far more keys than the limit.
	Wide bool
	// Background says that it only reads again what is known, so there is no hurry.
	Background bool

	load func(Page)
}

// dueQuery returns the query that makes a read of Due, which may pass through a backlog.
func dueQuery(read *Read, backlog bool, load func(Page)) *Query {
	if backlog {
		read.Limit = backlogPage
	}
	return &Query{Due: read, Wide: backlog, load: load}
}

// LaneRead asks for the first Limit entries from From up to but not including Until.
type LaneRead struct {
	From, Until layout.Place
	Limit       int
	// WithUsage also asks for the holds and rates of the groups that are read. Some may be left out.
	WithUsage bool
}

// Page is the answer to a [Query].
type Page struct {
	Entries []layout.Entry
	// More says that the limit cut the read short. In the lanes, it can go on from Rest.
	More  bool
	Rest  layout.Place
	Usage map[string]group.Usage
	Rules group.Rules
}

// Queries returns the reads to begin now. Call [Tasks.Loaded] or [Tasks.Failed] for each, and then this again.
func (t *Tasks) Queries(now layout.Time) []*Query {
	if t.plain.sawLane {
		t.useLanes()
	}
	queries := t.plain.queries(now)
	if t.UsesLanes() && t.isWorker() {
		resets := t.resets
		for _, query := range t.finder.queries(now) {
			load := query.load
			query.load = func(page Page) {
				if t.resets == resets {
					load(page)
				}
			}
			queries = append(queries, query)
		}
	}
	return queries
}

// Loaded gives the answer to a query.
func (t *Tasks) Loaded(query *Query, page Page) { query.load(page) }

// Failed says that a query got no answer. Everything is then read again.
func (t *Tasks) Failed(query *Query) {
	query.load(Page{})
	t.plain.passedOver = 0
	t.Reset()
}

// Choice is a task to work on, or else the reason why there is none.
type Choice struct {
	Pick *Pick
	// MustRead says that the next task cannot be chosen until a read is answered.
	MustRead bool
	// MayFind says that a read is under way that may find a task.
	MayFind bool
	// Wait is how long there is nothing to do, unless the picker is told of a change.
	Wait time.Duration
}

// Next chooses the task that goes next. Call [Tasks.Queries] before each call. If the choice has
// neither a pick nor a wait, call both again.
func (t *Tasks) Next(now layout.Time) Choice {
	switch {
	case !t.isWorker():
		return Choice{Wait: never.Sub(now)}
	case t.plain.mustRead(), t.UsesLanes() && t.finder.mustRead(now):
		return Choice{MustRead: true, Wait: never.Sub(now)}
	case t.UsesLanes():
		return t.nextAmongGroups(now)
	}
	entry, ok := t.plain.first(now)
	if !ok {
		return Choice{MayFind: t.plain.reading, Wait: t.plain.wakeTime().Sub(now)}
	}
	t.plain.takeFirst(now)
	return Choice{Pick: &Pick{Candidate: group.Candidate{Entry: entry}}}
}

func (t *Tasks) nextAmongGroups(now layout.Time) Choice {
	plain, _ := t.plain.first(now)
	t.groups.setPlain(plain)
	g := t.groups.first(now)
	switch {
	case g == nil:
		wake := min(t.plain.wakeTime(), t.groups.wakeTime(), t.finder.wakeTime())
		return Choice{MayFind: t.plain.reading || t.finder.mayFind(), Wait: wake.Sub(now)}
	case g.status.needsRead && t.finder.mayBeginRead(g):
		return Choice{}
	case g.status.needsRead:
		return Choice{MustRead: true, Wait: never.Sub(now)}
	case t.plain.isTaken(g.status.next.IndexEntry.ID()):
		t.groups.waitForID(g)
		return Choice{}
	}
	pick := t.groups.take(g, now)
	pick.resets = t.resets
	if pick.HasLane() {
		t.plain.take(pick.Entry)
	} else {
		t.plain.takeFirst(now)
	}
	return Choice{Pick: pick}
}

// UsesLanes reports whether a task with a group or a priority has been seen.
func (t *Tasks) UsesLanes() bool { return t.groups != nil }

func (t *Tasks) useLanes() {
	if !t.UsesLanes() {
		t.groups = newGroupSet(&t.share)
		t.finder = newFinder(t.groups, t.plain.hasLaneBacklog())
	}
}

func (t *Tasks) isWorker() bool { return len(t.plain.windows) > 0 }

// SetShare limits the picker to a share.
func (t *Tasks) SetShare(share Share) {
	wasWorker := t.isWorker()
	t.share = share
	t.plain.setShare(share)
	if !wasWorker || !t.isWorker() || !t.UsesLanes() {
		t.Reset()
		return
	}
	// The groups hold every worker's tasks, so only their ownership changes, and no scan is needed.
	t.plain.reset()
	t.groups.markOwnTasks()
}

// Reset says that changes may have been missed, so that everything is read again.
func (t *Tasks) Reset() {
	t.resets++
	t.plain.reset()
	if t.UsesLanes() {
		t.groups.reset()
		t.finder.reset(t.plain.hasLaneBacklog())
	}
}

// The methods below tell of a change in the store. Each reports whether Next may now answer sooner.

// Put says that an entry was put in Due.
func (t *Tasks) Put(entry layout.Entry, now layout.Time) (sooner bool) {
	if !t.isWorker() {
		return false
	}
	sooner = t.plain.Add(entry)
	if entry.HasLane() && !t.UsesLanes() {
		t.useLanes()
		sooner = true
	}
	return t.UsesLanes() && t.finder.add(entry, now) || sooner
}

// Offer says that an index entry may be in Due. Call it only while no lanes are in use, since the index entry
// does not show whether its task has one.
func (t *Tasks) Offer(indexEntry layout.IndexEntry) {
	t.plain.Add(layout.Entry{IndexEntry: indexEntry})
}

// Deleted says that an index entry has left Due.
func (t *Tasks) Deleted(indexEntry layout.IndexEntry) (sooner bool) {
	sooner = t.plain.Remove(indexEntry)
	return t.UsesLanes() && t.finder.upcoming.remove(indexEntry) || sooner
}

// LeftLane says that an entry has left Lane.
func (t *Tasks) LeftLane(entry layout.Entry) (sooner bool) {
	if !t.UsesLanes() {
		return false
	}
	t.groups.forgetSetAside(entry)
	return t.groups.remove(entry)
}

// UsageChanged says that one of a group's permits, its hold or its rate was written.
func (t *Tasks) UsageChanged(name string, usage group.Usage, now layout.Time) (sooner bool) {
	if !t.UsesLanes() || !t.isWorker() {
		return false
	}
	t.finder.scan.noteUsageChanged(name)
	return t.groups.updateUsage(name, usage, now)
}

// RulesChanged says that a rule was written.
func (t *Tasks) RulesChanged() (sooner bool) {
	if t.UsesLanes() {
		t.finder.rulesKnown = false
	}
	return t.UsesLanes()
}
