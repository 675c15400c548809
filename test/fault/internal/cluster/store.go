//go:build unix

// Package cluster runs real servers and other child processes on loopback, and
// breaks them and the links to them on request.
package cluster

import (
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/delayq/delayq/internal/loopback"
)

// Servers are the server side of a fault run. The methods are for one caller at a time.
type Servers interface {
	// Addresses returns where the servers listen. They never change.
	Addresses() []string
	// URL returns the URL, login included, that reaches the servers by way of
	// these addresses.
	URL(addresses []string) string
	// Await returns once every server answers.
	Await(ctx context.Context) error
	// Close stops the servers.
	Close()
}

// Store is [Servers] that can be broken, compacted and restored on request.
type Store interface {
	Servers
	// Faults returns what can go wrong with this kind of store in particular.
	Faults() []Fault
	// Compact drops the history before a revision.
	Compact(ctx context.Context, revision int64) error
	// Setback names the fault that a Backup and a Restore make.
	Setback() string
	// Backup saves the data and returns its revision.
	Backup(ctx context.Context) (int64, error)
	// Restore replaces the data with the last backup, and returns the revision that
	// the first change after it takes.
	Restore(ctx context.Context) (int64, error)
}

// Fault is one way to break a [Store].
type Fault struct {
	Name string
	// Inject returns when the cause is gone, which may be before the store is well.
	Inject func(ctx context.Context, random *rand.Rand) error
}

// Sleep waits for d, or until ctx ends.
func Sleep(ctx context.Context, d time.Duration) {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
}

// Retry calls try until it succeeds or ctx ends.
func Retry(ctx context.Context, try func() error) error {
	for {
		err := try()
		if err == nil {
			return nil
		}
		if Sleep(ctx, 20*time.Millisecond); ctx.Err() != nil {
			return fmt.Errorf("%w: %w", context.Cause(ctx), err)
		}
	}
}

// reserve returns addresses that stay this process's while their servers are down.
func reserve(count int) ([]string, error) { return loopback.Addresses(context.Background(), count) }
