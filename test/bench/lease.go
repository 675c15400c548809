package main

import (
	"context"
	"fmt"
	"math"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
)

// leaseQueue is the floor with a lease for each task and no alarm, so a timer
// fires when etcd expires it.
type leaseQueue struct{ *floor }

func openLease(ctx context.Context, at target) (queue, error) {
	f, err := newFloor(ctx, at)
	if err != nil {
		return nil, err
	}
	return leaseQueue{f}, nil
}

// Enqueue rounds the delay up to a lease's whole seconds, so that none is early.
func (q leaseQueue) Enqueue(ctx context.Context, t task) error {
	granted, err := q.client.Grant(ctx, max(1, int64(math.Ceil(time.Until(t.due).Seconds()))))
	if err != nil {
		return fmt.Errorf("grant a lease: %w", err)
	}
	return q.put(t, clientv3.WithLease(granted.ID))
}

func (q leaseQueue) Consume(ctx context.Context, c consumer) error {
	// The filter hides new timers from the alarm, so only their leases fire them.
	return q.consume(ctx, c, clientv3.WithFilterPut())
}
