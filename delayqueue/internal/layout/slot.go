package layout

import (
	"cmp"
	"strconv"
	"time"

	"github.com/delayq/delayq/backend"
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

// Slot is the name of an entry in an [Index]: a time in 19 digits, a slash, and its ID. Slots sort as
// strings do, and the empty one is before all others.
type Slot string

const timeDigits = 19

// NewSlot returns the slot of a task at a time.
func NewSlot(at Time, id string) Slot {
	const zeros = "0000000000000000000"
	digits := strconv.AppendInt(make([]byte, 0, timeDigits), int64(max(at, 0)), 10)
	return Slot(zeros[len(digits):] + string(digits) + "/" + id)
}

// Edge returns a bound that is after every slot of an earlier time and before
// all the others.
func Edge(at Time) Slot { return NewSlot(at, "") }

// Next returns the bound just after s.
func (s Slot) Next() Slot { return Slot(backend.Successor(string(s))) }

// Time returns the slot's time, or zero if it is malformed.
func (s Slot) Time() Time {
	if len(s) <= timeDigits || s[timeDigits] != '/' {
		return 0
	}
	nanos, err := strconv.ParseUint(string(s[:timeDigits]), 10, 63)
	if err != nil {
		return 0
	}
	return Time(nanos)
}

// ID returns the slot's task ID, or nothing if it is malformed.
func (s Slot) ID() string {
	if s.Time() == 0 {
		return ""
	}
	return string(s[timeDigits+1:])
}
