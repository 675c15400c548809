package locking

import (
	"cmp"
	"fmt"
	"os"
	"time"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue/internal/limit"
)

const (
	defaultLease = 15 * time.Second
	minLease     = time.Second
	maxDuration  = 365 * 24 * time.Hour
)

// Options has the fields of lock.Options, which documents them.
type Options struct {
	Prefix                 string
	Lease, AtLeast, AtMost time.Duration
	Owner                  string
	Wait                   bool
}

// Grace is the time from the end of the lock's context until the lock can expire.
func (o Options) Grace() time.Duration { return cmp.Or(o.Lease, defaultLease) / 5 }

// trusted is how long after it was asked for a lease is relied on.
func (o Options) trusted() time.Duration { return o.Lease - o.Grace() }

// Resolve checks the options and a lock's name, and fills in the defaults.
func Resolve(name string, o Options) (Options, error) {
	host, _ := os.Hostname() // the process ID alone will do
	o.Owner = cmp.Or(o.Owner, fmt.Sprintf("%s:%d", host, os.Getpid()))
	o.Lease = cmp.Or(o.Lease, defaultLease)

	var prefixErr error
	o.Prefix, prefixErr = limit.Prefix(o.Prefix)
	return o, cmp.Or(
		limit.Name("lock", name),
		prefixErr,
		limit.Text("owner", o.Owner),
		checkDuration("Lease", o.Lease, minLease),
		checkDuration("AtLeast", o.AtLeast, 0),
		checkDuration("AtMost", o.AtMost, 0),
		checkOrder(o.AtLeast, o.AtMost),
	)
}

func checkDuration(what string, value, least time.Duration) error {
	if value < least || value > maxDuration {
		return fmt.Errorf("%w: %s is %v, and must be from %v to 365 days", backend.ErrInvalid, what, value, least)
	}
	return nil
}

func checkOrder(atLeast, atMost time.Duration) error {
	if atMost > 0 && atLeast > atMost {
		return fmt.Errorf("%w: AtLeast is %v, and cannot be above AtMost, which is %v", backend.ErrInvalid, atLeast, atMost)
	}
	return nil
}
