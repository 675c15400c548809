package main

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
)

const (
	// sparseGap is longer than River's default cooldown, so that one commit's fetch does not hold up the next.
	sparseGap   = time.Second / 8
	sparseTasks = 120
	// defaultHandlers leaves the number to the system.
	defaultHandlers = 0
)

// commitToStart measures from the commit of a SQL transaction that enqueues a
// task until its handler starts: first with few commits, and then at steady's rate.
func commitToStart(ctx context.Context, t *trial) (figures []figure, err error) {
	if q, ok := t.queue.(sqlQueue); ok {
		return t.timeCommits(ctx, q)
	}
	o, err := t.openOutbox(ctx)
	if err != nil {
		return nil, err
	}
	defer o.Close()
	err = o.relayDuring(ctx, func(ctx context.Context) (err error) {
		figures, err = t.timeCommits(ctx, o)
		return err
	})
	return figures, err
}

func (t *trial) timeCommits(ctx context.Context, q sqlQueue) (figures []figure, err error) {
	sparse, dense := t.scale.count(sparseTasks), t.scale.count(steadyTasks)
	_, err = t.consumeDuring(ctx, sparse+dense, defaultHandlers, func(ctx context.Context) error {
		first, err := t.streamCommits(ctx, q, sparse, sparseGap)
		if err != nil {
			return err
		}
		second, err := t.streamCommits(ctx, q, dense, streamGap)
		figures = slices.Concat(first, second)
		return err
	})
	return figures, err
}

// streamCommits starts n transactions at a fixed rate, and waits until their tasks have started.
func (t *trial) streamCommits(ctx context.Context, q sqlQueue, n int, gap time.Duration) ([]figure, error) {
	start := time.Now()
	// With no due time, each system runs a task as soon as it can.
	plan := func(int) task { return t.tally.planOne(time.Time{}) }
	err := pace(ctx, gap, func(sent int) bool { return sent < n }, plan, func(ctx context.Context, next task) error {
		return pgx.BeginFunc(ctx, q, func(tx pgx.Tx) error {
			err := q.EnqueueTx(ctx, tx, next)
			// The clock starts before COMMIT is sent, since a handler can start before its answer is read.
			t.tally.setDue(next.id, time.Now())
			return err
		})
	})
	if err == nil {
		err = await(ctx, t.tally.allStarted)
	}
	if err != nil {
		return nil, err
	}
	waits, rate := t.tally.lateness(start), fmt.Sprintf(" at %d commits a second", time.Second/gap)
	river := rowKey{System: tunedRiverName}
	return []figure{
		millis("median"+rate, median(waits)).against(river),
		millis("99th percentile"+rate, percentile(waits, 99)).against(river),
	}, nil
}
