package cron

import (
	"iter"
	"math"
	"time"
)

// lookBack exceeds the longest time that any zone has repeated, which is a day.
const lookBack = 2 * secondsPerDay

// zoned is the timeline of a calendar read on the clocks of a zone.
type zoned struct {
	calendar calendar
	zone     *time.Location
}

// A span is the Unix seconds [from, to), each of which stands for the wall-clock
// reading that is offset seconds later.
type span struct {
	from, to, offset int64
}

func (z zoned) first(from, to int64) (int64, bool) {
	for s := range z.spans(from, to) {
		if match, ok := z.calendar.first(s.from+s.offset, s.to+s.offset); ok {
			return match - s.offset, true
		}
	}
	return 0, false
}

func (z zoned) count(from, to int64) (total int64) {
	for s := range z.spans(from, to) {
		total += z.calendar.count(s.from+s.offset, s.to+s.offset)
	}
	return total
}

// spans yields, in order, the parts of [from, to) that can tick.
func (z zoned) spans(from, to int64) iter.Seq[span] {
	if z.calendar.anyHour() {
		return steadySpans(z.zone, from, to)
	}
	return func(yield func(span) bool) {
		for s := range z.onceEach(steadySpans(z.zone, from-lookBack, to)) {
			s.from = max(s.from, from)
			if s.from < s.to && !yield(s) {
				return
			}
		}
	}
}

// onceEach applies the rules for changing clocks to consecutive spans. It cuts
// out repeated readings, and lets the second that ends a gap stand for a match
// that the gap skipped.
func (z zoned) onceEach(spans iter.Seq[span]) iter.Seq[span] {
	return func(yield func(span) bool) {
		unseen := int64(math.MinInt64) // the clock has shown no reading from here on
		for s := range spans {
			if unseen == math.MinInt64 {
				unseen = s.from + s.offset
			}
			if skipped, ok := z.calendar.first(unseen, s.from+s.offset); ok {
				if !yield(span{s.from, s.from + 1, skipped - s.from}) {
					return
				}
				s.from++
			}
			s.from = max(s.from, unseen-s.offset)
			unseen = max(unseen, s.to+s.offset)
			if !yield(s) {
				return
			}
		}
	}
}

// steadySpans cuts [from, to) wherever the zone's offset may change.
func steadySpans(zone *time.Location, from, to int64) iter.Seq[span] {
	return func(yield func(span) bool) {
		for start := from; start < to; {
			local := time.Unix(start, 0).In(zone)
			_, offset := local.Zone()
			end := min(steadyUntil(local), to)
			if !yield(span{start, end, int64(offset)}) {
				return
			}
			start = end
		}
	}
}

// steadyUntil returns a Unix second after t before which t's offset holds.
func steadyUntil(t time.Time) int64 {
	_, end := t.ZoneBounds()
	switch {
	case end.IsZero():
		return math.MaxInt64
	case end.After(t):
		return end.Unix()
	default:
		// Where a yearly rule gives the offset, ZoneBounds ends a leap year a
		// day early. No such rule moves the clocks on 31 December.
		return interval(secondsPerDay).roundUp(t.Unix() + 1)
	}
}
