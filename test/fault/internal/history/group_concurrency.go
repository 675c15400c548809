package history

import (
	"slices"
	"time"
)

// attempt is a claim on a task with a group, and the work that followed.
type attempt struct {
	token int64
	// claim is the latest put of the claim, and end is the record that has ended it, if any.
	claim, end *Change
	// started and returned are what its handler or receiver logged, if anything.
	started, returned *Entry
	// leaseRevoked says that a fault has ended the lease that a delivery's permit was on.
	leaseRevoked bool
}

func (c *checker) newAttempt(claim *Change) *attempt {
	a := &attempt{token: claim.Revision, claim: claim}
	for _, entry := range c.tasks[claim.ID].attempts {
		switch {
		case entry.Attempt.Token != a.token:
		case entry.Attempt.Result == "":
			a.started = &entry
		default:
			a.returned = &entry
		}
	}
	return a
}

func (a *attempt) isDelivery() bool { return a.claim.Value.Deadline != 0 }

// outlivesItsClaim reports whether a producer has ended the claim, which does not end the work.
func (a *attempt) outlivesItsClaim() bool {
	return a.end != nil && (a.end.Value.Event == "replaced" || a.end.Value.Event == "cancelled")
}

// atWork reports whether an attempt was surely at work when a change was made. The change's time
// is when the auditor saw it, so a slow auditor can excuse a fault and cannot invent one.
func (c *checker) atWork(a *attempt, change *Change) bool {
	at := c.logged[change]
	working := a.returned == nil || a.returned.At.After(at)
	switch {
	case a.started == nil: // as when the answer to its claim was lost
		return false
	case a.end != nil && !a.outlivesItsClaim():
		return false
	case a.isDelivery():
		return working && !a.leaseRevoked && at.Add(a.started.Attempt.Skew).Before(time.Unix(0, a.claim.Value.Deadline))
	default:
		return (working || a.end == nil) && c.members.has(a.claim.Value.By, change.Revision+1)
	}
}

// checkConcurrency counts the attempts that were at work when another was claimed. It does not look at permits.
func (r *replay) checkConcurrency(g *group, a *attempt) {
	if g.rule.Concurrency == 0 {
		return
	}
	g.counted = slices.DeleteFunc(g.counted, func(other *attempt) bool { return !r.atWork(other, a.claim) })
	if len(g.counted) >= g.rule.Concurrency {
		other := g.counted[0]
		r.broken(WithinConcurrency, g.name, "revision %d claimed or extended %s, with a limit of %d and %d at work, such as claim %d on %s",
			a.claim.Revision, a.claim.ID, g.rule.Concurrency, len(g.counted), other.token, other.claim.ID)
	}
	if g.counted = append(g.counted, a); len(g.counted) == g.rule.Concurrency && g.rule.Concurrency > 1 {
		r.Groups.AtConcurrency++
	}
}

// extend follows an extension. If the delivery's lease or deadline had ended, that puts it to work again.
func (r *replay) extend(g *group, a *attempt, claim *Change) {
	a.claim, a.leaseRevoked = claim, false
	if a.token > g.limitsSince && !slices.Contains(g.counted, a) {
		r.checkConcurrency(g, a)
	}
}
