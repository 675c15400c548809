package group

import (
	"math"
	"time"

	"github.com/delayq/delayq/delayqueue/internal/layout"
)

// A rate gives each start a stretch of time, 1/rate long, that no other start has. A task starts
// before its stretch begins, by at most maxEarly. So in any T seconds there are at most
// rate × (T + maxEarly) + 1 starts, whoever makes them and in whatever order they are stored.
const (
	// maxEarly lets a group make up for a consumer that was late. It is half of what is promised,
	// which leaves room for the time from a claim to its handler.
	maxEarly = 50 * time.Millisecond
	// MinRate is about one start in 30 years.
	MinRate = 1e-9
)

func interval(rate float64) time.Duration {
	return time.Duration(math.Ceil(float64(time.Second) / max(rate, MinRate)))
}

// takenUntil is the end of the stretches that are taken. Those taken at another rate do not count.
func (u Usage) takenUntil(rule Rule) layout.Time {
	if rule.Rate <= 0 || u.Rate.Value.PerSecond != rule.Rate {
		return 0
	}
	return u.Rate.Value.Next
}

// NextStart returns when the rate allows a new [Reservation].
func (u Usage) NextStart(rule Rule) layout.Time { return u.takenUntil(rule).Add(-maxEarly) }

// UsesAllOfRate reports whether the group is ahead of its rate. A busy group is so all the time,
// even in the moments between NextStart and the claim that follows.
func (u Usage) UsesAllOfRate(rule Rule, now layout.Time) bool { return u.takenUntil(rule) > now }

// Reservation is the stretches of some starts in a row. They belong to the consumer whose claim
// has stored their end. Without it, a group could start only one task in each round trip.
type Reservation struct {
	next layout.Time
	// Stored is the value that the claim writes.
	Stored layout.Rate
}

// Reserve returns a reservation for up to count starts, and for at least one. Call it no sooner than NextStart.
func (u Usage) Reserve(rule Rule, now layout.Time, count int) Reservation {
	first, each := max(u.takenUntil(rule), now), interval(rule.Rate)
	length := each * time.Duration(max(1, min(count, int(maxEarly/each))))
	return Reservation{next: first, Stored: layout.Rate{Next: first.Add(length), PerSecond: rule.Rate}}
}

// NextStart returns when the reservation allows a start. It reports false if none is left.
func (r Reservation) NextStart(rule Rule, now layout.Time) (layout.Time, bool) {
	stretch := max(r.next, now)
	return stretch.Add(-maxEarly), r.Stored.PerSecond == rule.Rate && stretch.Add(interval(rule.Rate)) <= r.Stored.Next
}

// Use takes a start from the reservation.
func (r *Reservation) Use(now layout.Time) {
	r.next = max(r.next, now).Add(interval(r.Stored.PerSecond))
}
