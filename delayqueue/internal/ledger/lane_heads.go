package ledger

import (
	"context"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue/internal/chunk"
	"github.com/delayq/delayq/delayqueue/internal/layout"
)

// lanesPerGroup is the number of priorities.
const lanesPerGroup = layout.MaxPriority - layout.MinPriority + 1

// DueHeads returns the first task of each of a group's lanes, if it is due by a time.
func (l *Ledger) DueHeads(ctx context.Context, name string, by layout.Time) ([]layout.Entry, error) {
	lanes := l.Keys.Lane.Between(layout.GroupStart(name), layout.GroupEnd(name))
	heads, _, err := l.dueHeads(ctx, lanes, by, headBudget{reads: lanesPerGroup, keysPerRead: 32})
	return heads, err
}

// headBudget bounds the work of dueHeads.
type headBudget struct{ reads, keysPerRead int }

// dueHeads returns the first task of each lane in a range, if it is due by a time. Each read
// skips the rest of the lane that the last one ended in, so a long lane costs one read.
// It reports whether the budget ended before the range did.
func (l *Ledger) dueHeads(ctx context.Context, lanes backend.Range, by layout.Time, budget headBudget) (heads []layout.Entry, more bool, _ error) {
	for range budget.reads {
		page, err := l.Store.List(ctx, backend.Query{Range: lanes, Limit: budget.keysPerRead, KeysOnly: true, Wide: true})
		if err != nil {
			return nil, false, err
		}
		for _, stored := range page.Entries {
			if stored.Key < lanes.Start {
				continue
			}
			head, ok := l.Keys.Lane.Entry(stored)
			if !ok {
				lanes.Start = backend.Successor(stored.Key)
				continue
			}
			lanes.Start = l.Keys.Lane.At(layout.LaneEnd(head.Group, head.Priority))
			if head.IndexEntry.Time() <= by {
				heads = append(heads, head)
			}
		}
		if !page.More {
			return heads, false, nil
		}
	}
	return heads, true, nil
}

// CountDue returns how many tasks are due by a time in the lanes that have these heads.
func (l *Ledger) CountDue(ctx context.Context, heads []layout.Entry, by layout.Time) (int64, error) {
	ranges := make([]backend.Range, len(heads))
	for i, head := range heads {
		ranges[i] = l.Keys.Lane.Between(layout.LaneStart(head.Group, head.Priority), layout.LaneAfter(head.Group, head.Priority, by))
	}
	return chunk.Total(ctx, l.Store, ranges...)
}
