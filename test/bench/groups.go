package main

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"
)

const (
	burstGroups = 1_000
	// drainSpan is how long a million overdue groups are worked on.
	drainSpan = 20 * time.Second
)

var groupForEachTask = grouping{Count: millionTasks, Concurrency: 2}

// groupBurst is the burst, with its tasks divided among the workload's groups.
func groupBurst(ctx context.Context, t *trial) ([]figure, error) {
	figures, err := burst(handlers)(ctx, t)
	for i, f := range figures {
		figures[i] = f.against(rowKey{Workload: "burst", System: t.system.name})
	}
	return figures, err
}

// millionGroups measures a consumer beside very many groups whose one task is not due.
func millionGroups(ctx context.Context, t *trial) ([]figure, error) {
	if err := t.storeWaiting(ctx, t.scale.count(millionTasks)); err != nil {
		return nil, err
	}
	return steadyReplica(ctx, t)
}

// millionGroupsDue measures a consumer that joins when very many groups each have
// an overdue task, for a fixed time or until it has started half of them.
func millionGroupsDue(ctx context.Context, t *trial) ([]figure, error) {
	n, due := t.scale.count(millionTasks), time.Now()
	if err := t.storeBacklog(ctx, n, func(i int) (time.Time, string) { return due, t.target.Groups.of(i) }); err != nil {
		return nil, err
	}
	var ran atomic.Int64
	r, err := t.startReplica(ctx, replicaSpec{Handlers: handlers}, func(id string, at time.Time) {
		t.tally.setDue(id, due) // Only the tasks that run enter the tally.
		t.tally.started(id, at)
		ran.Add(1)
	})
	if err != nil {
		return nil, err
	}
	defer r.kill()
	span := t.scale.duration(drainSpan, time.Second)
	err = await(ctx, func() bool { return ran.Load() > int64(n/2) || ran.Load() > 0 && time.Since(r.joined) > span })
	if err != nil {
		return nil, fmt.Errorf("the consumer started no task: %w", err)
	}
	rate := throughput(int(ran.Load()), time.Since(r.joined)).against(rowKey{Workload: "burst", System: t.system.name})
	memory, err := r.peakMemory("consumer's peak memory")
	return append(memory, rate), errors.Join(err, r.terminate(ctx))
}
