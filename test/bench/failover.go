package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"
)

const (
	// waitingLead is how long after the kill the waiting task is due.
	waitingLead = 2 * time.Second
	// recoveryCap is how long failover waits for the tasks to start.
	recoveryCap  = 2 * time.Minute
	takeoverTime = 500 * time.Millisecond
)

// failover kills a consumer in the middle of one task while another waits, and
// measures until a second consumer starts each. The lease is nearly fresh at the
// kill, which is the worst case. The killed attempt is not in the tally, so the
// second run of that task does not count as a repeat.
func failover(ctx context.Context, t *trial) ([]figure, error) {
	lease := t.scale.duration(consumerLease, 2*time.Second)
	var busy atomic.Bool
	// With its one handler stuck, the first consumer cannot claim the waiting task.
	first, err := t.startReplica(ctx, replicaSpec{Handlers: 1, Lease: lease, Stuck: true},
		func(string, time.Time) { busy.Store(true) })
	if err != nil {
		return nil, err
	}
	defer first.kill()
	running := t.tally.planOne(time.Now())
	if err := t.queue.Enqueue(ctx, running); err != nil {
		return nil, err
	}
	if err := await(ctx, busy.Load); err != nil {
		return nil, fmt.Errorf("the first consumer did not start its task: %w", err)
	}
	// The second consumer starts only now, or a peer's could take the running task itself.
	second, err := t.startReplica(ctx, replicaSpec{Handlers: handlers, Lease: lease}, t.tally.started)
	if err != nil {
		return nil, err
	}
	defer second.kill()
	waiting := t.tally.planOne(time.Now().Add(waitingLead))
	if err := t.queue.Enqueue(ctx, waiting); err != nil {
		return nil, err
	}

	killed, limit := time.Now(), t.scale.duration(recoveryCap, 10*time.Second)
	first.kill()
	if err := await(ctx, func() bool { return t.tally.allStarted() || time.Since(killed) > limit }); err != nil {
		return nil, err
	}
	untilStart := func(name string, of task) figure {
		if start := t.tally.firstStart(of.id); !start.IsZero() {
			return millis(name, start.Sub(killed))
		}
		return over(name, limit)
	}
	figures := []figure{untilStart("kill to the running task", running), untilStart("kill to the waiting task", waiting)}
	return figures, second.terminate(ctx)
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
	return []figure{millis("SIGTERM to the next claim", tookOver.Load().Sub(signalled))}, t.stopAfterAllStart(ctx, standby)
}

// takeover kills the leader under a steady stream, while the standby has a takeover time. It
// measures the tasks that fall due after the kill. One that the leader had claimed waits for
// its lease, as in failover.
func takeover(ctx context.Context, t *trial) ([]figure, error) {
	lease := t.scale.duration(consumerLease, 2*time.Second)
	spec := replicaSpec{Handlers: handlers, Lease: lease, Takeover: takeoverTime, ReportAtOnce: true}
	leader, err := t.startReplica(ctx, spec, t.tally.started)
	if err != nil {
		return nil, err
	}
	defer leader.kill()
	standby, err := t.startReplica(ctx, spec, t.tally.started)
	if err != nil {
		return nil, err
	}
	defer standby.kill()
	var killed time.Time
	n := t.scale.count(steadyTasks)
	err = t.stream(ctx, func(sent int) bool {
		if sent == n/2 {
			leader.kill()
			killed = time.Now()
		}
		return sent < n
	})
	if err == nil {
		err = t.stopAfterAllStart(ctx, standby)
	}
	if err != nil {
		return nil, err
	}
	return []figure{millis("worst lateness", slices.Max(t.tally.lateness(killed)))}, nil
}

// stopAfterAllStart waits for every task to start, and then for the replica to stop, so that
// the tally has all of its runs.
func (t *trial) stopAfterAllStart(ctx context.Context, r *replica) error {
	if err := await(ctx, t.tally.allStarted); err != nil {
		return fmt.Errorf("%d tasks never ran: %w", t.tally.counts().waiting, err)
	}
	return r.terminate(ctx)
}
