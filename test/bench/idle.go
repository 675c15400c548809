package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/delayq/delayq/backend/etcd"
	"github.com/delayq/delayq/delayqueue"
)

const (
	idleQueues = 1_000
	// idleWarmUp lets the work of starting end before idleSpan is measured.
	idleWarmUp = 5 * time.Second
	idleSpan   = 20 * time.Second

	processorName = "processor use (cores)"
)

// idle measures a process that holds etcd and many empty queues, each with a consumer.
func idle(ctx context.Context, t *trial) ([]figure, error) {
	if runtime.GOOS != "linux" {
		return nil, nil // Only Linux reports what a running child uses.
	}
	process := t.etcd[0]
	if _, err := receive(ctx, time.After(t.scale.duration(idleWarmUp, 0))); err != nil {
		return nil, err
	}
	start := time.Now()
	before, beforeErr := process.processorTime()
	_, err := receive(ctx, time.After(t.scale.duration(idleSpan, time.Second)))
	after, afterErr := process.processorTime()
	cores := figure{Name: processorName, Value: float64(after-before) / float64(time.Since(start))}
	resident, residentErr := process.memory("resident memory", "VmRSS")
	return append([]figure{cores}, resident...), errors.Join(beforeErr, err, afterErr, residentErr)
}

// processorTime is how long a child has run so far, in user and kernel mode.
func (c *child) processorTime() (time.Duration, error) {
	const tick = 10 * time.Millisecond // the unit of /proc
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", c.process.Pid))
	if err != nil {
		return 0, err
	}
	// The program's name ends at the last bracket, and may hold spaces.
	fields := strings.Fields(string(stat[strings.LastIndex(string(stat), ")")+1:]))
	user, userErr := strconv.Atoi(fields[11])
	kernel, kernelErr := strconv.Atoi(fields[12])
	return time.Duration(user+kernel) * tick, errors.Join(userErr, kernelErr)
}

// consumeIdleQueues runs a consumer on each of n queues of one store, until the context
// ends. It calls ready once all of them have joined.
func consumeIdleQueues(ctx context.Context, url string, n int, ready func()) error {
	store, err := etcd.Open(ctx, url)
	if err != nil {
		return err
	}
	defer store.Close()
	group, ctx := errgroup.WithContext(ctx)
	for i := range n {
		joined, markJoined := context.WithCancel(ctx)
		group.Go(func() error {
			defer markJoined()
			q, err := delayqueue.New(store, "idle-"+strconv.Itoa(i), delayqueue.Options{})
			if err != nil {
				return err
			}
			defer q.Close()
			product := &delayq{store: store, queue: q}
			return product.Consume(ctx, consumer{joined: markJoined, handle: func(context.Context, string) {}})
		})
		<-joined.Done()
	}
	if ctx.Err() == nil {
		ready()
	}
	return group.Wait()
}
