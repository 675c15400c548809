package hold

import (
	"cmp"
	"fmt"
	"os"
	"regexp"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/delayq/delayq/delayqueue"
)

const (
	defaultLease = 15 * time.Second
	minLease     = time.Second
	maxDuration  = 365 * 24 * time.Hour
	maxTextBytes = 255
)

var namePattern = regexp.MustCompile(`^[A-Za-z0-9._-]{1,64}$`)

// Options are the settings of one hold on a lock. The zero value is the default.
type Options struct {
	// Prefix is the start of every key. The default is [delayqueue.DefaultPrefix].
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
	// Wait makes Run wait for a held lock, where it would skip the job.
	Wait bool
}

// Grace is the time that a job has to stop in, from the end of the lock's context
// until the lock can expire. It is a fifth of the lease.
func (o Options) Grace() time.Duration { return cmp.Or(o.Lease, defaultLease) / 5 }

// trusted is how long after it was asked for a lease is relied on.
func (o Options) trusted() time.Duration { return o.Lease - o.Grace() }

// Validate returns an error that matches [delayqueue.ErrInvalid] if the options or
// a lock's name break a limit.
func (o Options) Validate(name string) error {
	_, err := Resolve(name, o)
	return err
}

// Resolve is [Options.Validate], and also fills in the defaults.
func Resolve(name string, o Options) (Options, error) {
	host, _ := os.Hostname() // the process ID alone will do
	o.Owner = cmp.Or(o.Owner, fmt.Sprintf("%s:%d", host, os.Getpid()))
	o.Lease = cmp.Or(o.Lease, defaultLease)

	var prefixErr error
	o.Prefix, prefixErr = ResolvePrefix(o.Prefix)
	return o, Fail(name, cmp.Or(
		checkName(name),
		prefixErr,
		checkText("Owner", o.Owner),
		checkDuration("Lease", o.Lease, minLease),
		checkDuration("AtLeast", o.AtLeast, 0),
		checkDuration("AtMost", o.AtMost, 0),
		checkOrder(o.AtLeast, o.AtMost),
	))
}

// ResolvePrefix returns a prefix, or the default one, with no final slash.
func ResolvePrefix(prefix string) (string, error) {
	prefix = strings.TrimRight(cmp.Or(prefix, delayqueue.DefaultPrefix), "/")
	return prefix, checkText("Prefix", prefix)
}

func checkName(name string) error {
	if !namePattern.MatchString(name) {
		return fmt.Errorf(`%w: a lock name is 1 to 64 letters, digits, ".", "_" and "-"`, delayqueue.ErrInvalid)
	}
	return nil
}

func checkText(what, text string) error {
	if len(text) > maxTextBytes || !utf8.ValidString(text) || strings.ContainsFunc(text, unicode.IsControl) {
		return fmt.Errorf("%w: %s must be at most %d bytes of UTF-8 without control characters",
			delayqueue.ErrInvalid, what, maxTextBytes)
	}
	return nil
}

func checkDuration(what string, value, least time.Duration) error {
	if value < least || value > maxDuration {
		return fmt.Errorf("%w: %s is %v, and must be from %v to 365 days", delayqueue.ErrInvalid, what, value, least)
	}
	return nil
}

func checkOrder(atLeast, atMost time.Duration) error {
	if atMost > 0 && atLeast > atMost {
		return fmt.Errorf("%w: AtLeast is %v, and cannot be above AtMost, which is %v", delayqueue.ErrInvalid, atLeast, atMost)
	}
	return nil
}
