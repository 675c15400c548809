// Package group has the arithmetic of groups: which rule applies to a group, and whether its
// limits let another task start. It does no I/O and reads no clock.
//
// What a process knows here is only a hint. The guards of a claim enforce the limits; see [Candidate].
package group

import (
	"fmt"
	"strings"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue/internal/layout"
	"github.com/delayq/delayq/delayqueue/internal/limit"
)

// MaxRules is the most patterns that a queue has rules or pauses for.
const MaxRules = 1000

// Rules are all the rules of a queue, as of one revision. They are never changed once read.
type Rules struct {
	ByPattern map[string]layout.GroupRule
	// Revision is that of the key that every change of a rule rewrites, or zero.
	Revision int64
}

// Rule is what applies to one group.
type Rule struct {
	// Pattern is that of the closest rule, or empty if there is none.
	Pattern string
	// Concurrency is 1 for an ordered group. Zero is no limit, as it is for Rate.
	Concurrency int
	Rate        float64
	Ordered     bool
	// PausedBy is the closest pattern that is paused, or empty.
	PausedBy string
}

// For returns what applies to a group. The limits are those of its own name, or else of the
// longest prefix. A pause of any pattern that matches holds. Tasks with no group have no rule.
func (rs Rules) For(name string) (rule Rule) {
	if name == "" || len(rs.ByPattern) == 0 {
		return rule
	}
	try := func(pattern string) {
		stored, ok := rs.ByPattern[pattern]
		if stored.Paused && rule.PausedBy == "" {
			rule.PausedBy = pattern
		}
		if ok && !stored.PauseOnly && rule.Pattern == "" {
			rule.Pattern, rule.Concurrency, rule.Rate, rule.Ordered = pattern, stored.Concurrency, stored.Rate, stored.Ordered
		}
	}
	try(name)
	for length := len(name); length >= 0; length-- {
		try(name[:length] + "*")
	}
	if rule.Ordered {
		rule.Concurrency = 1
	}
	return rule
}

// Matches reports whether a pattern covers a group. None covers the tasks with no group.
func Matches(pattern, name string) bool {
	prefix, isPrefix := strings.CutSuffix(pattern, "*")
	return name != "" && (name == pattern || isPrefix && strings.HasPrefix(name, prefix))
}

// CheckPattern refuses what is neither a group's name nor a prefix that ends in "*".
func CheckPattern(pattern string) error {
	prefix := strings.TrimSuffix(pattern, "*")
	if err := limit.Text("pattern", prefix); err != nil {
		return err
	}
	if pattern == "" || strings.Contains(prefix, "*") {
		return fmt.Errorf(`%w: the pattern is %q, and must be a group's name or a prefix with one "*" at its end, such as "tenant:*"`,
			backend.ErrInvalid, pattern)
	}
	return nil
}
