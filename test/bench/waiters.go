package main

import (
	"context"
	"iter"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue"
)

const waitingCalls = 10_000

// A waitersSpec describes a child process that waits for the first tasks of a trial, all at once.
type waitersSpec struct {
	System string
	Target target
	Calls  int
}

// manyWaiters measures a process with many calls of Wait. No task runs until all calls have begun.
func manyWaiters(ctx context.Context, t *trial) ([]figure, error) {
	n := t.scale.count(waitingCalls)
	if err := t.storeAll(ctx, t.tally.plan(n, time.Now())); err != nil {
		return nil, err
	}
	answered := make(chan message, 1)
	spec := &waitersSpec{System: t.system.name, Target: t.target, Calls: n}
	process, _, err := startChild(ctx, role{Waiters: spec}, func(m message) { answered <- m }, t.abort)
	if err != nil {
		return nil, err
	}
	defer process.kill()
	r, err := t.startReplica(ctx, replicaSpec{Handlers: handlers, Result: payload}, t.tally.started)
	if err != nil {
		return nil, err
	}
	defer r.kill()
	last, err := receive(ctx, answered)
	if err != nil {
		return nil, err
	}
	return last.Figures, r.terminate(ctx)
}

func runWaiters(ctx context.Context, spec waitersSpec, send func(message)) error {
	opened, err := openSystem(ctx, spec.System, spec.Target)
	if err != nil {
		return err
	}
	defer opened.Close()
	store := &watchCounter{Store: opened.(*delayq).store, first: make(chan struct{})}
	q, err := delayqueue.New(store, queueName, delayqueue.Options{Prefix: spec.Target.Prefix})
	if err != nil {
		return err
	}
	defer q.Close()

	self := &child{process: &os.Process{Pid: os.Getpid()}}
	before, err := self.memory("memory before the calls", "VmRSS")
	if err != nil {
		return err
	}
	var calls errgroup.Group
	var begun sync.WaitGroup
	begun.Add(spec.Calls)
	for i := range spec.Calls {
		calls.Go(func() error {
			begun.Done()
			return awaitResult(ctx, q, taskID(i))
		})
	}
	begun.Wait()
	if _, err := receive(ctx, store.first); err != nil {
		return err
	}
	send(message{At: time.Now()})
	if err := calls.Wait(); err != nil {
		return err
	}
	peak, err := self.peakMemory("peak memory")
	if err != nil {
		return err
	}
	figures := slices.Concat([]figure{{Name: "watches opened", Value: float64(store.watches.Load())}}, before, peak)
	for i := range peak {
		figures = append(figures, figure{Name: "memory that the calls took (MB)", Value: peak[i].Value - before[i].Value})
	}
	send(message{At: time.Now(), Figures: figures})
	<-ctx.Done() // An exit would look like a crash.
	return nil
}

// watchCounter is a store that counts its watches, and closes first at the first.
type watchCounter struct {
	backend.Store
	watches atomic.Int64
	first   chan struct{}
}

func (s *watchCounter) Watch(ctx context.Context, keys backend.Range, from int64) iter.Seq2[backend.Update, error] {
	if s.watches.Add(1) == 1 {
		close(s.first)
	}
	return s.Store.Watch(ctx, keys, from)
}
