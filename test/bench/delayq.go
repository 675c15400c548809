package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/backend/etcd"
	"github.com/delayq/delayq/backend/redis"
	"github.com/delayq/delayq/delayqueue"
)

const queueName = "bench"

// delayq is the product, with its default settings.
type delayq struct {
	store backend.Store
	queue *delayqueue.Queue
}

func openDelayq(ctx context.Context, at target) (queue, error) {
	store, err := etcd.Open(ctx, etcdScheme+at.Endpoint)
	if err != nil {
		return nil, err
	}
	return newDelayq(ctx, store, at)
}

func openDelayqOnRedis(ctx context.Context, at target) (queue, error) {
	store, err := redis.Open(ctx, at.Endpoint)
	if err != nil {
		return nil, err
	}
	return newDelayq(ctx, store, at)
}

func newDelayq(ctx context.Context, store backend.Store, at target) (queue, error) {
	q, err := delayqueue.New(store, queueName, delayqueue.Options{Prefix: at.Prefix})
	if err != nil {
		return nil, errors.Join(err, store.Close())
	}
	d := &delayq{store: store, queue: q}
	if g := at.Groups; g.Count > 0 {
		rule := delayqueue.GroupRule{Pattern: groupPrefix + "*", Concurrency: g.Concurrency, Rate: g.Rate}
		if err := q.SetGroup(ctx, rule); err != nil {
			return nil, errors.Join(err, d.Close())
		}
	}
	return d, nil
}

func request(t task) delayqueue.Request {
	return delayqueue.Request{ID: t.id, Group: t.group, At: t.due, Payload: t.payload}
}

func (d *delayq) Enqueue(ctx context.Context, t task) error {
	_, err := d.queue.Enqueue(ctx, request(t))
	return err
}

func (d *delayq) EnqueueBatch(ctx context.Context, tasks []task) error {
	_, err := d.Store(ctx, tasks)
	return err
}

func (d *delayq) Store(ctx context.Context, tasks []task) ([]time.Time, error) {
	requests := make([]delayqueue.Request, len(tasks))
	for i, t := range tasks {
		requests[i] = request(t)
	}
	due := make([]time.Time, len(tasks))
	for i, result := range d.queue.EnqueueBatch(ctx, requests) {
		if result.Err != nil {
			return nil, result.Err
		}
		due[i] = result.Task.Due
	}
	return due, nil
}

// wantScheduled fails unless the queue holds n tasks that are not due yet.
func (d *delayq) wantScheduled(ctx context.Context, n int) error {
	stats, err := d.queue.Stats(ctx)
	if err == nil && stats.Scheduled != int64(n) {
		return fmt.Errorf("the queue holds %d scheduled tasks, and should hold %d", stats.Scheduled, n)
	}
	return err
}

func (d *delayq) List(ctx context.Context, options delayqueue.ListOptions) (delayqueue.TaskPage, error) {
	return d.queue.List(ctx, options)
}

func (d *delayq) Consume(ctx context.Context, c consumer) error {
	handler := delayqueue.HandlerFunc(func(ctx context.Context, t *delayqueue.Task) error {
		if c.claimed != nil {
			c.claimed(t.Started)
		}
		if c.handle(ctx, t.ID); c.result != nil {
			return delayqueue.SetResult(ctx, c.result)
		}
		return nil
	})
	return d.queue.Consume(ctx, handler, delayqueue.ConsumeOptions{
		Concurrency: c.handlers,
		Count:       c.count,
		Lease:       c.lease,
		Takeover:    c.takeover,
		OnStatus: func(status delayqueue.ConsumerStatus) {
			if status == delayqueue.StatusLeader || status == delayqueue.StatusStandby {
				c.joined()
			}
		},
	})
}

func (d *delayq) Close() error {
	return errors.Join(d.queue.Close(), d.store.Close())
}
