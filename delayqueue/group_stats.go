package delayqueue

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/delayq/delayq/delayqueue/internal/group"
	"github.com/delayq/delayq/delayqueue/internal/layout"
)

const (
	defaultGroupStats = 20
	maxGroupStats     = 100
	// concurrentGroups is how many groups are read at once.
	concurrentGroups = 8
)

// GroupStatsOptions select the groups that [Queue.GroupStats] describes.
type GroupStatsOptions struct {
	_ [0]func() // not comparable, so that it can gain any field

	// Pattern, if set, is a group's name or a prefix that ends in "*".
	Pattern string
	// Limit is the most groups to describe: 20 by default, and 100 at most.
	Limit int
}

// GroupStats describe the groups that have tasks due or running.
type GroupStats struct {
	// Groups start with the one that is furthest behind.
	Groups []GroupInfo `json:"groups"`
	// Partial says that other groups may have tasks due or running too. If the queue has over
	// 10,000 tasks running it is always set, and Running may be too low.
	Partial bool `json:"partial"`
}

// GroupInfo describes one group.
type GroupInfo struct {
	_ [0]func() // not comparable, so that it can gain any field

	Group string `json:"group"`
	// Rule is the pattern of the rule that applies, if there is one.
	Rule string `json:"rule,omitempty"`
	// Ready counts the tasks that are due and not running.
	Ready   int64 `json:"ready"`
	Running int64 `json:"running"`
	// OldestReady is the due time of the task that has waited longest past it, or zero.
	OldestReady time.Time `json:"oldest_ready,omitzero"`
	// Reason says why the group's next due task is not running. It is empty if none is due.
	Reason Reason `json:"reason,omitempty"`
	// WaitsFor is the ID of the task that an ordered group must finish first.
	WaitsFor string `json:"waits_for,omitempty"`
}

// GroupStats says which groups are behind, and which limit blocks each of them. It leaves out the tasks
// that have no group, and it is not one snapshot.
//
// It reads no task, and a bounded number of keys however many tasks and groups there are. So among
// thousands of groups it may miss some that are behind, and then sets Partial. A narrower Pattern finds
// them.
func (q *Queue) GroupStats(ctx context.Context, options GroupStatsOptions) (GroupStats, error) {
	stats, err := q.groupStats(ctx, options)
	return stats, fail("group stats", options.Pattern, err)
}

func (q *Queue) groupStats(ctx context.Context, options GroupStatsOptions) (GroupStats, error) {
	pattern, most := cmp.Or(options.Pattern, "*"), cmp.Or(options.Limit, defaultGroupStats)
	if err := group.CheckPattern(pattern); err != nil {
		return GroupStats{}, err
	}
	if most < 1 || most > maxGroupStats {
		return GroupStats{}, fmt.Errorf("%w: the limit is %d, and must be from 1 to %d", ErrInvalid, most, maxGroupStats)
	}
	now := q.ledger.Now()
	busy, partial, err := q.ledger.BusyGroups(ctx, pattern, most, now)
	if err != nil {
		return GroupStats{}, err
	}
	groups := make([]GroupInfo, len(busy))
	for i, g := range busy {
		groups[i] = GroupInfo{Group: g.Name, Running: g.Running, OldestReady: g.OldestDue.Std()}
	}
	slices.SortFunc(groups, furthestBehindFirst)
	groups = slices.Clone(groups[:min(most, len(groups))])
	if err := q.describeGroups(ctx, groups, now); err != nil {
		return GroupStats{}, err
	}
	groups = slices.DeleteFunc(groups, func(g GroupInfo) bool { return g.Ready == 0 && g.Running == 0 }) // they have caught up since
	slices.SortFunc(groups, furthestBehindFirst)
	return GroupStats{Groups: groups, Partial: partial || len(busy) > most}, nil
}

// furthestBehindFirst puts the groups with nothing due last, and of those the busiest first.
func furthestBehindFirst(a, b GroupInfo) int {
	switch {
	case a.OldestReady.IsZero() == b.OldestReady.IsZero():
		return cmp.Or(a.OldestReady.Compare(b.OldestReady), cmp.Compare(b.Running, a.Running), cmp.Compare(a.Group, b.Group))
	case a.OldestReady.IsZero():
		return 1
	default:
		return -1
	}
}

// describeGroups fills in all but the name and the running count of each group.
func (q *Queue) describeGroups(ctx context.Context, groups []GroupInfo, now layout.Time) error {
	if len(groups) == 0 {
		return nil
	}
	rules, err := q.ledger.Rules(ctx)
	if err != nil {
		return err
	}
	paused, err := q.ledger.Paused(ctx)
	if err != nil {
		return err
	}
	reads, ctx := errgroup.WithContext(ctx)
	reads.SetLimit(concurrentGroups)
	reasonOfConsumers := sync.OnceValues(func() (Reason, error) { return q.reasonOfConsumers(ctx) })
	for i, g := range groups {
		reads.Go(func() (err error) {
			g, err = q.describeGroup(ctx, g, rules.For(g.Group), now)
			switch {
			case err != nil || g.Ready == 0:
			case paused:
				g.Reason, g.WaitsFor = ReasonPaused, ""
			case g.Reason == "":
				g.Reason, err = reasonOfConsumers()
			}
			groups[i] = g
			return err
		})
	}
	return reads.Wait()
}

// describeGroup gives a reason only if it is the group's own.
func (q *Queue) describeGroup(ctx context.Context, g GroupInfo, rule group.Rule, now layout.Time) (GroupInfo, error) {
	info := GroupInfo{Group: g.Group, Rule: rule.Pattern, Running: g.Running}
	heads, err := q.ledger.DueHeads(ctx, g.Group, now)
	if err != nil {
		return info, err
	}
	if info.Ready, err = q.ledger.CountDue(ctx, heads, now); err != nil || info.Ready == 0 {
		return info, err
	}
	usage, err := q.ledger.Usage(ctx, g.Group, rule)
	if err != nil {
		return info, err
	}
	limits := groupLimits{rule, usage, heads}
	info.OldestReady = slices.MinFunc(heads, layout.Entry.Compare).IndexEntry.Time().Std()
	info.Reason, info.WaitsFor = limits.reason(limits.next(now), q.ledger.Now())
	return info, nil
}
