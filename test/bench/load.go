package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

// steady measures how long after its due time each handler starts, under a
// light and even load.
func steady(ctx context.Context, t *trial) ([]figure, error) {
	n := t.scale.count(steadyTasks)
	_, err := t.consumeDuring(ctx, n, handlers, func(ctx context.Context) error {
		return t.stream(ctx, func(sent int) bool { return sent < n })
	})
	if err != nil {
		return nil, err
	}
	return t.tally.latenessFigures(time.Time{}), nil
}

// planBulk returns the tasks for a workload that only stores them. None falls due during the trial.
func (t *trial) planBulk() []task {
	return t.tally.plan(t.scale.count(bulkTasks), time.Now().Add(time.Hour))
}

// enqueue measures storing tasks from many callers, one task a call.
func enqueue(ctx context.Context, t *trial) ([]figure, error) {
	tasks := t.planBulk()
	start := time.Now()
	err := fill(ctx, tasks, t.queue.Enqueue)
	return []figure{throughput(len(tasks), time.Since(start))}, err
}

// batch measures storing as many tasks as enqueue does, in one call.
func batch(ctx context.Context, t *trial) ([]figure, error) {
	tasks := t.planBulk()
	start := time.Now()
	err := t.queue.(batchQueue).EnqueueBatch(ctx, tasks)
	return []figure{throughput(len(tasks), time.Since(start)).against(rowKey{Workload: "enqueue"})}, err
}

// burst makes many tasks due at one instant, and measures from then until the
// last is stored as done.
func burst(handlers int) func(context.Context, *trial) ([]figure, error) {
	return func(ctx context.Context, t *trial) ([]figure, error) {
		n := t.scale.count(bulkTasks)
		var due time.Time
		finished, err := t.consumeDuring(ctx, n, handlers, func(ctx context.Context) (err error) {
			due, err = t.storeBurst(ctx, n)
			return err
		})
		return []figure{throughput(n, finished.Sub(due))}, err
	}
}

// storeBurst stores n tasks, and returns when they are due.
func (t *trial) storeBurst(ctx context.Context, n int) (time.Time, error) {
	lead := cmp.Or(t.system.burstLead, burstLead)
	if t.system.store == nil {
		lead *= time.Duration(t.members) // Each member writes every task.
	}
	lead = t.scale.duration(lead, 2*time.Second)
	// On a whole second, it is the same instant to a system that keeps only seconds.
	due := time.Now().Add(lead + time.Second).Truncate(time.Second)
	if err := t.storeAll(ctx, t.target.Groups.assign(t.tally.plan(n, due))); err != nil {
		return due, err
	}
	if time.Now().After(due) {
		return due, fmt.Errorf("storing %d tasks took over %v, so they were not all waiting when due: use an idle machine", n, lead)
	}
	return due, nil
}

// storeAll stores tasks the quickest way.
func (t *trial) storeAll(ctx context.Context, tasks []task) error {
	if q, ok := t.queue.(batchQueue); ok {
		return q.EnqueueBatch(ctx, tasks)
	}
	return fill(ctx, tasks, t.queue.Enqueue)
}

// consumeDuring starts a consumer in this process and then the producer, and
// returns the time at which the consumer had stored n tasks as done.
func (t *trial) consumeDuring(ctx context.Context, n, handlers int, produce func(context.Context) error) (time.Time, error) {
	group, ctx := errgroup.WithContext(ctx)
	joined, markJoined := context.WithCancel(ctx)
	defer markJoined()
	var finished time.Time
	group.Go(func() error {
		err := t.queue.Consume(ctx, consumer{
			handlers: handlers,
			count:    n,
			joined:   markJoined,
			handle:   func(_ context.Context, id string) { t.tally.started(id, time.Now()) },
		})
		finished = time.Now()
		return errors.Join(err, context.Cause(ctx))
	})
	group.Go(func() error {
		<-joined.Done()
		return produce(ctx)
	})
	if err := group.Wait(); err != nil {
		return finished, err
	}
	return finished, t.checkAllRan()
}

// checkAllRan is called once a consumer has reported that it stored every task as done.
func (t *trial) checkAllRan() error {
	if c := t.tally.counts(); c.waiting > 0 {
		return fmt.Errorf("the consumer finished, but %d of %d tasks never ran", c.waiting, c.waiting+c.ran)
	}
	return nil
}

// stream enqueues at a fixed rate for as long as more allows. A slow call does
// not hold up the next.
func (t *trial) stream(ctx context.Context, more func(sent int) bool) error {
	return t.streamAhead(ctx, t.scale.duration(steadyLead, 100*time.Millisecond), more)
}

// streamAhead is stream with each task due some time after its enqueueing.
func (t *trial) streamAhead(ctx context.Context, lead time.Duration, more func(sent int) bool) error {
	return pace(ctx, streamGap, more, func(sent int) task {
		next := t.tally.planOne(time.Now().Add(lead))
		next.group = t.target.Groups.of(sent)
		return next
	}, t.queue.Enqueue)
}

// pace plans a task after each gap, for as long as more allows, and sends it in the background.
func pace(ctx context.Context, gap time.Duration, more func(sent int) bool, plan func(sent int) task, send sender) error {
	calls, ctx := errgroup.WithContext(ctx)
	ticker := time.NewTicker(gap)
	defer ticker.Stop()
	for sent := 0; more(sent); sent++ {
		if _, err := receive(ctx, ticker.C); err != nil {
			calls.Go(func() error { return err })
			break
		}
		next := plan(sent)
		calls.Go(func() error { return send(ctx, next) })
	}
	return calls.Wait()
}

// A sender stores one task, and returns once it is durable.
type sender func(context.Context, task) error

// fill divides the tasks among callers that each send as fast as they can.
func fill(ctx context.Context, tasks []task, send sender) error {
	group, ctx := errgroup.WithContext(ctx)
	var taken atomic.Int64
	for range callers {
		group.Go(func() error {
			for {
				i := int(taken.Add(1)) - 1
				if i >= len(tasks) {
					return nil
				}
				if err := send(ctx, tasks[i]); err != nil {
					return err
				}
			}
		})
	}
	return group.Wait()
}
