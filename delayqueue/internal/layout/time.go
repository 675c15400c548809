package layout

import (
	"cmp"
	"time"
)

// Time is a stored instant, in Unix nanoseconds. Zero means none.
type Time int64

// TimeOf returns t as it is stored.
func TimeOf(t time.Time) Time {
	if t.IsZero() {
		return 0
	}
	return cmp.Or(Time(t.UnixNano()), 1) // the epoch itself would read as none
}

// Std is the inverse of [TimeOf], in UTC.
func (t Time) Std() time.Time {
	if t == 0 {
		return time.Time{}
	}
	return time.Unix(0, int64(t)).UTC()
}

// Add returns the instant d after t.
func (t Time) Add(d time.Duration) Time { return t + Time(d) }

// Sub returns how long after u the instant t is.
func (t Time) Sub(u Time) time.Duration { return time.Duration(t - u) }
