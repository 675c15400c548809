package history

import (
	"maps"
	"math"
	"slices"
	"sort"
)

// GroupReport counts what a history asked of the limits of its groups.
type GroupReport struct {
	// Claims are those of tasks with a group. Some took the last place that the concurrency
	// allowed, and some came as soon after another as the rate allows.
	Claims, AtConcurrency, AtRate int
	// HeldBack are the times that a task was claimed again ahead of an earlier one, because
	// its ordered group waited for it.
	HeldBack int
	// Outlived are the attempts under a limit whose tasks were replaced or aborted.
	Outlived int
	// RuleChanges gave new limits to a group that had unfinished tasks, and Pauses stopped such a group.
	RuleChanges, Pauses int
}

// group is what the replay knows of one group.
type group struct {
	name string
	rule rule
	// waiting has the record of each waiting task, and running the attempt on each other unfinished one.
	waiting map[string]*Change
	running map[string]*attempt
	// counted are the attempts that may be at work, and starts are the start times of all
	// claims, in order. Both begin afresh when the limits change.
	counted []*attempt
	starts  []int64
	// limitsSince is the revision that last changed the limits.
	limitsSince int64
	// held is the task that an ordered group must wait for, and hold is the one that its key names.
	held, hold string
	// oldHold is the task of a hold that release 1 has left behind, until the key is next written.
	oldHold string
	// permits are the stored ones, by number.
	permits map[int]permit
}

// replay follows the groups from revision to revision.
type replay struct {
	*checker
	rules  rules
	groups map[string]*group
	// groupOf has the group of each unfinished task that has one.
	groupOf map[string]*group
}

// checkGroups replays the history once for each stretch between restores. What came before the
// stretch, and was not undone, only sets the scene: it was judged in its own stretch.
func (c *checker) checkGroups() {
	bounds := []int64{0, math.MaxInt64}
	for _, r := range c.restores {
		bounds = append(bounds, r.Resumed)
	}
	slices.Sort(bounds)
	for i, from := range bounds[:len(bounds)-1] {
		r := replay{checker: c, rules: rules{}, groups: map[string]*group{}, groupOf: map[string]*group{}}
		judged := c.Report
		r.run(0, from, from)
		c.Report = judged
		r.run(from, bounds[i+1], from)
	}
}

// run applies the revisions from first up to but not including end that stood as of another.
func (r *replay) run(first, end, asOf int64) {
	index := func(revision int64) int {
		return sort.Search(len(r.changes), func(i int) bool { return r.changes[i].Revision >= revision })
	}
	for rest := r.changes[index(first):index(end)]; len(rest) > 0; {
		revision, n := rest[0].Revision, 1
		for n < len(rest) && rest[n].Revision == revision {
			n++
		}
		if !r.restores.undid(revision, asOf) {
			r.apply(rest[:n])
		}
		if rest = rest[n:]; revision <= r.drained && r.drained < end && (len(rest) == 0 || rest[0].Revision > r.drained) {
			r.checkNoPermitIsLeft()
		}
	}
}

// apply follows the changes of one revision. It takes the claims after all that makes room for them.
func (r *replay) apply(changes []*Change) {
	touched := make(map[string]*group)
	for _, change := range changes {
		if g := r.groupOf[change.ID]; g != nil {
			touched[g.name] = g
		}
		switch change.Folder {
		case "rule":
			r.changeRule(change)
		case "task":
			r.storeRecord(change)
		case "hold":
			touched[change.ID] = r.group(change.ID)
			touched[change.ID].hold, touched[change.ID].oldHold = change.Value.Task, ""
		case "consumer":
			maps.Copy(touched, r.groups)
		}
	}
	for _, change := range changes {
		if change.Folder == "run" && !change.Deleted && r.groupOf[change.ID] != nil {
			r.claim(r.groupOf[change.ID], change)
		}
	}
	for _, change := range changes {
		if change.Folder == "permit" {
			r.changePermit(r.group(change.ID), change)
		}
	}
	for _, g := range touched {
		r.checkHold(g, changes[0].Revision)
		r.checkPermitsHaveOwners(g, changes[0].Revision)
	}
}

func (r *replay) group(name string) *group {
	if r.groups[name] == nil {
		r.groups[name] = &group{
			name: name, rule: r.rules.of(name),
			waiting: map[string]*Change{}, running: map[string]*attempt{}, permits: map[int]permit{},
		}
	}
	return r.groups[name]
}

// storeRecord follows the write of a task's record, which ends any claim on it.
func (r *replay) storeRecord(record *Change) {
	unfinished := keys{record}.unfinished()
	if g := r.groupOf[record.ID]; g != nil {
		if a := g.running[record.ID]; a != nil {
			a.end = record
			if a.outlivesItsClaim() && slices.Contains(g.counted, a) {
				r.Groups.Outlived++
			}
		}
		if g.held == record.ID && r.byRelease1(record) {
			g.held, g.oldHold = "", g.hold
		} else if g.held == record.ID && (!unfinished || record.Value.Event == "replaced") {
			g.held = ""
		}
		delete(g.running, record.ID)
		delete(g.waiting, record.ID)
		delete(r.groupOf, record.ID)
	}
	if unfinished && record.Value.Group != "" {
		g := r.group(record.Value.Group)
		g.waiting[record.ID], r.groupOf[record.ID] = record, g
	}
}

// claim holds a claim to every limit of its group.
func (r *replay) claim(g *group, claim *Change) {
	if a := g.running[claim.ID]; a != nil { // an extension, a checkpoint, or a second claim that checkClaim objects to
		if a.isDelivery() {
			r.extend(g, a, claim)
		}
		return
	}
	a := r.newAttempt(claim)
	if r.byRelease1(claim) {
		r.Release1.GroupClaims++
	} else {
		r.Groups.Claims++
		r.checkRule(g, claim)
		r.checkConcurrency(g, a)
		r.checkRate(g, claim)
		r.checkOrder(g, a)
	}
	delete(g.waiting, claim.ID)
	g.running[claim.ID] = a
}
