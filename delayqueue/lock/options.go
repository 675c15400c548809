package lock

import (
	"time"

	"github.com/delayq/delayq/delayqueue/internal/locking"
	"github.com/delayq/delayq/delayqueue/lock/internal/lockerr"
)

// Options are the settings for taking a lock. The zero value is the default.
type Options struct {
	// Prefix is the start of every key. The default is "/delayq".
	Prefix string
	// Lease is how long the lock outlasts a holder that has died: 15 seconds by
	// default, and a second at least. A live holder renews it.
	Lease time.Duration
	// AtLeast keeps the lock for this long from when it was taken, even if the
	// holder releases it or crashes.
	AtLeast time.Duration
	// AtMost, unless zero, ends the lock's context this long after it was taken.
	// The lock is freed [Options.Grace] later, if the holder has not released it.
	AtMost time.Duration
	// Owner is how the holder is shown to others. The default is the host's name
	// and the process ID. Holders with the same Owner still exclude each other.
	Owner string
	// Wait makes [Run] wait for a held lock, where it would skip the job.
	// [Try] never waits and [Acquire] always does.
	Wait bool
}

// Grace is the time that a job has to stop in, from the end of the lock's context
// until the lock can expire. It is a fifth of the lease.
func (o Options) Grace() time.Duration { return locking.Options(o).Grace() }

// Validate returns the error that taking a lock would if the options or its name
// break a limit, or nil.
func (o Options) Validate(name string) error {
	_, err := locking.Resolve(name, locking.Options(o))
	return lockerr.For(name)(err)
}
