//go:build linux

package outbox_test

import (
	"context"
	"errors"
	"sync"
	"testing"
	"time"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue"
)

// finishAndPurge completes each task that falls due. It returns a function that purges a
// finished task in the background, so that the queue soon has no trace of its row.
func finishAndPurge(t *testing.T, store backend.Store) (purge func(id string)) {
	open := func(options delayqueue.Options) *delayqueue.Queue {
		q, err := delayqueue.New(store, queueName, options)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = q.Close() })
		return q
	}
	// A task can be purged a minute after it finishes, so the purger's clock is ahead.
	consumer, purger := open(delayqueue.Options{}), open(delayqueue.Options{Clock: func() time.Time { return time.Now().Add(time.Hour) }})

	var running sync.WaitGroup
	t.Cleanup(running.Wait)
	run := func(work func(context.Context) error) {
		running.Go(func() {
			if err := work(t.Context()); err != nil && t.Context().Err() == nil {
				t.Error(err)
			}
		})
	}
	run(func(ctx context.Context) error {
		succeed := delayqueue.HandlerFunc(func(context.Context, *delayqueue.Task) error { return nil })
		return consumer.Consume(ctx, succeed, delayqueue.ConsumeOptions{Concurrency: 64})
	})
	return func(id string) {
		run(func(ctx context.Context) error {
			return retry(ctx, func(ctx context.Context) error {
				// A task that is not finished was enqueued again, which the check reports.
				if err := purger.Purge(ctx, id); !errors.Is(err, delayqueue.ErrNotFound) && !errors.Is(err, delayqueue.ErrUnfinished) {
					return err
				}
				return nil
			})
		})
	}
}
