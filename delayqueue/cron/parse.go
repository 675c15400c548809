package cron

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"
)

// maxLength is the most bytes that an expression may have.
const maxLength = 512

var errNeedsZone = errors.New("it restricts the hour or the day, so it needs a time zone; " +
	"set the zone, or start with a prefix such as CRON_TZ=UTC or CRON_TZ=Europe/Berlin")

// Parse reads an expression in the zone with the given IANA name, which may be
// empty. A CRON_TZ= or TZ= prefix in the expression wins over that zone.
//
// It refuses an expression that is malformed or longer than 512 bytes, a date
// that never comes, and a zone that is unknown, or needed and missing. Errors
// wrap [github.com/delayq/delayq/backend.ErrInvalid]. The outcome does
// not depend on the current time.
func Parse(expr, zone string) (*Expr, error) {
	return ParseDialect(expr, zone, "")
}

// A pattern is what an expression says apart from its zone: a [calendar] or an
// [interval]. Every dialect is read into one of the two.
type pattern interface {
	// in returns the ticks on the clocks of a zone.
	in(zone *time.Location) timeline
	// needsZone reports whether the hour or the date is restricted.
	needsZone() bool
	// end returns a Unix second from which there are no ticks in any zone.
	end() (second int64, ok bool)
	// plain writes the pattern in delayq's own dialect.
	plain() (expr string, ok bool)
	// shortestGap is [Expr.ShortestGap] in seconds.
	shortestGap(limit int64) (gap int64, found bool)
}

func parse(expr, zoneOption string, dialect Dialect) (*Expr, error) {
	if len(expr) > maxLength {
		return nil, fmt.Errorf("it is longer than %d bytes; shorten its lists with ranges or steps", maxLength)
	}
	named, words, err := cutZone(strings.Fields(expr), zoneOption)
	if err != nil {
		return nil, err
	}
	p, err := dialect.reader()(words)
	if err != nil {
		return nil, explain(err, words, dialect)
	}

	zone := cmp.Or(named, time.UTC)
	e := &Expr{pattern: p, ticks: p.in(zone), zone: zone, text: expr, dialect: dialect}
	if named == nil && dialect != AWS && p.needsZone() {
		if warning := e.Warning(); warning != "" {
			return nil, fmt.Errorf("%w. %s", errNeedsZone, strings.TrimSuffix(warning, "."))
		}
		return nil, errNeedsZone
	}
	return e, nil
}

// readOwn reads delayq's own dialect.
func readOwn(words []string) (pattern, error) {
	if len(words) > 0 && strings.EqualFold(words[0], "@every") {
		return parseInterval(strings.Join(words[1:], " "))
	}
	return parseCalendar(words)
}

// cutZone returns the zone that a prefix or else the option names, or nil, and
// the words after the prefix. An unknown option is refused even if it loses.
func cutZone(words []string, option string) (zone *time.Location, rest []string, err error) {
	if option != "" {
		if zone, err = loadZone(option); err != nil {
			return nil, nil, err
		}
	}
	if len(words) > 0 {
		if key, name, _ := strings.Cut(words[0], "="); key == "CRON_TZ" || key == "TZ" {
			zone, err = loadZone(strings.Trim(name, `"'`))
			return zone, words[1:], err
		}
	}
	return zone, words, nil
}
