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
	// Stuck makes each handler wait until it is cancelled.
	Stuck bool
}

// startReplica returns once the consumer has joined, so the first one started
// is the leader. It calls started for each run of a task, one call at a time.
func (t *trial) startReplica(ctx context.Context, spec replicaSpec, started func(id string, at time.Time)) (*child, error) {
	spec.System, spec.Target = t.system.name, t.target
	replica, _, err := startChild(ctx, role{Replica: &spec}, func(m message) { started(m.Task, m.At) }, t.abort)
	if err != nil {
		return nil, fmt.Errorf("start a consumer: %w", err)
	}
	return replica, nil
}

func runReplica(ctx context.Context, spec replicaSpec, send func(message)) error {
	chosen, err := choose(systems, spec.System)
	if err != nil {
		return err
	}
	q, err := chosen[0].open(ctx, spec.Target)
	if err != nil {
		return err
	}
	defer q.Close()
	ready := sync.OnceFunc(func() { send(message{}) })
	return q.Consume(ctx, consumer{
		handlers: spec.Handlers,
		lease:    spec.Lease,
		joined:   ready,
		handle: func(ctx context.Context, id string) {
			send(message{Task: id, At: time.Now()})
			if spec.Stuck {
				<-ctx.Done()
			}
		},
	})
}
