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
	yearFirst    = regexp.MustCompile(`^(\d{4})[/.-](\d\d?)[/.-](\d\d?)`)
	spacedOffset = regexp.MustCompile(` ?(?:([+-][\d:]+)(?: UTC)?|Z|UTC|GMT)$`)
	yearLast     = regexp.MustCompile(`^\d{1,2}[/.-]\d{1,2}[/.-]\d{2,4}\b`)
	withOffset   = []string{"2006-1-2T15:04:05Z07:00", "2006-1-2T15:04Z07:00", "2006-1-2T15:04:05Z0700", "2006-1-2T15:04:05Z07"}
	onWallClock  = []string{"2006-1-2T15:04:05", "2006-1-2T15:04", "2006-1-2"}
)

// Zone finds a time zone by its IANA name.
func Zone(name string) (*time.Location, error) {
	zone, err := time.LoadLocation(name)
	if err != nil || name == "" {
		return nil, errors.New("no such time zone; use a name such as Europe/Berlin, UTC or Local")
	}
	return zone, nil
}

// Time reads an RFC 3339 time, in which a space may stand for the T, or Unix
// seconds or milliseconds. A time without an offset is read in zone, and is
// refused if that is nil.
func Time(text string, zone *time.Location) (time.Time, error) {
	if digits.MatchString(text) {
		return unix(text)
	}
	if yearLast.MatchString(text) {
		return time.Time{}, errors.New("the date is ambiguous; write year-month-day, as in 2030-03-04T09:00:00Z")
	}
	text = standardize(text)
	if at, ok := parse(withOffset, text); ok {
		return at, nil
	}
	wall, ok := parse(onWallClock, text)
	switch {
	case !ok:
		return time.Time{}, errors.New("write a real date and time such as 2030-03-04T09:00:00Z, or Unix seconds or milliseconds")
	case zone == nil:
		return time.Time{}, ErrNoZone
	}
	return inZone(wall, zone)
}

// TimeOrAgo reads what [Time] does, or a [Duration] before now.
func TimeOrAgo(text string, zone *time.Location, now time.Time) (time.Time, error) {
	if !firstTerm.MatchString(text) {
		return Time(text, zone)
	}
	ago, err := Duration(text)
	return now.Add(-ago), err
}

// TimeOrAfter reads what [Time] does, or a [Duration] after now.
func TimeOrAfter(text string, zone *time.Location, now time.Time) (time.Time, error) {
	if !firstTerm.MatchString(text) {
		return Time(text, zone)
	}
	after, err := Duration(text)
	return now.Add(after), err
}

// standardize gives RFC 3339's punctuation to the times that databases and
// spreadsheets write, such as "2030/03/04 09:00:00 UTC".
func standardize(text string) string {
	text = yearFirst.ReplaceAllString(strings.ToUpper(text), "$1-$2-$3")
	if m := spacedOffset.FindStringSubmatch(text); m != nil {
		text = strings.TrimSuffix(text, m[0]) + cmp.Or(m[1], "Z")
	}
	return strings.Replace(text, " ", "T", 1)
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
