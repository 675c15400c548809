// Package chunk keeps the reading of many values within a number of bytes.
//
// A store can be asked for a number of values, but not for a number of bytes. So
// the size of each read follows from the values in the read before.
package chunk

import "iter"

const (
	// Bytes is the size that one read, page or buffer aims for.
	Bytes = 4 << 20
	// MaxValues is the most values in one read. It is the bound that remains when
	// large values follow small ones: about 34 MiB, if each has the largest payload.
	MaxValues = 64

	firstValues = 8
	// growth keeps a few small values from leading to a large read.
	growth = 4
)

// Sizer says how many values to read next. The zero Sizer is ready to use. It is
// not safe for concurrent use.
type Sizer struct {
	values  int // the size of the last read; zero before the first
	largest int // the largest value since that size was given
}

// Saw records the size in bytes of one value that was read.
func (s *Sizer) Saw(bytes int) { s.largest = max(s.largest, bytes) }

// Next returns the number of values for the next read, which is at least one.
func (s *Sizer) Next() int {
	if s.values == 0 {
		s.values = firstValues
	} else {
		s.values = max(1, min(growth*s.values, MaxValues, Bytes/max(1, s.largest)))
	}
	s.largest = 0
	return s.values
}

// Split yields items in runs that are each worth one read. Tell s of the values
// that a run led to before taking the next.
func Split[T any](s *Sizer, items []T) iter.Seq[[]T] {
	return func(yield func([]T) bool) {
		for rest := items; len(rest) > 0; {
			n := min(s.Next(), len(rest))
			if !yield(rest[:n:n]) {
				return
			}
			rest = rest[n:]
		}
	}
}
