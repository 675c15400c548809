package doctor

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/delayq/delayq/delayqueue"
	"github.com/delayq/delayq/delayqueue/internal/ledger"
)

// tolerableWait is how long a ready task or a tick may wait for a running consumer.
const tolerableWait = time.Minute

var nothingOverdue = found(TopicOverdue, "none")

func (c *checker) queues(ctx context.Context) []Finding {
	names, err := c.queueNames(ctx)
	if err != nil {
		return []Finding{failed(TopicOverdue, err)}
	}
	if len(names) == 0 {
		return []Finding{found(TopicOverdue, "there is no queue under %s", c.scope)}
	}
	var findings []Finding
	for _, name := range names {
		for _, finding := range c.queue(ctx, name) {
			finding.Queue = name
			findings = append(findings, finding)
		}
	}
	return findings
}

func (c *checker) queue(ctx context.Context, name string) []Finding {
	l := ledger.New(c.store, c.keys(name), ledger.Options{})
	defer l.Close()
	// The other checks report an error. Of a queue that is partly deleted, they would find only damage.
	if settings, err := l.Settings(ctx); err == nil && settings.Deleting {
		return []Finding{found(TopicOverdue, "the queue is being deleted, and runs no task").
			raise(LevelFailure, fmt.Sprintf("If the delete was interrupted, run 'delayq queue delete -q %s --yes' again.", name))}
	}
	overdue := c.overdue(ctx, name)
	schedules, uses := checkSchedules(ctx, l, name)
	groups, hasRules := checkGroups(ctx, l, name)
	index, inTasks := checkIndex(ctx, c.store, l.Keys)
	uses.groups = uses.groups || hasRules || inTasks
	consumers := checkConsumers(ctx, l, uses)
	return slices.Concat(overdue, consumers, schedules, groups, checkLeases(ctx, c.store, l.Keys), index, checkRetention(ctx, l))
}

func (c *checker) queueNames(ctx context.Context) ([]string, error) {
	if c.options.Queue != "" {
		return []string{c.options.Queue}, nil
	}
	return delayqueue.Queues(ctx, c.store, delayqueue.Options{Prefix: c.options.Prefix})
}

func (c *checker) overdue(ctx context.Context, queue string) []Finding {
	q, err := c.open(queue)
	if err != nil {
		return []Finding{failed(TopicOverdue, err)}
	}
	defer q.Close()
	stats, err := q.Stats(ctx)
	if err != nil {
		return []Finding{failed(TopicOverdue, err)}
	}
	limited, err := limitedGroup(ctx, q, stats)
	if err != nil {
		return []Finding{failed(TopicOverdue, err)}
	}
	tasks, ticks := judgeOverdue(stats, limited, time.Now()), overdueTicks(ctx, q, stats)
	if len(ticks) > 0 && tasks == nothingOverdue {
		return ticks
	}
	return append([]Finding{tasks}, ticks...)
}

// limitedGroup returns the group of the oldest ready task if its own limit or pause holds it back, or else nil.
func limitedGroup(ctx context.Context, q *delayqueue.Queue, stats delayqueue.Stats) (*delayqueue.GroupInfo, error) {
	if stats.OldestReady.IsZero() || time.Since(stats.OldestReady) <= tolerableWait {
		return nil, nil
	}
	behind, err := q.GroupStats(ctx, delayqueue.GroupStatsOptions{Limit: 1})
	for _, g := range behind.Groups {
		switch g.Reason {
		case delayqueue.ReasonGroupPaused, delayqueue.ReasonGroupOrder, delayqueue.ReasonGroupConcurrency, delayqueue.ReasonGroupRate:
			// With a backlog that is moving, the oldest task may have started since the queue was counted.
			if g.OldestReady.Sub(stats.OldestReady) < time.Second {
				return &g, nil
			}
		}
	}
	return nil, err
}

func judgeOverdue(stats delayqueue.Stats, limited *delayqueue.GroupInfo, now time.Time) Finding {
	served := slices.ContainsFunc(stats.Consumers, func(c delayqueue.ConsumerInfo) bool { return c.Status == delayqueue.StatusLeader })
	consume := startConsumer(stats.Queue)
	if stats.OldestReady.IsZero() {
		if stats.Running > 0 && len(stats.Consumers) == 0 {
			return found(TopicOverdue, "%d claimed by a consumer that is gone, and there is no other", stats.Running).raise(LevelFailure, consume)
		}
		return nothingOverdue
	}
	wait := now.Sub(stats.OldestReady)
	ready := max(stats.Ready, 1) // the overdue task's timer may not have fired
	late := fmt.Sprintf("%d ready, the oldest for %v", ready, wait.Round(time.Second))
	switch {
	case stats.Paused:
		return found(TopicOverdue, "%s, and the queue is paused", late).raise(LevelWarning, fmt.Sprintf("Run 'delayq resume -q %s'.", stats.Queue))
	case !served:
		return found(TopicOverdue, "%s, and there is no consumer", late).raise(LevelFailure, consume)
	case limited != nil:
		return found(TopicOverdue, "%s; its group %q holds it back (%s)", late, limited.Group, limited.Reason).
			raise(LevelWarning, fmt.Sprintf("Run 'delayq group stats -q %s' to see the groups that are behind, and their rules.", stats.Queue))
	case wait > tolerableWait:
		return found(TopicOverdue, "%s, although there is a consumer", late).
			raise(LevelWarning, "Raise the consumer's concurrency or rate, or look for slow handlers with 'delayq list --state running'.")
	default:
		return found(TopicOverdue, "%s", late)
	}
}

func startConsumer(queue string) string {
	return fmt.Sprintf("Start a consumer, as with 'delayq consume -q %s'.", queue)
}
