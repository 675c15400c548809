package layout

import (
	"strconv"

	"github.com/delayq/delayq/backend"
)

// IndexEntry is the name of an entry in an [Index]: a time in 19 digits, a slash, and its ID. Index entries sort as
// strings do, and the empty one is before all others.
type IndexEntry string

const timeDigits = 19

// NewIndexEntry returns the index entry of a task at a time.
func NewIndexEntry(at Time, id string) IndexEntry {
	const zeros = "0000000000000000000"
	digits := strconv.AppendInt(make([]byte, 0, timeDigits), int64(max(at, 0)), 10)
	return IndexEntry(zeros[len(digits):] + string(digits) + "/" + id)
}

// Edge returns a bound that is after every index entry of an earlier time and before
// all the others.
func Edge(at Time) IndexEntry { return NewIndexEntry(at, "") }

// Next returns the bound just after s.
func (s IndexEntry) Next() IndexEntry { return IndexEntry(backend.Successor(string(s))) }

// Time returns the index entry's time, or zero if it is malformed.
func (s IndexEntry) Time() Time {
	if len(s) <= timeDigits || s[timeDigits] != '/' {
		return 0
	}
	nanos, err := strconv.ParseUint(string(s[:timeDigits]), 10, 63)
	if err != nil {
		return 0
	}
	return Time(nanos)
}

// ID returns the index entry's task ID, or nothing if it is malformed.
func (s IndexEntry) ID() string {
	if s.Time() == 0 {
		return ""
	}
	return string(s[timeDigits+1:])
}
