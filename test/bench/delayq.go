package main

import (
	"context"
	"errors"

	"github.com/delayq/delayq/backend/etcd"
	"github.com/delayq/delayq/delayqueue"
)

// delayq is the product, with its default settings.
type delayq struct {
	store *etcd.Store
	queue *delayqueue.Queue
}

func openDelayq(ctx context.Context, at target) (queue, error) {
	store, err := etcd.Open(ctx, etcdScheme+at.Endpoint)
	if err != nil {
		return nil, err
	}
	q, err := delayqueue.New(store, "bench", delayqueue.Options{Prefix: at.Prefix})
	if err != nil {
		return nil, errors.Join(err, store.Close())
	}
	return &delayq{store: store, queue: q}, nil
}

func request(t task) delayqueue.Request {
	return delayqueue.Request{ID: t.id, At: t.due, Payload: t.payload}
}

func (d *delayq) Enqueue(ctx context.Context, t task) error {
	_, err := d.queue.Enqueue(ctx, request(t))
	return err
}

func (d *delayq) EnqueueBatch(ctx context.Context, tasks []task) error {
	requests := make([]delayqueue.Request, len(tasks))
	for i, t := range tasks {
		requests[i] = request(t)
	}
	for _, result := range d.queue.EnqueueBatch(ctx, requests) {
		if result.Err != nil {
			return result.Err
		}
	}
	return nil
}

func (d *delayq) Consume(ctx context.Context, c consumer) error {
	handler := delayqueue.HandlerFunc(func(ctx context.Context, t *delayqueue.Task) error {
		c.handle(ctx, t.ID)
		return nil
	})
	return d.queue.Consume(ctx, handler, delayqueue.ConsumeOptions{
		Concurrency: c.handlers,
		Count:       c.count,
		Lease:       c.lease,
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
