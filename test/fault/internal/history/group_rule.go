package history

import "strings"

// rules are the stored rules, by their patterns.
type rules map[string]Value

// rule is what applies to one group.
type rule struct {
	Limits
	pattern string
	paused  bool
}

// of returns the limits of a group's closest rule, and whether any pattern that matches is paused.
func (rs rules) of(group string) (closest rule) {
	best := -1
	for pattern, stored := range rs {
		prefix, wild := strings.CutSuffix(pattern, "*")
		closeness := len(prefix)
		switch {
		case pattern == group:
			closeness++ // closer than a prefix that is the whole name
		case !wild || !strings.HasPrefix(group, prefix):
			continue
		}
		closest.paused = closest.paused || stored.Paused
		if !stored.PauseOnly && closeness > best {
			best, closest.pattern, closest.Limits = closeness, pattern, stored.Limits
		}
	}
	if closest.Ordered {
		closest.Concurrency = 1
	}
	return closest
}

// changeRule follows the put or delete of a rule. A pause leaves the counts of its groups alone.
func (r *replay) changeRule(change *Change) {
	if r.rules[change.ID] = change.Value; change.Deleted {
		delete(r.rules, change.ID)
	}
	for _, g := range r.groups {
		was, busy := g.rule, len(g.waiting)+len(g.running) > 0
		if g.rule = r.rules.of(g.name); g.rule.Limits != was.Limits {
			g.counted, g.starts, g.limitsSince = nil, nil, change.Revision
		}
		if busy && g.rule.Limits != was.Limits {
			r.Groups.RuleChanges++
		}
		if busy && g.rule.paused && !was.paused {
			r.Groups.Pauses++
		}
	}
}

// checkRule requires a claim to name the rule that was stored at its revision.
func (r *replay) checkRule(g *group, claim *Change) {
	switch stated := claim.Value; {
	case g.rule.paused:
		r.broken(CurrentRule, claim.ID, "revision %d claimed it while group %q was paused", claim.Revision, g.name)
	case stated.Group != g.name || stated.Pattern != g.rule.pattern:
		r.broken(CurrentRule, claim.ID, "revision %d claimed it for group %q under rule %q, and it was in %q under %q",
			claim.Revision, stated.Group, stated.Pattern, g.name, g.rule.pattern)
	}
}
