package main

import (
	"context"
	"fmt"
	"sync"
	"time"
)

// A replicaSpec describes a consumer that runs as a child process.
type replicaSpec struct {
	System   string
	Target   target
	Handlers int
	Lease    time.Duration
	Takeover time.Duration
	// Stuck makes each handler wait until the process is told to stop.
	Stuck bool
	// BacklogWork is how long a handler takes over a task of the backlog.
	BacklogWork time.Duration
	// ReportAtOnce reports each start before the handler returns, so that a kill loses none.
	ReportAtOnce bool
	// Count, if set, is how many tasks to store as done.
	Count int
	// Result is what each handler returns.
	Result []byte
}

// A replica is a consumer in a child process.
type replica struct {
	*child
	joined time.Time
	// finished gets the time at which it stopped consuming.
	finished chan time.Time
}

// startReplica returns once the consumer has joined, so the first one started
// is the leader. It calls started for each run of a task, one call at a time.
func (t *trial) startReplica(ctx context.Context, spec replicaSpec, started func(id string, at time.Time)) (*replica, error) {
	spec.System, spec.Target = t.system.name, t.target
	finished := make(chan time.Time, 1)
	process, ready, err := startChild(ctx, role{Replica: &spec}, func(m message) {
		if m.Task == "" {
			finished <- m.At
			return
		}
		started(m.Task, m.At)
	}, t.abort)
	if err != nil {
		return nil, fmt.Errorf("start a consumer: %w", err)
	}
	return &replica{child: process, joined: ready.At, finished: finished}, nil
}

func runReplica(ctx context.Context, spec replicaSpec, send func(message)) error {
	q, err := openSystem(ctx, spec.System, spec.Target)
	if err != nil {
		return err
	}
	defer q.Close()
	ready := sync.OnceFunc(func() { send(message{At: time.Now()}) })
	err = q.Consume(ctx, consumer{
		handlers: spec.Handlers,
		count:    spec.Count,
		lease:    spec.Lease,
		takeover: spec.Takeover,
		result:   spec.Result,
		joined:   ready,
		handle: func(_ context.Context, id string) {
			send(message{Task: id, At: time.Now()})
			if inBacklog(id) {
				time.Sleep(spec.BacklogWork)
			}
			if spec.Stuck {
				<-ctx.Done()
			}
		},
	})
	if err != nil {
		return err
	}
	send(message{At: time.Now()})
	<-ctx.Done() // The parent may still want to read this process's memory use.
	return nil
}

func openSystem(ctx context.Context, name string, at target) (queue, error) {
	chosen, err := choose(systems, name)
	if err != nil {
		return nil, err
	}
	return chosen[0].open(ctx, at)
}
