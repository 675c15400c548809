package cron

import (
	"iter"
	"math"
	"math/bits"
	"time"
)

// noGap stands for the gap where there are no two values. It is longer than any
// limit, and small enough to multiply by the seconds of a day.
const noGap = math.MaxInt64 / secondsPerDay

// calendarCycle is the years after which dates fall on the same weekdays for good.
const calendarCycle = 400

// ShortestGap returns the shortest time between two ticks in a row, if that is at
// most limit. It goes by the wall clock, as if the clocks never changed, and
// does not depend on the current time: years that are over count too.
//
// A schedule's jitter must be shorter than that gap.
//
// It looks at dates only if the gap from one day's last tick to another's first
// could be the answer, so a short limit is cheaper than a long one.
func (e *Expr) ShortestGap(limit time.Duration) (gap time.Duration, found bool) {
	seconds, found := e.pattern.shortestGap(int64(limit / time.Second))
	if !found {
		return 0, false
	}
	return time.Duration(seconds) * time.Second, true
}

func (i interval) shortestGap(limit int64) (int64, bool) { return int64(i), int64(i) <= limit }

func (c calendar) shortestGap(limit int64) (int64, bool) {
	// Going up from seconds, width is the time from the first tick to the last
	// within one unit. Two units that are n apart leave n units less that width.
	gap, width := int64(noGap), int64(0)
	for _, f := range [...]struct {
		mask uint64
		unit int64
	}{{c.spec.Second, 1}, {c.spec.Minute, 60}, {c.spec.Hour, 3600}} {
		gap = min(gap, closest(f.mask)*f.unit-width)
		width += (highest(f.mask) - lowest(f.mask)) * f.unit
	}
	if overnight := secondsPerDay - width; overnight < gap && overnight <= limit {
		gap = min(gap, c.closestDays((limit+width)/secondsPerDay)*secondsPerDay-width)
	}
	return gap, gap <= limit
}

// closestDays returns the fewest days from one matching day to the next. An
// answer above mostDays may be too high.
func (c calendar) closestDays(mostDays int64) int64 {
	// Months of one length that start on one weekday have the same matches.
	type layout struct{ length, start int64 }
	known := map[layout]uint64{}

	gap, previous := int64(noGap), int64(-noGap)
	for year := range c.yearsToCompare(mostDays) {
		for month := range members(c.spec.Month) {
			from, to := startOfMonth(year, time.Month(month)), startOfMonth(year, time.Month(month+1))
			start := from / secondsPerDay
			key := layout{to - from, start % 7}
			days, ok := known[key]
			if !ok {
				days = c.matchingDays(from, to)
				known[key] = days
			}
			if days == 0 {
				continue
			}
			if gap = min(gap, closest(days), start+lowest(days)-previous); gap == 1 {
				return gap
			}
			previous = start + highest(days)
		}
	}
	return gap
}

// yearsToCompare yields enough years to hold every gap that the calendar has.
func (c calendar) yearsToCompare(mostDays int64) iter.Seq[int] {
	if c.years != nil {
		return c.years.from(firstYear)
	}
	// Any two years in a row recur within searchYears. A longer gap can be at
	// its shortest across the start of a century.
	years := searchYears
	if mostDays > 365 {
		years += calendarCycle
	}
	return func(yield func(int) bool) {
		for year := firstYear; year < firstYear+years && yield(year); {
			year++
		}
	}
}

// matchingDays returns a mask of the days in [from, to) that match, counted from 0.
func (c calendar) matchingDays(from, to int64) (days uint64) {
	for next := from; ; {
		match, ok := c.firstInAnyYear(next, to)
		if !ok {
			return days
		}
		day := (match - from) / secondsPerDay
		days |= 1 << day
		next = from + (day+1)*secondsPerDay
	}
}

// closest returns the smallest difference between two values of a mask.
func closest(mask uint64) int64 {
	mask &^= starBit
	for distance := int64(1); mask>>distance != 0; distance++ {
		if mask&(mask>>distance) != 0 {
			return distance
		}
	}
	return noGap
}

func lowest(mask uint64) int64 { return int64(bits.TrailingZeros64(mask)) }

func highest(mask uint64) int64 { return int64(bits.Len64(mask&^starBit)) - 1 }
