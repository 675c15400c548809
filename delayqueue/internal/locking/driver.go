// Package locking has the rules that every kind of lock shares: renewal, the local
// deadline, the longest time, waiting, and running a job.
//
// A kind of lock calls [Resolve], builds a [Driver] from the result, and
// passes both to [Try], [Acquire] or [Run].
package locking

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// The ways not to have a lock. Package lock documents them.
var (
	ErrHeld    = errors.New("the lock is held")
	ErrLost    = errors.New("the lock was lost")
	ErrOverrun = fmt.Errorf("%w: its longest time has passed", ErrLost)
)

// Driver takes one named lock, with one set of options. Its errors need not name
// the lock.
type Driver interface {
	// Take tries once to take the lock. It must then stay taken, even if this
	// process dies, for both Lease and AtLeast from when Take was called.
	//
	// If anyone has the lock, in this process too, the error wraps [ErrHeld]. If the outcome of its write
	// is unknown, Take reads the holder back to find out. [Acquire] waits out an error that wraps
	// [backend.ErrUnavailable] or [backend.ErrOutcomeUnknown], and gives up on any other.
	Take(ctx context.Context) (Ownership, error)
}

// Watcher is a [Driver] that can tell when to try again. Any other is polled, at
// least once a second.
type Watcher interface {
	// AwaitFree returns nil once the lock may be free, or an error if it cannot
	// tell or ctx ends.
	AwaitFree(ctx context.Context) error
}

// Ownership is one successful Take. Its methods are never called at the same time,
// and must leave a later holder's lock alone.
type Ownership interface {
	// Token is the fencing token. It is higher than that of every earlier ownership of the lock.
	Token() int64
	// Renew keeps the lock for Lease from now, without cutting AtLeast short. An error that wraps [ErrLost]
	// ends the ownership, and any other is retried.
	Renew(ctx context.Context) error
	// Release frees the lock after keep, which is what is left of AtLeast and may
	// be zero. It is called once, and it is no error if the lock is gone already.
	Release(ctx context.Context, keep time.Duration) error
}

// Fail names the lock in an error, unless that is nil.
type Fail func(error) error
