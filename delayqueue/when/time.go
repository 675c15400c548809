package when

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // zones work on machines that have no zone files
)

// ErrNoZone means that a time has no offset, and that no zone was given.
var ErrNoZone = errors.New("the time has no offset; add one, such as Z or +08:00, or name its zone")

var (
	digits       = regexp.MustCompile(`^\d+$`)
	dayNumber    = regexp.MustCompile(`^[4-7]\d{4}([.,]\d+)?$`) // a spreadsheet counts days from 1900
	spacedOffset = regexp.MustCompile(` ?(?:([+-][\d:]+)(?: UTC)?|Z|UTC|GMT)$`)
	dottedClock  = regexp.MustCompile(`^\d\d?(\.\d\d){1,2}\b`)
	halfOfDay    = regexp.MustCompile(` ?([AP])\.? ?M\.?$`)

	clockLayouts  = []string{"15:04:05", "15:04", "3:04:05PM", "3:04PM", "3PM"}
	offsetLayouts = []string{"Z07:00", "Z0700", "Z07"}
)

// Zone finds a time zone by its IANA name.
func Zone(name string) (*time.Location, error) {
	zone, err := time.LoadLocation(name)
	if err != nil || name == "" {
		return nil, errors.New("no such time zone; use a name such as Europe/Berlin, UTC or Local")
	}
	return zone, nil
}

// Time reads an RFC 3339 time, Unix seconds or milliseconds, or what databases and
// spreadsheets write, such as "2030/3/4 9:00 PM" or "4-Mar-30 09:00 UTC". A time without
// an offset is read in zone, and is refused if that is nil. A date such as 03/04/2030
// is refused with [ErrNoDateOrder].
func Time(text string, zone *time.Location) (time.Time, error) { return DateOrder("").Time(text, zone) }

// Time is like the function [Time], but also reads a date such as 03/04/2030, in this order. The parts of a
// date are separated by slashes, dots or dashes. A year of two digits is from 2000 to 2099.
func (o DateOrder) Time(text string, zone *time.Location) (time.Time, error) {
	if dayNumber.MatchString(text) {
		return time.Time{}, errors.New("this may be a spreadsheet's number for a day, so format its cell as a date; a Unix time has 10 digits, and a duration needs a unit")
	}
	if digits.MatchString(text) {
		return unix(text)
	}
	// Spreadsheets write several kinds of space.
	date, clock, err := o.cutDate(strings.Join(strings.Fields(strings.ToUpper(text)), " "))
	if err != nil {
		return time.Time{}, err
	}
	clock, offset := standardClock(cmp.Or(clock, "00:00"))
	sinceMidnight, ok := parse(clockLayouts, clock)
	wall := date.Add(sinceMidnight.Sub(time.Date(0, 1, 1, 0, 0, 0, 0, time.UTC)))
	switch {
	case !ok:
		return time.Time{}, errNotTime
	case offset != "":
		return atOffset(wall, offset)
	case zone == nil:
		return time.Time{}, ErrNoZone
	}
	return inZone(wall, zone)
}

// TimeOrAgo reads what [Time] does, or a [Duration] before now.
func TimeOrAgo(text string, zone *time.Location, now time.Time) (time.Time, error) {
	if !isDuration(text) {
		return Time(text, zone)
	}
	ago, err := Duration(text)
	return now.Add(-ago), err
}

// TimeOrAfter reads what [Time] does, or a [Duration] after now.
func TimeOrAfter(text string, zone *time.Location, now time.Time) (time.Time, error) {
	return DateOrder("").TimeOrAfter(text, zone, now)
}

// TimeOrAfter is like the function [TimeOrAfter], but also reads a date such as 03/04/2030, in this order.
func (o DateOrder) TimeOrAfter(text string, zone *time.Location, now time.Time) (time.Time, error) {
	if !isDuration(text) {
		return o.Time(text, zone)
	}
	after, err := Duration(text)
	return now.Add(after), err
}

// isDuration tells "4 m" from "4 mar 2030".
func isDuration(text string) bool {
	return firstTerm.MatchString(text) && !dayAndName.MatchString(strings.ToUpper(text))
}

// standardClock spells a time of day as clockLayouts do, and its offset, if any, as offsetLayouts do.
func standardClock(text string) (clock, offset string) {
	if m := spacedOffset.FindStringSubmatch(text); m != nil {
		text, offset = strings.TrimSuffix(text, m[0]), cmp.Or(m[1], "Z")
	}
	if dotted := dottedClock.FindString(text); dotted != "" {
		text = strings.ReplaceAll(dotted, ".", ":") + text[len(dotted):]
	}
	return halfOfDay.ReplaceAllString(text, "${1}M"), offset
}

// atOffset returns the moment at which a clock with an offset shows what wall shows in UTC.
func atOffset(wall time.Time, offset string) (time.Time, error) {
	for _, layout := range offsetLayouts {
		const clock = "2006-01-02T15:04:05.000000000"
		if at, err := time.Parse(clock+layout, wall.Format(clock)+offset); err == nil {
			return at, nil
		}
	}
	return time.Time{}, errNotTime
}

func parse(layouts []string, text string) (time.Time, bool) {
	for _, layout := range layouts {
		if at, err := time.Parse(layout, text); err == nil {
			return at, true
		}
	}
	return time.Time{}, false
}

// unix goes by the number of digits, so that 2030 or 20300304 is not taken for a
// moment in 1970 and run at once.
func unix(text string) (time.Time, error) {
	n, _ := strconv.ParseInt(text, 10, 64) // fits at the lengths that are used
	switch len(text) {
	case 9, 10:
		return time.Unix(n, 0), nil
	case 13:
		return time.UnixMilli(n), nil
	default:
		return time.Time{}, errors.New("a Unix time has 10 digits (seconds) or 13 (milliseconds), and a duration needs a unit")
	}
}

// inZone returns the one moment at which a zone's clocks show what wall shows in
// UTC. It tries the offsets of the day before and the day after.
func inZone(wall time.Time, zone *time.Location) (time.Time, error) {
	var found time.Time
	for _, days := range []int{-1, 0, 1} {
		_, offset := wall.AddDate(0, 0, days).In(zone).Zone()
		at := wall.Add(-time.Duration(offset) * time.Second).In(zone)
		if _, actual := at.Zone(); actual != offset {
			continue
		}
		if !found.IsZero() && !found.Equal(at) {
			return time.Time{}, fmt.Errorf("the time is ambiguous, since clocks in %s show it twice; write %s or %s",
				zone, found.Format(time.RFC3339), at.Format(time.RFC3339))
		}
		found = at
	}
	if found.IsZero() {
		return found, fmt.Errorf("the time is ambiguous, since clocks in %s skip it; choose another, or add an offset", zone)
	}
	return found, nil
}
