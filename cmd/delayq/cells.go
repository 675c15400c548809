package main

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

const blank = output.Blank

// timeLayout is a form that --at reads back.
const timeLayout = "2006-01-02T15:04:05.000Z07:00"

// timeCell shows a time in the local zone.
func timeCell(t time.Time) string {
	if t.IsZero() {
		return blank
	}
	return t.Local().Format(timeLayout)
}

// dueCell also says how far off a scheduled task is.
func dueCell(t *delayqueue.Task) string {
	if wait := time.Until(t.Due).Round(time.Second); t.State == delayqueue.StateScheduled && wait > 0 {
		return fmt.Sprintf("%s (in %v)", timeCell(t.Due), wait)
	}
	return timeCell(t.Due)
}

// spanCell shows the time from one moment to another, if both are known.
func spanCell(from, to time.Time) string {
	if from.IsZero() || to.IsZero() {
		return blank
	}
	return durationCell(to.Sub(from))
}

func durationCell(span time.Duration) string {
	switch {
	case span < time.Second:
		return span.Round(100 * time.Microsecond).String()
	case span < time.Minute:
		return span.Round(100 * time.Millisecond).String()
	default:
		return span.Round(time.Second).String()
	}
}

func attemptsCell(t *delayqueue.Task) string {
	return fmt.Sprintf("%d/%d", t.Attempt, t.MaxAttempts)
}

func reasonCell(reason delayqueue.Reason) string {
	return strings.ReplaceAll(string(reason), "_", " ")
}

// numberCell is blank for zero, which means that the number is not set.
func numberCell[T int | float64](n T) string {
	if n == 0 {
		return blank
	}
	return strconv.FormatFloat(float64(n), 'f', -1, 64)
}

func yesNoCell(yes bool) string {
	if yes {
		return "yes"
	}
	return "no"
}

// payloadCell shows up to width characters of a payload that is text.
func payloadCell(payload []byte, width int) string {
	switch {
	case !utf8.Valid(payload):
		return fmt.Sprintf("(%d bytes, not text)", len(payload))
	case utf8.RuneCount(payload) > width:
		return fmt.Sprintf("%.*s... (%d bytes)", width, payload, len(payload))
	default:
		return cmp.Or(string(payload), blank)
	}
}
