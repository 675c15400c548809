//go:build linux

package main

import (
	"context"
	"fmt"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/backend/etcd"
	"github.com/delayq/delayq/backend/redis"
	"github.com/delayq/delayq/delayqueue"
)

// Stores are filled through the library, which is quicker than the command.

// keptHistory lets Redis replay all that is written. An eighth of maxmemory still bounds it.
const keptHistory = 1 << 40

func (s *server) openStore(ctx context.Context) (backend.Store, error) {
	if strings.HasPrefix(s.StoreURL, "redis:") {
		return redis.Open(ctx, s.StoreURL, redis.WithHistory(0, keptHistory))
	}
	return etcd.Open(ctx, s.StoreURL)
}

func (s *server) withQueue(ctx context.Context, use func(*delayqueue.Queue) error) error {
	store, err := s.openStore(ctx)
	if err != nil {
		return err
	}
	defer store.Close()
	return withQueue(store, queueName, use)
}

func withQueue(store backend.Store, name string, use func(*delayqueue.Queue) error) error {
	q, err := delayqueue.New(store, name, delayqueue.Options{})
	if err != nil {
		return err
	}
	defer q.Close()
	return use(q)
}

func tomorrow() time.Time { return time.Now().Add(24 * time.Hour) }

// fill enqueues count copies of a request, with the IDs that [taskID] gives.
func fill(ctx context.Context, q *delayqueue.Queue, count int, request delayqueue.Request) error {
	const batchBytes, bytesBesidePayload = 8 << 20, 2 << 10
	batchSize := batchBytes / (len(request.Payload) + bytesBesidePayload)
	batches, ctx := errgroup.WithContext(ctx)
	batches.SetLimit(2)
	for first := 0; first < count; first += batchSize {
		batches.Go(func() error {
			requests := make([]delayqueue.Request, min(batchSize, count-first))
			for i := range requests {
				requests[i] = request
				requests[i].ID = taskID(first + i)
			}
			for _, result := range q.EnqueueBatch(ctx, requests) {
				if result.Err != nil {
					return fmt.Errorf("fill the store: %w", result.Err)
				}
			}
			return nil
		})
	}
	return batches.Wait()
}
