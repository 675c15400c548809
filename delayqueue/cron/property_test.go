package cron_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/delayq/delayq/delayqueue/cron"
)

const day = 24 * time.Hour

// awkwardDays are days on which clocks change, or a leap year ends.
var awkwardDays = map[string][]string{
	"UTC":                 {"2028-02-29"},
	"Africa/Casablanca":   {"2023-03-19", "2023-04-23"},
	"America/Havana":      {"2027-03-14", "2027-11-07"},
	"America/New_York":    {"2027-03-14", "2027-11-07", "2028-12-31", "2040-12-31"},
	"America/Santiago":    {"2027-04-04", "2027-09-05"},
	"America/Sao_Paulo":   {"2017-10-15", "2018-02-18", "2018-11-04"},
	"America/St_Johns":    {"2006-04-02", "2006-10-29"},
	"Antarctica/Troll":    {"2027-03-28", "2027-10-31"},
	"Asia/Kathmandu":      {"1985-12-31"},
	"Australia/Lord_Howe": {"2027-04-03", "2027-10-02", "2040-12-31"},
	"Europe/Berlin":       {"2027-03-28", "2027-10-31", "2044-12-31"},
	"Europe/Dublin":       {"2027-03-28", "2027-10-31"},
	"Pacific/Apia":        {"2011-09-24", "2011-12-30"},
	"Pacific/Chatham":     {"2027-04-03", "2027-09-25"},
	"Pacific/Kwajalein":   {"1969-09-30", "1993-08-21"},
}

// A field is the values that it allows; nil is *.
type field []int

func randomField(r *rand.Rand, starOneIn int, values ...int) (f field) {
	if r.IntN(starOneIn) == 0 {
		return nil
	}
	for range 1 + r.IntN(3) {
		f = append(f, values[r.IntN(len(values))])
	}
	return f
}

func (f field) has(value int) bool { return f == nil || slices.Contains(f, value) }

func (f field) String() string {
	if f == nil {
		return "*"
	}
	var items []string
	for _, value := range f {
		items = append(items, strconv.Itoa(value))
	}
	return strings.Join(items, ",")
}

// A model states the rules without the package's code, a minute at a time.
type model struct{ minute, hour, weekday field }

func (m model) matches(wall time.Time) bool {
	return m.minute.has(wall.Minute()) && m.hour.has(wall.Hour()) && m.weekday.has(int(wall.Weekday()))
}

// ticks watches the zone's clock, and returns the ticks in (after, until].
func (m model) ticks(zone *time.Location, after, until time.Time) (ticks []time.Time) {
	wall := func(t time.Time) time.Time {
		_, offset := t.In(zone).Zone()
		return t.Add(time.Duration(offset) * time.Second)
	}
	start := after.Add(-day).Truncate(time.Minute)
	unseen := wall(start)
	for now := start; !now.After(until); now = now.Add(time.Minute) {
		due := false
		for ; !unseen.After(wall(now)); unseen = unseen.Add(time.Minute) {
			due = due || m.matches(unseen)
		}
		if m.hour == nil {
			due = m.matches(wall(now))
		}
		if due && now.After(after) {
			ticks = append(ticks, now)
		}
	}
	return ticks
}

func step(e *cron.Expr, after, until time.Time) (ticks []time.Time) {
	for tick := e.Next(after); !tick.IsZero() && !tick.After(until); tick = e.Next(tick) {
		ticks = append(ticks, tick)
	}
	return ticks
}

// forRandomCases checks random fields from random times near the awkward days.
func forRandomCases(t *testing.T, check func(t *testing.T, r *rand.Rand, m model, zone string, after time.Time)) {
	t.Helper()
	for zone, dates := range awkwardDays {
		t.Run(zone, func(t *testing.T) {
			t.Parallel()
			r := rand.New(rand.NewPCG(1, uint64(len(zone))))
			for _, date := range slices.Repeat(dates, 25) {
				m := model{
					minute:  randomField(r, 8, 0, 1, 15, 29, 30, 45, 59),
					hour:    randomField(r, 4, 0, 1, 2, 3, 12, 23),
					weekday: randomField(r, 2, 0, 1, 5, 6),
				}
				shift := time.Duration(r.Int64N(int64(2*day))) - day
				check(t, r, m, zone, at(t, date+"T00:00:00Z").Add(shift))
			}
		})
	}
}

func TestNextAgreesWithBruteForce(t *testing.T) {
	t.Parallel()
	forRandomCases(t, func(t *testing.T, _ *rand.Rand, m model, zone string, after time.Time) {
		expr := fmt.Sprintf("%v %v * * %v", m.minute, m.hour, m.weekday)
		e, until := mustParse(t, expr, zone), after.Add(2*day)
		if got, want := step(e, after, until), m.ticks(e.Zone(), after, until); !slices.Equal(got, want) {
			t.Fatalf("%q after %v:\n got %s\nwant %s", expr, after, format(got...), format(want...))
		}
	})
}

func TestLastAgreesWithNext(t *testing.T) {
	t.Parallel()
	forRandomCases(t, func(t *testing.T, r *rand.Rand, m model, zone string, after time.Time) {
		expr := fmt.Sprintf("%v %v %v * * %v", randomField(r, 30, 0, 1, 30, 59), m.minute, m.hour, m.weekday)
		e, until := mustParse(t, expr, zone), after.Add(time.Duration(r.Int64N(int64(2*day))))
		all, n := step(e, after, until), r.IntN(20)
		want := all[max(len(all)-n, 0):]
		if got, total := e.Last(after, until, n); !slices.Equal(got, want) || total != int64(len(all)) {
			t.Fatalf("%q in (%v, %v]: Last = %v, %d, want %v, %d", expr, after, until, got, total, want, len(all))
		}
	})
}
