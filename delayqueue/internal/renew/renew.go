// Package renew keeps a lease alive, for locks and for consumers.
package renew

import (
	"context"
	"time"

	"github.com/delayq/delayq/delayqueue/internal/retry"
)

// Lease is a lease that must be renewed.
type Lease struct {
	// Requested is a time from before the lease was granted.
	Requested time.Time
	// Length is how long the store keeps the lease after each renewal.
	Length time.Duration
	// Trusted is how long the holder relies on it. It is less than Length.
	Trusted time.Duration

	// Renew sends one renewal.
	Renew func(context.Context) error
	// Expire is called, on another goroutine, when no renewal has succeeded for Trusted.
	Expire func()
}

// Keep renews the lease four times in each Length, until ctx ends. After an error it
// tries again sooner.
//
// Expire is called before the store can end the lease, even if the store never answers.
// The time is counted on the monotonic clock, from before the last good renewal was sent.
func (l Lease) Keep(ctx context.Context) {
	expiry := time.AfterFunc(time.Until(l.Requested.Add(l.Trusted)), l.Expire)
	defer expiry.Stop()

	interval := l.Length / 4
	for next := l.Requested.Add(interval); retry.Sleep(ctx, time.Until(next)); {
		sent := time.Now()
		renewing, cancel := context.WithTimeout(ctx, interval)
		err := l.Renew(renewing)
		cancel()
		if err != nil {
			next = sent.Add(interval / 4)
			continue
		}
		expiry.Reset(time.Until(sent.Add(l.Trusted)))
		next = sent.Add(interval)
	}
}
