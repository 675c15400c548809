// Package when reads the durations and times that people type. It refuses
// whatever could mean two things.
package when

import (
	"errors"
	"math"
	"regexp"
	"strings"
	"time"
)

var (
	bareNumber = regexp.MustCompile(`^\d+(\.\d+)?$`)
	firstTerm  = regexp.MustCompile(`^(\d+(?:\.\d+)?) ?(ns|us|µs|ms|s|m|h|d|w) ?`)
	hoursIn    = map[string]time.Duration{"d": 24, "w": 7 * 24}

	errNotDuration = errors.New("write a duration such as 90s, 1h30m or 7d; the units are ms, s, m, h, d and w")
	errTooLong     = errors.New("the duration is too long; the limit is 100 years")
)

// Duration reads a sum of terms such as 90s, 1h30m or 1d 12h. A day is 24 hours
// and a week is 7 days, whatever the clocks do.
func Duration(text string) (time.Duration, error) {
	switch {
	case text == "0":
		return 0, nil
	case text == "":
		return 0, errNotDuration
	case strings.HasPrefix(text, "-"):
		return 0, errors.New("a duration cannot be negative")
	case bareNumber.MatchString(text):
		return 0, errors.New("a duration needs a unit, as in " + text + "s or " + text + "m")
	}
	var total time.Duration
	for text != "" {
		match := firstTerm.FindStringSubmatch(text)
		if match == nil {
			return 0, errNotDuration
		}
		length, ok := term(match[1], match[2])
		if !ok || length > math.MaxInt64-total {
			return 0, errTooLong
		}
		total += length
		text = text[len(match[0]):]
	}
	return total, nil
}

// SignedDuration is like [Duration], but the text may start with a sign, as in "-2h" or "+1d".
func SignedDuration(text string) (time.Duration, error) {
	if rest, negative := strings.CutPrefix(text, "-"); negative {
		d, err := Duration(rest)
		return -d, err
	}
	return Duration(strings.TrimPrefix(text, "+"))
}

// term returns the length of a number of units, unless that overflows.
func term(number, unit string) (time.Duration, bool) {
	scale, long := hoursIn[unit]
	if !long {
		length, err := time.ParseDuration(number + unit)
		return length, err == nil
	}
	hours, err := time.ParseDuration(number + "h")
	return hours * scale, err == nil && hours <= math.MaxInt64/scale //nolint:durationcheck // scale is a plain factor
}
