package group

import "github.com/delayq/delayq/delayqueue/internal/layout"

// Candidate is a due task, and what its claim must take from its group's limits. The claim is guarded
// on every revision in it, so a candidate that was made from old readings is refused.
type Candidate struct {
	layout.Entry

	// The rest is set only for a task with a group.

	Rule          Rule
	RulesRevision int64
	// Start is the time that the rate has allowed.
	Start layout.Time
	// Permit is the number of a free permit, or zero if the rule needs none.
	Permit int
	// HoldRevision is that of an ordered group's hold, or zero if it has none.
	HoldRevision int64
	// NewRate, if set, replaces the group's rate key, which is at RateRevision.
	NewRate      layout.Rate
	RateRevision int64
}

// CheckResult is what the store says now about a candidate.
type CheckResult struct {
	// StillDue says that the task waits as the candidate has it.
	StillDue      bool
	RulesRevision int64
	Usage         Usage
}

// Allows reports whether the task could start.
func (r CheckResult) Allows(candidate Candidate, now layout.Time) bool {
	return r.StillDue && r.RulesRevision == candidate.RulesRevision && r.Usage.Blocks(candidate.Rule, candidate.IndexEntry.ID(), now) == NoLimit
}
