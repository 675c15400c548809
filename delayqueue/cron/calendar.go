package cron

import (
	"math/bits"

	gocron "github.com/netresearch/go-cron"
)

const (
	secondsPerDay = 24 * 60 * 60

	// starBit is set in go-cron's mask of a field written as * or ?.
	starBit = 1 << 63
)

// A calendar is the timeline of the wall-clock readings that match the fields.
// It knows no zone: a reading is the Unix second at which a UTC clock shows it.
type calendar struct {
	spec *gocron.SpecSchedule
}

func (c calendar) anyHour() bool { return c.spec.Hour&starBit != 0 }

func (c calendar) anyDate() bool { return c.spec.Dom&c.spec.Month&c.spec.Dow&starBit != 0 }

// never reports whether no date matches. The search from any start meets every
// layout of a year, so the answer does not depend on today's date.
func (c calendar) never() bool { return c.spec.Next(utc(0)).IsZero() }

func (c calendar) first(from, to int64) (int64, bool) {
	if from >= to {
		return 0, false
	}
	match := c.spec.Next(utc(from - 1))
	return match.Unix(), !match.IsZero() && match.Unix() < to
}

func (c calendar) count(from, to int64) (total int64) {
	for {
		match, ok := c.first(from, to)
		if !ok {
			return total
		}
		midnight := interval(secondsPerDay).roundUp(match+1) - secondsPerDay
		from = min(midnight+secondsPerDay, to)
		total += c.matchesBefore(from-midnight) - c.matchesBefore(match-midnight)
	}
}

// matchesBefore counts the matches in the first seconds of a matching day.
func (c calendar) matchesBefore(seconds int64) int64 {
	hour, minute, second := seconds/3600, seconds/60%60, seconds%60
	perMinute := bitsBelow(c.spec.Second, 60)
	perHour := bitsBelow(c.spec.Minute, 60) * perMinute

	total := bitsBelow(c.spec.Hour, hour) * perHour
	if c.spec.Hour&(1<<hour) != 0 {
		total += bitsBelow(c.spec.Minute, minute) * perMinute
		if c.spec.Minute&(1<<minute) != 0 {
			total += bitsBelow(c.spec.Second, second)
		}
	}
	return total
}

// bitsBelow counts the values less than limit in a field's mask.
func bitsBelow(mask uint64, limit int64) int64 {
	return int64(bits.OnesCount64(mask & (1<<limit - 1)))
}
