// Package shedlock takes the locks of Java's ShedLock, in its SQL table or its Redis
// keys, so that a Go job and a Spring job exclude each other. The calls, options
// and errors are those of package [lock]; Options.Prefix has no effect.
//
// There is no fencing. ShedLock keeps no counter and Java would not advance one,
// so a lock's Token is always 0. A holder that is paused for longer than its lease
// can overlap the next.
//
// Java must use usingDbTime on SQL, and should use safeUpdate on Redis. The package
// imports no SQL driver, and never closes the caller's connections.
package shedlock

import (
	"context"
	"fmt"
	"time"

	"github.com/delayq/delayq/delayqueue"
	"github.com/delayq/delayq/delayqueue/internal/locking"
	"github.com/delayq/delayq/delayqueue/lock"
	"github.com/delayq/delayq/delayqueue/lock/internal/lockerr"
)

// Store is where ShedLock keeps its locks. [Postgres], [MySQL] and [Redis] make
// one, without connecting. It is safe for concurrent use.
type Store interface {
	// sign returns what to store for a holder: a value that no other ownership has.
	sign(owner string) string
	// take stores the holder for ttl if the lock is free, and reports whether it did.
	take(ctx context.Context, name, holder string, ttl time.Duration) (bool, error)
	// holds reports whether the lock is the holder's and has not expired.
	holds(ctx context.Context, name, holder string) (bool, error)
	// expire makes the lock end after ttl, which may be zero, if the holder has it.
	expire(ctx context.Context, name, holder string, ttl time.Duration) (bool, error)
}

// Try takes a lock, or returns [lock.ErrHeld] at once. The context bounds only the
// taking: the caller must release the lock.
func Try(ctx context.Context, store Store, name string, options lock.Options) (*lock.Lock, error) {
	d, err := newDriver(store, name, options)
	if err != nil {
		return nil, err
	}
	held, err := locking.Try(ctx, d, lockerr.For(name), d.options)
	return (*lock.Lock)(held), err
}

// Acquire is [Try], but polls a held lock, through outages too, until ctx ends.
func Acquire(ctx context.Context, store Store, name string, options lock.Options) (*lock.Lock, error) {
	d, err := newDriver(store, name, options)
	if err != nil {
		return nil, err
	}
	held, err := locking.Acquire(ctx, d, lockerr.For(name), d.options)
	return (*lock.Lock)(held), err
}

// Run calls job while it holds a lock, as [lock.Run] does. The token is always 0.
func Run(ctx context.Context, store Store, name string, options lock.Options, job func(ctx context.Context, token int64) error) error {
	d, err := newDriver(store, name, options)
	if err != nil {
		return err
	}
	return locking.Run(ctx, d, lockerr.For(name), d.options, job)
}

func invalid(reason string) error { return fmt.Errorf("%w: %s", delayqueue.ErrInvalid, reason) }

// milliseconds rounds up, so that a lock never ends early.
func milliseconds(d time.Duration) int64 { return (d + time.Millisecond - 1).Milliseconds() }
