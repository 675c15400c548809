package delayqueue

import (
	"context"
	"slices"
	"sync"

	"github.com/delayq/delayq/delayqueue/internal/group"
	"github.com/delayq/delayq/delayqueue/internal/layout"
)

// limitsReader returns a function that reads a group's limits, or remembers them if it has
// read them before. It is not safe for concurrent use.
func (q *Queue) limitsReader(ctx context.Context, now layout.Time) func(name string) (groupLimits, error) {
	readRules := sync.OnceValues(func() (group.Rules, error) { return q.ledger.Rules(ctx) })
	known := make(map[string]groupLimits)
	return func(name string) (groupLimits, error) {
		if limits, ok := known[name]; ok {
			return limits, nil
		}
		rules, err := readRules()
		if err != nil {
			return groupLimits{}, err
		}
		limits := groupLimits{rule: rules.For(name)}
		if limits.rule.Ordered {
			if limits.heads, err = q.ledger.DueHeads(ctx, name, now); err != nil {
				return groupLimits{}, err
			}
		}
		if limits.usage, err = q.ledger.Usage(ctx, name, limits.rule); err != nil {
			return groupLimits{}, err
		}
		known[name] = limits
		return limits, nil
	}
}

// groupLimits is what decides whether a due task of one group can start.
type groupLimits struct {
	rule  group.Rule
	usage group.Usage
	// heads has the first due task of each priority. They matter only in an ordered group.
	heads []layout.Entry
}

var reasonOfLimit = map[group.Limit]Reason{
	group.Paused:      ReasonGroupPaused,
	group.Order:       ReasonGroupOrder,
	group.Concurrency: ReasonGroupConcurrency,
	group.Rate:        ReasonGroupRate,
}

// reason returns the limit that holds a due task back, or nothing.
func (g groupLimits) reason(task layout.Entry, now layout.Time) (reason Reason, waitsFor string) {
	limit := g.usage.Blocks(g.rule, task.IndexEntry.ID(), now)
	if limit == group.NoLimit && g.usage.UsesAllOfRate(g.rule, now) {
		limit = group.Rate
	}
	if g.rule.Ordered && limit != group.Paused {
		if id := g.waitsFor(task); id != "" {
			return ReasonGroupOrder, id
		}
	}
	return reasonOfLimit[limit], ""
}

// waitsFor returns the ID of another task that an ordered group must finish first, or nothing.
func (g groupLimits) waitsFor(task layout.Entry) string {
	id := task.IndexEntry.ID()
	first := g.usage.Hold.Value.ID
	if !g.usage.Hold.Exists() {
		first = slices.MinFunc(append(slices.Clone(g.heads), task), layout.Entry.Compare).IndexEntry.ID()
	}
	if first != id {
		return first
	}
	// The attempt of a task that was replaced or aborted keeps the group's one permit until it ends.
	if holder := g.usage.Permits[1].Value.ID; holder != id {
		return holder
	}
	return ""
}

// next returns the due task that an ordered group starts next. In any other group, every due
// task has the same reason. There must be a head.
func (g groupLimits) next(now layout.Time) layout.Entry {
	first := slices.MinFunc(g.heads, layout.Entry.Compare)
	if held, waiting := g.usage.HeldEntry(first.Group); waiting && held.IndexEntry.Time() <= now {
		return held
	}
	return first
}
