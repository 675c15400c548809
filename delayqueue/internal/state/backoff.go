package state

import "time"

// Backoff is a delay that doubles from First up to Max.
type Backoff struct {
	First, Max time.Duration
}

// After returns the delay after a failed attempt, counted from 1. Jitter, from
// 0 up to 1, picks a point in the upper half of the full delay.
func (b Backoff) After(attempt int, jitter float64) time.Duration {
	full := b.Max
	if doublings := max(attempt-1, 0); b.First <= b.Max>>doublings {
		full = b.First << doublings
	}
	return full - time.Duration(jitter*float64(full/2))
}
