package delayqueue

import (
	"context"
	"slices"

	"github.com/delayq/delayq/delayqueue/internal/group"
	"github.com/delayq/delayq/delayqueue/internal/layout"
)

// reasonOfGroup explains a due task that its group holds back. The reason is empty for any other.
func (q *Queue) reasonOfGroup(ctx context.Context, task layout.Entry) (reason Reason, waitsFor string, err error) {
	rules, err := q.ledger.Rules(ctx)
	if err != nil {
		return "", "", err
	}
	limits := groupLimits{rule: rules.For(task.Group)}
	if limits.rule.Ordered {
		if limits.heads, err = q.ledger.DueHeads(ctx, task.Group, task.Slot.Time()); err != nil {
			return "", "", err
		}
	}
	if limits.usage, err = q.ledger.Usage(ctx, task.Group, limits.rule); err != nil {
		return "", "", err
	}
	reason, waitsFor = limits.reason(task, q.ledger.Now())
	return reason, waitsFor, nil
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
	limit := g.usage.Blocks(g.rule, task.Slot.ID(), now)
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
	id := task.Slot.ID()
	first := g.usage.Hold.Value.ID
	if !g.usage.Hold.Exists() {
		first = slices.MinFunc(append(slices.Clone(g.heads), task), layout.Entry.Compare).Slot.ID()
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
	if held, waiting := g.usage.HeldEntry(first.Group); waiting && held.Slot.Time() <= now {
		return held
	}
	return first
}
