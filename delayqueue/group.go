package delayqueue

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/delayq/delayq/delayqueue/internal/group"
	"github.com/delayq/delayq/delayqueue/internal/layout"
	"github.com/delayq/delayq/delayqueue/internal/ledger"
)

// MaxGroupRules is the most patterns that a queue can have rules or pauses for. There is no
// limit on the number of groups.
const MaxGroupRules = group.MaxRules // 1,000

const maxGroupConcurrency = 1_000_000

// ErrNoGroupRule means that the queue has neither a rule nor a pause for a pattern.
var ErrNoGroupRule = errors.New("no rule for this pattern")

// GroupRule limits the groups that match a pattern. The limits apply to each such group separately, and
// across all the queue's consumers. A task that a limit blocks only waits: it is not written, uses no
// attempt, and delays no other group.
//
// A rule with no limits frees its groups from a wider rule.
type GroupRule struct {
	_ [0]func() // not comparable, so that it can gain any field

	// Pattern is a group's name, or a prefix that ends in "*". One rule applies to a group: that
	// of its name, or else that of the longest prefix. None applies to tasks with no group.
	Pattern string `json:"pattern"`
	// Concurrency, if set, is the most attempts that a group runs at once. It can be up to a million.
	Concurrency int `json:"concurrency"`
	// Rate, if set, is the most attempts that a group starts in a second. It may be under 1.
	Rate float64 `json:"rate"`
	// Ordered runs a group's tasks one at a time, in due order, whatever their priorities. Once
	// a task has started, the group waits for it through retries and snoozes.
	Ordered bool `json:"ordered"`
}

func (r GroupRule) validate() error {
	var err error
	switch {
	case r.Concurrency < 0 || r.Concurrency > maxGroupConcurrency:
		err = fmt.Errorf("%w: the concurrency is %d, and must be from 1 to %d, or 0 for no limit", ErrInvalid, r.Concurrency, maxGroupConcurrency)
	case r.Rate != 0 && (cmp.Less(r.Rate, group.MinRate) || math.IsInf(r.Rate, 0)):
		err = fmt.Errorf("%w: the rate is %v, and must be a number of starts a second from %.9f up, or 0 for no limit", ErrInvalid, r.Rate, group.MinRate)
	case r.Ordered && r.Concurrency > 1:
		err = fmt.Errorf("%w: the concurrency is %d, and an ordered group runs one task at a time; leave it unset or make it 1", ErrInvalid, r.Concurrency)
	}
	return cmp.Or(group.CheckPattern(r.Pattern), err)
}

// GroupRuleInfo is a stored rule.
type GroupRuleInfo struct {
	GroupRule
	Paused bool `json:"paused"`
	// PauseOnly says that the pattern is paused and has no rule of its own.
	PauseOnly bool `json:"pause_only,omitempty"`
}

// SetGroup stores a rule, in place of any with the same pattern. It keeps a pause. Every replica
// may call it as it starts: an identical rule writes nothing.
//
// Once it has returned, no task is claimed under the old rule. Attempts that were claimed before
// go on, and may not be counted against the new limits.
func (q *Queue) SetGroup(ctx context.Context, rule GroupRule) error {
	err := rule.validate()
	if err == nil {
		_, err = q.changeRule(ctx, rule.Pattern, func(r layout.GroupRule) layout.GroupRule {
			r.Concurrency, r.Rate, r.Ordered, r.PauseOnly = rule.Concurrency, rule.Rate, rule.Ordered, false
			return r
		})
	}
	return fail("set group", rule.Pattern, err)
}

// DeleteGroup removes a pattern's rule and its pause, and leaves the tasks. It fails with [ErrNoGroupRule].
func (q *Queue) DeleteGroup(ctx context.Context, pattern string) error {
	was, err := q.changeRule(ctx, pattern, func(layout.GroupRule) layout.GroupRule { return ledger.NoRule })
	if err == nil && was == ledger.NoRule {
		err = ErrNoGroupRule
	}
	return fail("delete group", pattern, err)
}

// PauseGroup stops claims in every group that matches a pattern, from the moment that it returns until
// [Queue.ResumeGroup]. That includes the groups that have a more specific rule. The pattern needs no rule
// of its own, and pausing twice is no error.
func (q *Queue) PauseGroup(ctx context.Context, pattern string) error {
	return fail("pause group", pattern, q.setGroupPaused(ctx, pattern, true))
}

// ResumeGroup ends the pause of a pattern, if there is one. A group stays paused if another
// pattern that it matches is.
func (q *Queue) ResumeGroup(ctx context.Context, pattern string) error {
	return fail("resume group", pattern, q.setGroupPaused(ctx, pattern, false))
}

// GroupRules returns the rules and pauses, in order of their patterns.
func (q *Queue) GroupRules(ctx context.Context) ([]GroupRuleInfo, error) {
	rules, err := q.ledger.Rules(ctx)
	if err != nil {
		return nil, fail("list groups", "", err)
	}
	list := make([]GroupRuleInfo, 0, len(rules.ByPattern))
	for _, pattern := range slices.Sorted(maps.Keys(rules.ByPattern)) {
		r := rules.ByPattern[pattern]
		list = append(list, GroupRuleInfo{
			GroupRule: GroupRule{Pattern: pattern, Concurrency: r.Concurrency, Rate: r.Rate, Ordered: r.Ordered},
			Paused:    r.Paused, PauseOnly: r.PauseOnly,
		})
	}
	return list, nil
}

func (q *Queue) setGroupPaused(ctx context.Context, pattern string, paused bool) error {
	_, err := q.changeRule(ctx, pattern, func(r layout.GroupRule) layout.GroupRule {
		r.Paused = paused
		return r
	})
	return err
}

// changeRule returns the rule as it was.
func (q *Queue) changeRule(ctx context.Context, pattern string, change func(layout.GroupRule) layout.GroupRule) (was layout.GroupRule, err error) {
	if err := group.CheckPattern(pattern); err != nil {
		return was, err
	}
	err = q.inTurn(ctx, q.ledger.Keys.Rules, func(ctx context.Context) (err error) {
		was, err = q.ledger.UpdateRule(ctx, pattern, change)
		return err
	})
	return was, err
}
