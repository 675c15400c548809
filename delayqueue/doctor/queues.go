package doctor

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/delayq/delayq/delayqueue"
	"github.com/delayq/delayq/delayqueue/internal/ledger"
)

// tolerableWait is how long a ready task may wait for a running consumer.
const tolerableWait = time.Minute

func (e *exam) queues(ctx context.Context) []Finding {
	names, err := e.queueNames(ctx)
	if err != nil {
		return []Finding{failed(TopicOverdue, err)}
	}
	if len(names) == 0 {
		return []Finding{found(TopicOverdue, "there is no queue under %s", e.scope)}
	}
	var findings []Finding
	for _, name := range names {
		for _, finding := range e.queue(ctx, name) {
			finding.Queue = name
			findings = append(findings, finding)
		}
	}
	return findings
}

func (e *exam) queue(ctx context.Context, name string) []Finding {
	l := ledger.New(e.store, e.keys(name), ledger.Options{})
	defer l.Close()
	return slices.Concat([]Finding{e.overdue(ctx, name)}, checkConsumers(ctx, l), checkSchedules(ctx, l, name),
		checkLeases(ctx, e.store, l.Keys), checkIndex(ctx, e.store, l.Keys), checkRetention(ctx, l))
}

func (e *exam) queueNames(ctx context.Context) ([]string, error) {
	if e.options.Queue != "" {
		return []string{e.options.Queue}, nil
	}
	return delayqueue.Queues(ctx, e.store, delayqueue.Options{Prefix: e.options.Prefix})
}

func (e *exam) overdue(ctx context.Context, queue string) Finding {
	q, err := e.open(queue)
	if err != nil {
		return failed(TopicOverdue, err)
	}
	defer q.Close()
	stats, err := q.Stats(ctx)
	if err != nil {
		return failed(TopicOverdue, err)
	}
	return judgeOverdue(stats, time.Now())
}

func judgeOverdue(stats delayqueue.Stats, now time.Time) Finding {
	served := slices.ContainsFunc(stats.Consumers, func(c delayqueue.ConsumerInfo) bool { return c.Status == delayqueue.StatusLeader })
	consume := fmt.Sprintf("Start a consumer, as with 'delayq consume -q %s'.", stats.Queue)
	if stats.OldestReady.IsZero() {
		if stats.Running > 0 && len(stats.Consumers) == 0 {
			return found(TopicOverdue, "%d claimed by a consumer that is gone, and there is no other", stats.Running).raise(LevelFailure, consume)
		}
		return found(TopicOverdue, "none")
	}
	wait := now.Sub(stats.OldestReady)
	ready := max(stats.Ready, 1) // the overdue task's timer may not have fired
	late := fmt.Sprintf("%d ready, the oldest for %v", ready, wait.Round(time.Second))
	switch {
	case stats.Paused:
		return found(TopicOverdue, "%s, and the queue is paused", late).raise(LevelWarning, fmt.Sprintf("Run 'delayq resume -q %s'.", stats.Queue))
	case !served:
		return found(TopicOverdue, "%s, and there is no consumer", late).raise(LevelFailure, consume)
	case wait > tolerableWait:
		return found(TopicOverdue, "%s, although there is a consumer", late).
			raise(LevelWarning, "Raise the consumer's concurrency or rate, or look for slow handlers with 'delayq list --state running'.")
	default:
		return found(TopicOverdue, "%s", late)
	}
}
