package main

import (
	"context"
	"fmt"
	"time"
)

// floorName is the system that ratios are taken to.
const floorName = "floor"

var systems = []system{
	{name: "delayq", open: openDelayq, features: batching | election},
	{name: floorName, open: openFloor},
}

// A system is one implementation of a delay queue, with one choice of settings.
type system struct {
	name     string
	open     func(context.Context, target) (queue, error)
	features features
}

func (s system) String() string { return s.name }

// features is a set of the things that only some systems can do.
type features uint

const (
	// batching means that the queue is a batchQueue.
	batching features = 1 << iota
	// election means that a standby consumer takes over from the leader.
	election
)

// A target says where a queue lives.
type target struct {
	Endpoint string
	// Prefix starts all of the queue's keys. It does not end in a slash.
	Prefix string
}

// A queue is a connection to a system, safe for concurrent use.
type queue interface {
	// Enqueue returns once the task is durable.
	Enqueue(context.Context, task) error
	// Consume runs tasks until the context ends or the consumer's count is met,
	// and then returns nil.
	Consume(context.Context, consumer) error
	Close() error
}

type batchQueue interface {
	EnqueueBatch(context.Context, []task) error
}

type task struct {
	id      string
	due     time.Time
	payload []byte
}

// A consumer says how to run tasks.
type consumer struct {
	handlers int
	// count, if set, is how many tasks to store as done before returning.
	count int
	// lease, if set, replaces the system's default.
	lease time.Duration
	// joined is called when the consumer is ready to lead or to stand by, and
	// perhaps again later.
	joined func()
	handle func(ctx context.Context, id string)
}

func taskID(n int) string { return fmt.Sprintf("%08d", n) }
