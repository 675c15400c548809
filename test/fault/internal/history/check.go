package history

import (
	"fmt"
	"maps"
	"slices"
	"time"
)

// Promise names what a [Violation] breaks.
type Promise string

// The promises that are checked.
const (
	NoneLost       Promise = "none lost"
	NoneEarly      Promise = "none early"
	OneClaim       Promise = "one claim at a time"
	TokensRise     Promise = "tokens rise"
	RepeatsHaveWhy Promise = "every repeat explained"
	NoStaleResult  Promise = "no stale result"
	CancelIsFinal  Promise = "no claim after a cancel"
	TrueAnswers    Promise = "a write is applied as answered"
	NoSilentGap    Promise = "events complete and in order"
	OneTaskATick   Promise = "one task a tick"
	OneHolder      Promise = "one holder of a lock"
	KeysAgree      Promise = "keys consistent"
	CountedOnce    Promise = "a counter equals its tasks that are done"

	GoesOnFromCheckpoint Promise = "an attempt is given the last checkpoint"
	CheckpointKept       Promise = "a checkpoint stays until its task is done or replaced"
	CheckpointIsFenced   Promise = "only the current claim stores a checkpoint"
	TrueCheckpoints      Promise = "a checkpoint is stored as answered"
	TrueWaits            Promise = "a wait returns its task's end"

	FixedOffset    Promise = "a tick's task is due at its offset"
	NoOlderVersion Promise = "a lower version never overwrites a higher one"
	EndsOnHighest  Promise = "a set ends on its highest version"

	OlderLeaderStays Promise = "a release 1 leader is never replaced"

	WithinConcurrency Promise = "a group keeps to its concurrency"
	WithinRate        Promise = "a group keeps to its rate"
	InDueOrder        Promise = "an ordered group runs in due order"
	WaitsForHeld      Promise = "an ordered group waits for its started task"
	CurrentRule       Promise = "no claim under an old rule or a pause"
	PermitsKept       Promise = "an attempt at work keeps its permit"
	NothingLeftOver   Promise = "no permit or hold outlives its owner"
	WaitingIsFree     Promise = "a waiting task is not written"

	FinishedMakeRoom Promise = "finished tasks make room"
	DeadAreKept      Promise = "dead tasks are kept"
	KeptAMinute      Promise = "finished tasks are kept for a minute"
)

// LongTaskReport counts what a history asked of checkpoints, results and waits.
type LongTaskReport struct {
	// Checkpoints were stored, some of them ByDeliveries. Others were refused as Stale.
	Checkpoints, ByDeliveries, Stale int
	// Resumed are the attempts that were given a checkpoint.
	Resumed int
	// Recovered are the checkpoints of lost attempts, and Dropped those of tasks that were replaced.
	Recovered, Dropped int
	// Results were stored, and Waits returned the end of a task.
	Results, Waits int
}

// Violation is a broken promise.
type Violation struct {
	Promise Promise
	// Subject is a task's ID, a consumer's ID, a group or a cursor's name.
	Subject string
	Detail  string
}

// String gives the violation as one line.
func (v Violation) String() string { return fmt.Sprintf("%s: %s: %s", v.Promise, v.Subject, v.Detail) }

// Report is the verdict on a history.
type Report struct {
	Tasks, Claims int
	// Repeats are the attempts that were lost or handed back after their handler
	// had started.
	Repeats int
	// Events were delivered to watchers, and Gaps were reported to them.
	Events, Gaps int
	// Ticks of the schedule got tasks, and Holds of the lock were logged.
	Ticks, Holds int
	// Probes were sent to leaders, and Takeovers replaced one.
	Probes, Takeovers int
	// Deliveries are the claims of receivers. Some were Extended, and some Expired unanswered.
	Deliveries, Extended, Expired int
	// Counted are the additions to counters, and Refused the attempts that failed because theirs was refused.
	Counted, Refused int
	Groups           GroupReport
	LongTasks        LongTaskReport
	Sets             SetReport
	Release1         Release1Report
	Violations       []Violation
}

type checker struct {
	Report
	restores restores
	changes  []*Change
	tasks    map[string]*task
	watchers map[string][]Entry
	members  membership
	holds    []*Hold
	applies  []*Apply
	// additions are what the tasks that are done must have added to the counters.
	additions []addition
	// compacted are the revisions up to which history was dropped.
	compacted []int64
	// logged is when the auditor saw each change, which is never before it was made.
	logged map[*Change]time.Time
	// restoredAt is when each restore was over. The consumers were cut off until then.
	restoredAt map[Restore]time.Time
	revoked    map[int64]bool
	drained    int64
	// release1 has the request IDs of that release's writes.
	release1 map[string]bool
}

// Check holds a history to the promises. It must end with the queue drained and
// the watchers caught up. Each actor's entries must be in order.
func Check(entries []Entry) Report {
	c := checker{
		tasks: make(map[string]*task), watchers: make(map[string][]Entry),
		logged: make(map[*Change]time.Time), restoredAt: make(map[Restore]time.Time), revoked: make(map[int64]bool),
		release1: make(map[string]bool),
	}
	for _, entry := range entries {
		c.sort(entry)
	}
	c.members = newMembership(c.changes, c.restores)
	for _, id := range slices.Sorted(maps.Keys(c.tasks)) {
		c.checkTask(c.tasks[id])
	}
	c.checkCounters()
	c.checkTicks()
	c.checkSet()
	c.checkHolds()
	c.checkTakeovers()
	c.checkGroups()
	events := c.events()
	for _, cursor := range slices.Sorted(maps.Keys(c.watchers)) {
		c.checkWatcher(cursor, events)
	}
	return c.Report
}

// sort files an entry under its task or watcher.
func (c *checker) sort(entry Entry) {
	switch {
	case entry.Call != nil:
		t := c.task(entry.Call.ID)
		t.calls = append(t.calls, entry.Call)
	case entry.Attempt != nil:
		t := c.task(entry.Attempt.ID)
		t.attempts = append(t.attempts, entry)
	case entry.Checkpoint != nil:
		t := c.task(entry.Checkpoint.ID)
		t.checkpoints = append(t.checkpoints, entry.Checkpoint)
	case entry.Wait != nil:
		t := c.task(entry.Wait.ID)
		t.waits = append(t.waits, entry.Wait)
	case entry.Seen != nil:
		c.watchers[entry.Seen.Cursor] = append(c.watchers[entry.Seen.Cursor], entry)
	case entry.Restore != nil:
		c.restores, c.restoredAt[*entry.Restore] = append(c.restores, *entry.Restore), entry.At
		c.compacted = append(c.compacted, entry.Restore.Resumed-1)
	case entry.Hold != nil:
		c.holds = append(c.holds, entry.Hold)
	case entry.Apply != nil:
		c.applies = append(c.applies, entry.Apply)
	case entry.Compacted != 0:
		c.compacted = append(c.compacted, entry.Compacted)
	case entry.Revoked != 0:
		c.revoked[entry.Revoked] = true
	case entry.Release1 != "":
		c.release1[entry.Release1] = true
	case entry.Drained != 0:
		c.drained = entry.Drained
	case entry.Change != nil:
		c.logged[entry.Change] = entry.At
		if n := len(c.changes); n > 0 && entry.Change.Revision < c.changes[n-1].Revision {
			c.broken(TokensRise, entry.Change.ID, "revision %d follows %d", entry.Change.Revision, c.changes[n-1].Revision)
		}
		if c.changes = append(c.changes, entry.Change); entry.Change.ofTask() {
			c.task(entry.Change.ID).add(entry.Change)
		}
	}
}

func (c *checker) task(id string) *task {
	if c.tasks[id] == nil {
		c.tasks[id] = &task{id: id}
	}
	return c.tasks[id]
}

func (c *checker) broken(promise Promise, subject, format string, args ...any) {
	c.Violations = append(c.Violations, Violation{promise, subject, fmt.Sprintf(format, args...)})
}
