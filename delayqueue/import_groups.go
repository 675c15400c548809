package delayqueue

import (
	"context"
	"maps"
	"slices"

	"github.com/delayq/delayq/delayqueue/internal/group"
	"github.com/delayq/delayq/delayqueue/internal/layout"
	"github.com/delayq/delayq/delayqueue/internal/ledger"
	"github.com/delayq/delayq/delayqueue/internal/state"
)

// restoreRules stores the rules and pauses of groups, and tells refused of each pattern for which
// the queue has other limits.
func (q *Queue) restoreRules(ctx context.Context, rules map[string]layout.GroupRule, refused func(pattern string) error) error {
	for _, pattern := range slices.Sorted(maps.Keys(rules)) {
		saved := rules[pattern]
		was, err := q.changeRule(ctx, pattern, func(existing layout.GroupRule) layout.GroupRule {
			return restoredRule(existing, saved)
		})
		if err == nil && limitsClash(was, saved) {
			err = refused(pattern)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// restoredRule adds to a pattern the limits or the pause that it lacks, and takes nothing away.
func restoredRule(existing, saved layout.GroupRule) layout.GroupRule {
	if limitsClash(existing, saved) {
		return existing
	}
	if existing.PauseOnly {
		existing.Concurrency, existing.Rate, existing.Ordered, existing.PauseOnly = saved.Concurrency, saved.Rate, saved.Ordered, saved.PauseOnly
	}
	existing.Paused = existing.Paused || saved.Paused
	return existing
}

func limitsClash(a, b layout.GroupRule) bool {
	return !a.PauseOnly && !b.PauseOnly && (a.Concurrency != b.Concurrency || a.Rate != b.Rate || a.Ordered != b.Ordered)
}

// restoreTask stores one task of an export. If its group already waits for another task here, the
// group goes on waiting for that one.
func (q *Queue) restoreTask(ctx context.Context, id string, record layout.Record) error {
	if record.Held {
		usage, err := ledger.WithRetries(ctx, func(ctx context.Context) (group.Usage, error) {
			return q.ledger.Usage(ctx, record.Group, group.Rule{Ordered: true})
		})
		if err != nil {
			return err
		}
		record.Held = !usage.Hold.Exists()
	}
	_, err := q.always().add(ctx, &state.NewTask{ID: id, Record: record, Transition: state.Restore(record)})
	return err
}
