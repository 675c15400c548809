package main

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/delayq/delayq/delayqueue"
)

const (
	millionTasks = 1_000_000
	// The waiting tasks are due evenly over backlogSpan, from backlogLead on.
	backlogLead = time.Hour
	backlogSpan = 72 * time.Hour

	pageTasks, longestPage = 100, 1000
	// pageReads is how many times a page is read for one figure, their median.
	pageReads = 5
)

// million measures a consumer on an empty queue, and again once very many tasks
// wait there.
func million(ctx context.Context, t *trial) ([]figure, error) {
	empty, err := t.measureConsumer(ctx)
	if err != nil {
		return nil, fmt.Errorf("on the empty queue: %w", err)
	}
	n := max(t.scale.count(millionTasks), 2*longestPage)
	if err := t.storeWaiting(ctx, n); err != nil {
		return nil, err
	}
	full, err := t.measureConsumer(ctx)
	if err != nil {
		return nil, fmt.Errorf("on the full queue: %w", err)
	}
	var figures []figure
	for i := range empty {
		empty[i].Name, full[i].Name = "empty: "+empty[i].Name, "full: "+full[i].Name
		figures = append(figures, empty[i], full[i].against(rowKey{Figure: empty[i].Name, System: t.system.name}))
	}
	pages, err := t.timePages(ctx, n/20)
	return append(figures, pages...), err
}

// measureConsumer measures lateness, memory, handover and failover.
func (t *trial) measureConsumer(ctx context.Context) ([]figure, error) {
	var figures []figure
	for _, step := range []func(context.Context, *trial) ([]figure, error){steadyReplica, handover, failover} {
		more, err := step(ctx, t)
		if err != nil {
			return nil, err
		}
		figures = append(figures, more...)
	}
	return figures, nil
}

// steadyReplica is steady with the consumer in a process of its own.
func steadyReplica(ctx context.Context, t *trial) ([]figure, error) {
	r, err := t.startReplica(ctx, replicaSpec{Handlers: handlers}, t.tally.started)
	if err != nil {
		return nil, err
	}
	defer r.kill()
	if err := t.stream(ctx, func(sent int) bool { return sent < t.scale.count(steadyTasks) }); err != nil {
		return nil, err
	}
	if err := await(ctx, t.tally.allStarted); err != nil {
		return nil, err
	}
	memory, err := r.peakMemory("consumer's peak memory")
	if err != nil {
		return nil, err
	}
	return append(t.tally.latenessFigures(r.joined), memory...), r.terminate(ctx)
}

// storeWaiting stores a backlog of which no task is meant to run.
func (t *trial) storeWaiting(ctx context.Context, n int) error {
	first, gap := time.Now().Add(backlogLead), backlogSpan/time.Duration(n)
	return t.storeBacklog(ctx, n, func(i int) (time.Time, string) {
		return first.Add(time.Duration(i) * gap), t.target.Groups.of(i)
	})
}

// timePages times three pages, of which the later one is at least depth tasks in.
func (t *trial) timePages(ctx context.Context, depth int) ([]figure, error) {
	q := t.queue.(backlogQueue)
	var later string
	for skipped := 0; skipped < depth; skipped += longestPage {
		page, err := q.List(ctx, delayqueue.ListOptions{Limit: longestPage, After: later})
		if err != nil {
			return nil, err
		}
		later = page.Next
	}
	var figures []figure
	for _, page := range []struct {
		name    string
		options delayqueue.ListOptions
	}{
		{"first page", delayqueue.ListOptions{}},
		{"later page", delayqueue.ListOptions{After: later}},
		{"first scheduled page", delayqueue.ListOptions{Filter: delayqueue.Filter{State: delayqueue.StateScheduled}}},
	} {
		took, err := timePage(ctx, q, page.options)
		if err != nil {
			return nil, fmt.Errorf("list the %s: %w", page.name, err)
		}
		figures = append(figures, millis("list: "+page.name, took))
	}
	return figures, nil
}

func timePage(ctx context.Context, q backlogQueue, options delayqueue.ListOptions) (time.Duration, error) {
	options.Limit = pageTasks
	took := make([]time.Duration, pageReads)
	for i := range took {
		start := time.Now()
		page, err := q.List(ctx, options)
		if took[i] = time.Since(start); err != nil {
			return 0, err
		}
		if len(page.Tasks) != pageTasks {
			return 0, fmt.Errorf("it has %d tasks, not %d", len(page.Tasks), pageTasks)
		}
	}
	slices.Sort(took)
	return median(took), nil
}
