// Package lock keeps a job from running in two places at once, on any
// [backend.Store]. It is for jobs that have their own scheduler.
//
// A lock is renewed while its holder lives, and excludes other goroutines as it
// does other processes. It is not reentrant, and waiters are served in no order.
//
// A holder that cannot reach the store is told through [Lock.Context] before the
// lock can pass on. One whose process is paused cannot be told in time, so give
// [Lock.Token] to whatever must refuse a stale writer.
package lock

import (
	"context"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue/internal/locking"
	"github.com/delayq/delayq/delayqueue/lock/internal/lockerr"
)

// Errors to match with [errors.Is], beside the store's own.
var (
	// ErrHeld means that the lock has a holder, or that the last one's AtLeast has
	// not passed.
	ErrHeld = locking.ErrHeld
	// ErrLost means that the lock could not be renewed in time, or was removed.
	ErrLost = locking.ErrLost
	// ErrOverrun means that AtMost has passed. It also matches [ErrLost].
	ErrOverrun = locking.ErrOverrun
)

// Lock is a lock that was taken. It is renewed in the background until it is
// released or lost, and is safe for concurrent use.
type Lock locking.Lock

// Token is the fencing token, which is higher for each later holder. A resource
// that refuses tokens below the highest it has seen is safe from a holder whose
// process was paused.
func (l *Lock) Token() int64 { return (*locking.Lock)(l).Token() }

// Context ends when the lock is released, and before the lock can expire. In the
// second case its [context.Cause] matches [ErrLost].
func (l *Lock) Context() context.Context { return (*locking.Lock)(l).Context() }

// Release ends the lock's context and frees the lock, apart from what is left of
// AtLeast. It never frees a later holder's lock, and calling it again is safe.
// After an error the lock ends with its lease.
func (l *Lock) Release(ctx context.Context) error { return (*locking.Lock)(l).Release(ctx) }

// Try takes a lock, or returns [ErrHeld] at once. A name is 1 to 64 letters,
// digits, ".", "_" and "-". The context bounds only the taking: the caller must
// release the lock.
func Try(ctx context.Context, store backend.Store, name string, options Options) (*Lock, error) {
	d, err := newDriver(store, name, options)
	if err != nil {
		return nil, err
	}
	held, err := locking.Try(ctx, d, lockerr.For(name), d.Options)
	return (*Lock)(held), err
}

// Acquire is [Try], but waits for a held lock, and through outages of the store,
// until ctx ends.
func Acquire(ctx context.Context, store backend.Store, name string, options Options) (*Lock, error) {
	d, err := newDriver(store, name, options)
	if err != nil {
		return nil, err
	}
	held, err := locking.Acquire(ctx, d, lockerr.For(name), d.Options)
	return (*Lock)(held), err
}

// Run calls job while it holds a lock, and releases the lock when job returns or
// panics. If the lock is held it returns [ErrHeld], unless the options say to wait.
//
// The job's context ends with ctx or with the lock's; the end of ctx alone leaves
// the lock held until job returns. Run returns the job's error, which also matches
// [ErrLost] if the lock ended first.
func Run(ctx context.Context, store backend.Store, name string, options Options, job func(ctx context.Context, token int64) error) error {
	d, err := newDriver(store, name, options)
	if err != nil {
		return err
	}
	return locking.Run(ctx, d, lockerr.For(name), d.Options, job)
}
