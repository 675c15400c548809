// Package workload is what the actors of a fault test do: produce, consume,
// watch and audit one queue, and log it all as a history.
package workload

import (
	"context"
	"log/slog"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue"
	"github.com/delayq/delayq/test/fault/internal/history"
)

// Where the queue is.
const (
	Prefix = "/fault"
	Queue  = "work"

	root = Prefix + "/v1/q/" + Queue + "/"

	ConsumerFolder = root + "consumer/"
	ProbeKey       = root + "probe"
)

// Actor is one process.
type Actor struct {
	// Name is used by no other, even after a restart.
	Name  string
	Store backend.Store
	// Skew is how far its clock is ahead.
	Skew    time.Duration
	Seed    uint64
	Profile Profile
	// Log must be safe for concurrent use, and an entry must survive a crash once
	// it has returned.
	Log    func(history.Entry)
	Logger *slog.Logger
}

func (a Actor) now() time.Time { return time.Now().Add(a.Skew) }

func (a Actor) open() (*delayqueue.Queue, error) {
	return delayqueue.New(a.Store, Queue, delayqueue.Options{Prefix: Prefix, Retention: a.Profile.Retention, Logger: a.Logger, Clock: a.now})
}

func (a Actor) log(entry history.Entry) {
	entry.Actor, entry.At = a.Name, time.Now()
	a.Log(entry)
}

// dice returns the actor's random numbers for one purpose.
func (a Actor) dice(purpose uint64) *rand.Rand { return rand.New(rand.NewPCG(a.Seed, purpose)) }

func upTo(dice *rand.Rand, d time.Duration) time.Duration {
	return time.Duration(dice.Int64N(int64(d)))
}

// sleep reports false if ctx ended first.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

// Leases returns the leases of the consumers and the timers.
func Leases(ctx context.Context, store backend.Store) (leases []backend.Lease, err error) {
	for _, folder := range []string{"consumer/", "timer/"} {
		page, err := store.List(ctx, backend.Query{Range: backend.Prefix(root + folder)})
		if err != nil {
			return nil, err
		}
		for _, entry := range page.Entries {
			leases = append(leases, entry.Lease)
		}
	}
	slices.Sort(leases)
	return slices.Compact(leases), nil
}
