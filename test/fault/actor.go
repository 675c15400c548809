//go:build unix

package main

import (
	"context"
	"encoding/json"
	"log/slog"
	"os"
	"os/signal"
	"path/filepath"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue"
	"github.com/delayq/delayq/test/fault/internal/cluster"
	"github.com/delayq/delayq/test/fault/internal/history"
	"github.com/delayq/delayq/test/fault/internal/workload"
)

const (
	actorRole     = "actor"
	consumerLease = 3 * time.Second
	sampleEvery   = 3 * time.Second
)

// takeovers has the takeover time of each consumer's seat. The last has none, so that some
// leaders are still replaced by the end of their lease.
var takeovers = [consumers]time.Duration{100 * time.Millisecond, 500 * time.Millisecond, 0}

type job string

const (
	producer job = "producer"
	watcher  job = "watcher"
	consumer job = "consumer"
)

// actorConfig is what the parent tells a producer, watcher or consumer.
type actorConfig struct {
	Job            job
	Name, Cursor   string
	URL, Directory string
	Skew, Takeover time.Duration
	Seed           uint64
	Rate           float64
	Profile        workload.Profile
}

// notice is a line from an actor to the parent. One field is set.
type notice struct {
	Status delayqueue.ConsumerStatus `json:",omitzero"`
	Start  *start                    `json:",omitzero"`
	Sample *sample                   `json:",omitzero"`
}

// start is the start of a handler. At is by the true clock.
type start struct{ At, Due time.Time }

func notify(n notice) {
	_ = json.NewEncoder(os.Stdout).Encode(n) // it fails only if the parent is gone
}

// act is an actor process's part: it does its job until SIGTERM.
func act() error {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	config, orders, err := cluster.Join[actorConfig]()
	if err != nil {
		return err
	}
	var load workload.Load
	go reportSamples(ctx, &load)
	journal, err := createJournal(config.Directory, config.Name)
	if err != nil {
		return err
	}
	defer journal.Close()
	store, err := openStore(ctx, config.URL)
	if err != nil {
		return unlessStopped(ctx, err)
	}
	defer store.Close()

	actor := workload.Actor{
		Name: config.Name, Store: store, Skew: config.Skew, Seed: config.Seed, Profile: config.Profile,
		Logger: slog.New(slog.NewTextHandler(os.Stderr, nil)),
		Log: func(entry history.Entry) {
			journal.add(entry)
			if attempt := entry.Attempt; attempt != nil && attempt.Result == "" {
				notify(notice{Start: &start{At: entry.At, Due: attempt.Due}})
			}
		},
	}
	switch config.Job {
	case producer:
		err = actor.Produce(ctx, config.Rate, &load)
	case watcher:
		err = actor.Watch(ctx, config.Cursor)
	case consumer:
		err = actor.Consume(ctx, workload.ConsumeOptions{
			Lease:    consumerLease,
			Takeover: config.Takeover,
			OnStatus: func(status delayqueue.ConsumerStatus) { notify(notice{Status: status}) },
			Crash:    crashWhenTold(orders),
		})
	}
	return unlessStopped(ctx, err)
}

func unlessStopped(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return nil
	}
	return err
}

// openStore waits out any fault that is under way.
func openStore(ctx context.Context, url string) (store backend.Store, err error) {
	err = cluster.Retry(ctx, func() error {
		store, err = cluster.Open(ctx, url)
		return err
	})
	return store, err
}

// crashWhenTold returns a hook that kills the process at a stage. An order is the
// path of a file that is named for the stage. Only the process that removes it crashes.
func crashWhenTold(orders <-chan string) func(workload.Stage) {
	var armed atomic.Pointer[string]
	go func() {
		for order := range orders {
			armed.Store(&order)
		}
	}()
	return func(stage workload.Stage) {
		if ticket := armed.Load(); ticket != nil && filepath.Base(*ticket) == string(stage) && os.Remove(*ticket) == nil {
			_ = syscall.Kill(os.Getpid(), syscall.SIGKILL) // a process may always signal itself
			select {}
		}
	}
}
