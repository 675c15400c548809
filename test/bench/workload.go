package main

import (
	"bytes"
	"context"
	"time"
)

// Sizes at a scale of 1.
const (
	callers  = 64
	handlers = 64

	streamGap   = time.Second / 200
	steadyTasks = 2_000
	steadyLead  = 3 * time.Second

	bulkTasks = 20_000
	// burstLead is the time allowed for storing the burst.
	burstLead = 8 * time.Second

	// consumerLease is delayq's default.
	consumerLease = 10 * time.Second
	// handoverTasks is how many the leader runs before it is told to stop.
	handoverTasks = 400
)

var payload = bytes.Repeat([]byte("p"), 100)

var workloads = []workload{
	{name: "steady", run: steady},
	{name: "enqueue", run: enqueue},
	{name: "batch", run: batch, needs: batching, comparedWith: "enqueue"},
	{name: "burst", run: burst},
	{name: "failover", run: failover, needs: election},
	{name: "handover", run: handover, needs: election},
}

type workload struct {
	name  string
	run   func(context.Context, *trial) ([]figure, error)
	needs features
	// comparedWith names the workload that the floor runs in place of this one.
	comparedWith string
}

func (w workload) String() string { return w.name }

// A figure is one measurement. Its name includes its unit.
type figure struct {
	name  string
	value float64
}

func millis(name string, d time.Duration) figure {
	return figure{name + " (ms)", float64(d) / float64(time.Millisecond)}
}

func throughput(tasks int, d time.Duration) figure {
	return figure{"tasks a second", float64(tasks) / d.Seconds()}
}

// A scale shrinks the counts and waits of a workload, but not its rates.
type scale float64

func (s scale) count(full int) int { return max(1, int(float64(full)*float64(s))) }

func (s scale) duration(full, least time.Duration) time.Duration {
	return max(least, time.Duration(float64(full)*float64(s)))
}
