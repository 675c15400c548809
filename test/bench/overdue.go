package main

import (
	"context"
	"errors"
	"slices"
	"time"
)

const (
	overdueTasks = 200_000
	// overdueLead is the time allowed for storing a chunk before it is due.
	overdueLead = 3 * time.Second
	overdueGap  = 10 * time.Microsecond

	displacementName = "largest displacement from due order (places)"
)

// overdue lets very many tasks fall due with no consumer, and measures from when
// one joins until it has stored the last as done.
func overdue(ctx context.Context, t *trial) ([]figure, error) {
	n := t.scale.count(overdueTasks)
	if err := t.storeOverdue(ctx, n); err != nil {
		return nil, err
	}
	ran, tenth := 0, make(chan struct{})
	r, err := t.startReplica(ctx, replicaSpec{Handlers: handlers, Count: n}, func(id string, at time.Time) {
		t.tally.started(id, at)
		if ran++; ran == max(1, n/10) {
			close(tenth)
		}
	})
	if err != nil {
		return nil, err
	}
	defer r.kill()
	if _, err := receive(ctx, tenth); err != nil {
		return nil, err
	}
	first, firstErr := r.peakMemory("peak memory after a tenth")
	finished, err := receive(ctx, r.finished)
	last, lastErr := r.peakMemory("peak memory at the end")
	if err := errors.Join(firstErr, err, lastErr); err != nil {
		return nil, err
	}
	if err := t.checkAllRan(); err != nil {
		return nil, err
	}
	figures := []figure{
		throughput(n, finished.Sub(r.joined)).against(rowKey{Workload: "burst", System: t.system.name}),
		{Name: displacementName, Value: float64(t.tally.displacement())},
	}
	for i := range first {
		figures = append(figures, first[i], last[i].against(rowKey{Figure: first[i].Name, System: t.system.name}))
	}
	return figures, r.terminate(ctx)
}

// storeOverdue returns once n tasks are stored and due. Each is stored ahead of
// its time, because a time in the past would be stored as the present.
func (t *trial) storeOverdue(ctx context.Context, n int) error {
	var last time.Time
	for left := n; left > 0; left -= chunkTasks {
		first := time.Now().Add(t.scale.duration(overdueLead, time.Second))
		chunk := make([]task, min(chunkTasks, left))
		for i := range chunk {
			chunk[i] = t.tally.planOne(first.Add(time.Duration(i) * overdueGap))
		}
		stored, err := t.queue.(backlogQueue).Store(ctx, chunk)
		if err != nil {
			return err
		}
		for i, due := range stored {
			t.tally.setDue(chunk[i].id, due)
		}
		last = slices.MaxFunc(append(stored, last), time.Time.Compare)
	}
	return await(ctx, func() bool { return time.Now().After(last) })
}
