package main

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"
)

// failover kills the leader in the middle of one task while another waits, and
// measures until the standby starts each. The lease is nearly fresh at the
// kill, which is the worst case. The killed attempt is not in the tally, so the
// standby's run of that task does not count as a repeat.
func failover(ctx context.Context, t *trial) ([]figure, error) {
	lease := t.scale.duration(consumerLease, 2*time.Second)
	var busy atomic.Bool
	// With its one handler stuck, the leader cannot claim the waiting task.
	leader, err := t.startReplica(ctx, replicaSpec{Handlers: 1, Lease: lease, Stuck: true},
		func(string, time.Time) { busy.Store(true) })
	if err != nil {
		return nil, err
	}
	defer leader.kill()
	standby, err := t.startReplica(ctx, replicaSpec{Handlers: handlers, Lease: lease}, t.tally.started)
	if err != nil {
		return nil, err
	}
	defer standby.kill()

	running := t.tally.planOne(time.Now())
	if err := t.queue.Enqueue(ctx, running); err != nil {
		return nil, err
	}
	if err := await(ctx, busy.Load); err != nil {
		return nil, fmt.Errorf("the leader did not start its task: %w", err)
	}
	waiting := t.tally.planOne(time.Now().Add(lease / 4))
	if err := t.queue.Enqueue(ctx, waiting); err != nil {
		return nil, err
	}

	killed := time.Now()
	leader.kill()
	if err := t.drain(ctx, standby); err != nil {
		return nil, err
	}
	return []figure{
		millis("lease", lease),
		millis("kill to the running task", t.tally.firstStart(running.id).Sub(killed)),
		millis("kill to the waiting task", t.tally.firstStart(waiting.id).Sub(killed)),
	}, nil
}

// handover sends the leader SIGTERM under a steady stream, and measures until
// the standby's first handler starts. That includes the claim, and up to one gap
// between tasks.
func handover(ctx context.Context, t *trial) ([]figure, error) {
	var led atomic.Int64
	enough, markEnough := context.WithCancel(ctx)
	defer markEnough()
	leader, err := t.startReplica(ctx, replicaSpec{Handlers: handlers}, func(id string, at time.Time) {
		t.tally.started(id, at)
		if led.Add(1) >= int64(t.scale.count(handoverTasks)) {
			markEnough()
		}
	})
	if err != nil {
		return nil, err
	}
	defer leader.kill()
	var tookOver atomic.Pointer[time.Time]
	standby, err := t.startReplica(ctx, replicaSpec{Handlers: handlers}, func(id string, at time.Time) {
		t.tally.started(id, at)
		tookOver.CompareAndSwap(nil, &at)
	})
	if err != nil {
		return nil, err
	}
	defer standby.kill()

	streamed := make(chan error, 1)
	go func() {
		defer markEnough()
		streamed <- t.stream(ctx, func(int) bool { return tookOver.Load() == nil })
	}()
	<-enough.Done()
	signalled := time.Now()
	if err := leader.terminate(ctx); err != nil {
		t.abort(fmt.Errorf("stop the leader: %w", err))
	}
	if err := <-streamed; err != nil {
		return nil, err
	}
	if tookOver.Load().Before(signalled) {
		return nil, errors.New("the standby ran a task before the leader was told to stop")
	}
	return []figure{millis("SIGTERM to the next claim", tookOver.Load().Sub(signalled))}, t.drain(ctx, standby)
}

// drain waits for every task to start, and then for the replica to stop, so that
// the tally has all of its runs.
func (t *trial) drain(ctx context.Context, replica *child) error {
	if err := await(ctx, func() bool { return t.tally.counts().waiting == 0 }); err != nil {
		return fmt.Errorf("%d tasks never ran: %w", t.tally.counts().waiting, err)
	}
	return replica.terminate(ctx)
}
