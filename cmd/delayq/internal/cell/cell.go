// Package cell formats values for the cells of a table, so that every command shows them alike.
package cell

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/delayq/delayq/cmd/delayq/internal/output"
	"github.com/delayq/delayq/delayqueue"
)

// Blank fills an empty cell.
const Blank = output.Blank

// TimeLayout is a form that --at reads back.
const TimeLayout = "2006-01-02T15:04:05.000Z07:00"

// Time shows a time in the local zone.
func Time(t time.Time) string {
	if t.IsZero() {
		return Blank
	}
	return t.Local().Format(TimeLayout)
}

// Due shows a task's due time and, if that is in the future, how long is left.
func Due(t *delayqueue.Task) string {
	if wait := time.Until(t.Due).Round(time.Second); t.State == delayqueue.StateScheduled && wait > 0 {
		return fmt.Sprintf("%s (in %v)", Time(t.Due), wait)
	}
	return Time(t.Due)
}

// Between shows the time from one moment to another, if both are known.
func Between(from, to time.Time) string {
	if from.IsZero() || to.IsZero() {
		return Blank
	}
	return Duration(to.Sub(from))
}

// Duration rounds a duration: the longer it is, the fewer digits it keeps.
func Duration(span time.Duration) string {
	switch {
	case span < time.Second:
		return span.Round(100 * time.Microsecond).String()
	case span < time.Minute:
		return span.Round(100 * time.Millisecond).String()
	default:
		return span.Round(time.Second).String()
	}
}

// Attempts shows the attempts that a task has used, and its limit.
func Attempts(t *delayqueue.Task) string {
	return fmt.Sprintf("%d/%d", t.Attempt, t.MaxAttempts)
}

// Reason shows why a task waits.
func Reason(reason delayqueue.Reason) string {
	return strings.ReplaceAll(string(reason), "_", " ")
}

// Number is blank for zero, which means that the number is not set.
func Number[T int | float64](n T) string {
	if n == 0 {
		return Blank
	}
	return strconv.FormatFloat(float64(n), 'f', -1, 64)
}

// YesNo shows "yes" or "no".
func YesNo(yes bool) string {
	if yes {
		return "yes"
	}
	return "no"
}

// Payload shows up to width characters of a payload that is text.
func Payload(payload []byte, width int) string {
	switch {
	case !utf8.Valid(payload):
		return fmt.Sprintf("(%d bytes, not text)", len(payload))
	case utf8.RuneCount(payload) > width:
		return fmt.Sprintf("%.*s... (%d bytes)", width, payload, len(payload))
	default:
		return cmp.Or(string(payload), Blank)
	}
}
