package main

import (
	"context"
	"time"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue"
)

// atomicEnqueue is enqueue, with each task stored in one change with a new key of the caller's.
func atomicEnqueue(ctx context.Context, t *trial) ([]figure, error) {
	product := t.queue.(*delayq)
	tasks := t.planBulk()
	start := time.Now()
	err := fill(ctx, tasks, func(ctx context.Context, next task) error {
		key := t.target.callerPrefix() + "/" + next.id
		_, err := product.queue.Atomically(ctx, delayqueue.Atomic{
			Guards:  []backend.Guard{backend.Absent(key)},
			Writes:  []backend.Write{backend.Put(key, payload, 0)},
			Enqueue: []delayqueue.Request{request(next)},
		})
		return err
	})
	if err != nil {
		return nil, err
	}
	rate := throughput(len(tasks), time.Since(start)).against(rowKey{Workload: "enqueue", System: t.system.name})
	return []figure{rate}, product.wantScheduled(ctx, len(tasks))
}
