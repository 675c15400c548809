package history

import (
	"cmp"
	"math"
	"slices"
)

// task is the part of a history that is about one ID.
type task struct {
	id          string
	steps       []step
	calls       []*Call
	attempts    []Entry
	checkpoints []*Checkpoint
	waits       []*Wait
}

func (t *task) add(change *Change) { t.steps = appendChange(t.steps, change) }

// before returns the task's keys as a revision found them.
func (c *checker) before(t *task, revision int64) (k keys) {
	for _, s := range t.steps {
		if s.revision() < revision && !c.restores.undid(s.revision(), revision) {
			k = k.after(s)
		}
	}
	return k
}

// token returns the revision that made a claim, which may have been written again since.
func (c *checker) token(t *task, claim *Change) int64 {
	for _, s := range t.steps {
		if first := s.find("run", false); first != nil && claim.extends(first) && !c.restores.undid(first.Revision, claim.Revision) {
			return first.Revision
		}
	}
	return claim.Revision
}

// extends reports whether the put of a claim gives another deadline or a checkpoint to an earlier one,
// which may be nil.
func (c *Change) extends(earlier *Change) bool {
	return earlier != nil && earlier.Revision < c.Revision && (c.Value.Deadline != 0 || c.Value.Checkpoint != nil) &&
		c.Value.Writer == earlier.Value.Writer
}

// handler returns whether the handler of a claim started, and what it returned.
func (t *task) handler(token int64) (starts int, result string) {
	for _, entry := range t.attempts {
		switch a := entry.Attempt; {
		case a.Token != token:
		case a.Result == "":
			starts++
		default:
			result = a.Result
		}
	}
	return starts, result
}

func (c *checker) checkTask(t *task) {
	if len(t.steps) > 0 {
		c.Tasks++
	}
	for _, s := range t.steps {
		c.checkStep(t, s)
	}
	if last := c.before(t, math.MaxInt64); last.unfinished() {
		c.broken(NoneLost, t.id, "it never finished: it is %v", last)
	} else if last.in("lane") != nil {
		c.broken(KeysAgree, t.id, "at the end it still has a lane: it is %v", last)
	}
	for _, call := range t.calls {
		c.checkCall(t, call)
	}
	for _, entry := range t.attempts {
		if entry.Attempt.Result == "" {
			c.checkStart(t, entry.Attempt)
			c.checkCheckpointGiven(t, entry.Attempt)
		}
	}
	for _, call := range t.checkpoints {
		c.checkCheckpointAnswer(t, call)
	}
	for _, wait := range t.waits {
		c.checkWait(t, wait)
	}
}

func (c *checker) checkStep(t *task, s step) {
	before := c.before(t, s.revision())
	if after := c.withoutOldLanes(t, before.after(s), s.revision()); !after.consistent() {
		c.broken(KeysAgree, t.id, "at revision %d it is %v", s.revision(), after)
	}
	switch claim := s.find("run", false); {
	case claim == nil:
	case !claim.extends(before.in("run")):
		c.checkClaim(t, before, claim)
	case claim.Value.Deadline != 0:
		c.Extended++
	}
	c.checkCheckpointOfClaim(t, before, s.find("run", false))
	c.checkCheckpointOfRecord(t, before, s.find("task", false))
	c.checkOutput(t, before, s.find("task", false))
	c.checkWriteWasAskedFor(t, s)
	if s.find("task", true) != nil && before.unfinished() {
		c.broken(NoneLost, t.id, "revision %d erased it while it was %v", s.revision(), before)
	}
	record := s.find("task", false)
	switch {
	case record == nil:
		if s.find("run", true) != nil {
			c.broken(RepeatsHaveWhy, t.id, "revision %d ended its claim and recorded nothing", s.revision())
		}
	case before.in("run") != nil && record.Value.Event != "replaced":
		c.checkResult(t, before, record)
	case record.Value.Event == "enqueued" && !before.unfinished():
	case slices.Contains([]string{"replaced", "rescheduled", "cancelled"}, record.Value.Event) && before.unfinished():
	case before.event() == "cancelled":
		c.broken(CancelIsFinal, t.id, "revision %d made it %s", s.revision(), record.Value.Event)
	default:
		c.broken(NoStaleResult, t.id, "revision %d made it %s while it was %v", s.revision(), record.Value.Event, before)
	}
}

// checkWriteWasAskedFor finds the ways to put a task off that leave no attempt in its history.
func (c *checker) checkWriteWasAskedFor(t *task, s step) {
	record := s.find("task", false)
	switch {
	case record == nil && cmp.Or(s.find("due", false), s.find("lane", false), s.find("timer", false)) != nil:
		c.broken(WaitingIsFree, t.id, "revision %d wrote its index entries again", s.revision())
	case record != nil && record.Value.Event == "rescheduled" && !slices.ContainsFunc(t.calls, func(call *Call) bool { return call.wrote(record) }):
		c.broken(WaitingIsFree, t.id, "revision %d rescheduled it, and nobody asked for that", s.revision())
	}
}

func (c *checker) checkClaim(t *task, before keys, claim *Change) {
	c.Claims++
	if c.byRelease1(claim) {
		c.Release1.Claims++
	}
	if claim.Value.Deadline != 0 {
		c.Deliveries++
	}
	switch {
	case before.event() == "cancelled":
		c.broken(CancelIsFinal, t.id, "it was claimed at revision %d", claim.Revision)
	case !before.unfinished() || before.in("run") != nil:
		c.broken(OneClaim, t.id, "revision %d claimed it while it was %v", claim.Revision, before)
	case !c.members.mayClaim(claim.Value.By, claim.Revision):
		c.broken(OneClaim, t.id, "revision %d claimed it for %s, which was not elected", claim.Revision, claim.Value.By)
	}
}

func (c *checker) checkStart(t *task, a *Attempt) {
	claimed := slices.ContainsFunc(t.steps, func(s step) bool { return s.revision() == a.Token && s.find("run", false) != nil })
	record := c.before(t, a.Token).in("task")
	switch starts, _ := t.handler(a.Token); {
	case !claimed || record == nil || record.Payload != a.Payload:
		c.broken(TokensRise, t.id, "a handler had token %d, which is no claim of that task", a.Token)
	case starts > 1:
		c.broken(RepeatsHaveWhy, t.id, "claim %d started %d handlers", a.Token, starts)
	case a.Clock.UnixNano() < max(record.Value.Due, record.Value.For):
		c.broken(NoneEarly, t.id, "claim %d started at %v, and was due at %v", a.Token, a.Clock, a.Due)
	}
}

// checkCall holds a producer's answer to the writes that its call made.
func (c *checker) checkCall(t *task, call *Call) {
	var writes []int64
	for _, s := range t.steps {
		if record := s.find("task", false); record != nil && call.wrote(record) {
			writes = append(writes, record.Revision)
		}
	}
	switch {
	case call.Answer == Accepted && len(writes) == 0:
		c.broken(NoneLost, t.id, "it was said to be %s, and never was", call.Event)
	case call.Answer == Refused && len(writes) > 0 && !c.restores.undid(writes[len(writes)-1], math.MaxInt64):
		c.broken(TrueAnswers, t.id, "it was %s at revision %d by a call that failed with %q", call.Event, writes[0], call.Error)
	case len(writes) > 1 && !c.restores.undid(writes[0], writes[1]):
		c.broken(TrueAnswers, t.id, "one call %s it at revisions %v", call.Event, writes)
	}
}

func (call *Call) wrote(record *Change) bool {
	event := record.Value.Event
	if call.Event == "enqueued" {
		return (event == "enqueued" || event == "replaced") && record.Payload == call.Payload && record.Value.For == call.For.UnixNano()
	}
	return event == call.Event && (call.For.IsZero() || record.Value.For == call.For.UnixNano())
}
