package main

import (
	"context"
	"errors"
	"time"
)

const (
	// relayWarmUp ends halfway between two polls, so that none falls on the edge of idleSpan.
	relayWarmUp = 2500 * time.Millisecond

	idleWritesName = "writes to the store (revisions)"
)

// relayBacklog measures a relay that starts with as many rows as enqueue has tasks.
// Its time includes the relay's start, and the wait until the empty table is noticed.
func relayBacklog(ctx context.Context, t *trial) ([]figure, error) {
	o, err := t.openOutbox(ctx)
	if err != nil {
		return nil, err
	}
	defer o.Close()
	tasks := t.planBulk()
	if err := o.insert(ctx, tasks); err != nil {
		return nil, err
	}
	var rate figure
	start := time.Now()
	err = o.relayDuring(ctx, func(ctx context.Context) error {
		if err := o.awaitMoved(ctx); err != nil {
			return err
		}
		rate = throughput(len(tasks), time.Since(start))
		return o.product.wantScheduled(ctx, len(tasks))
	})
	return []figure{rate.against(rowKey{Workload: "enqueue", System: tunedRiverName})}, err
}

// relayIdle measures what a relay asks of the database and the store while no row comes.
func relayIdle(ctx context.Context, t *trial) (figures []figure, err error) {
	o, err := t.openOutbox(ctx)
	if err != nil {
		return nil, err
	}
	defer o.Close()
	err = o.relayDuring(ctx, func(ctx context.Context) error {
		if err := t.warmUpRelay(ctx, o); err != nil {
			return err
		}
		_, before, beforeErr := o.product.store.Get(ctx)
		start, queries := time.Now(), o.relayQueries.Load()
		_, err := receive(ctx, time.After(t.scale.duration(idleSpan, 2*time.Second)))
		rate := float64(o.relayQueries.Load()-queries) / time.Since(start).Seconds()
		_, after, afterErr := o.product.store.Get(ctx)
		figures = []figure{{Name: "queries a second", Value: rate}, {Name: idleWritesName, Value: float64(after - before)}}
		return errors.Join(beforeErr, err, afterErr)
	})
	return figures, err
}

// warmUpRelay has the relay move one row, so that it idles with a queue open.
func (t *trial) warmUpRelay(ctx context.Context, o *outboxQueue) error {
	if err := o.insert(ctx, t.tally.plan(1, time.Now().Add(time.Hour))); err != nil {
		return err
	}
	if err := o.awaitMoved(ctx); err != nil {
		return err
	}
	// The relay's last write for the row comes after the delete, and before its next query.
	queries := o.relayQueries.Load()
	if err := await(ctx, func() bool { return o.relayQueries.Load() > queries }); err != nil {
		return err
	}
	_, err := receive(ctx, time.After(t.scale.duration(relayWarmUp, 0)))
	return errors.Join(err, o.product.wantScheduled(ctx, 1))
}
