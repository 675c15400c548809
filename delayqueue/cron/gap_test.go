package cron_test

import (
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/delayq/delayq/delayqueue/cron"
)

const noLimit = time.Duration(math.MaxInt64)

var gaps = []struct {
	dialect cron.Dialect
	expr    string
	want    time.Duration // or 0 if there is only one tick
}{
	{"", "@every 90s", 90 * time.Second},
	{"", "* * * * * *", time.Second},
	{"", "*/35 * * * *", 25 * time.Minute},
	{"", "10,55 0,59 3,4 * * *", 15 * time.Second},
	{"", "30 2 * * *", day},
	{"", "0 1,23 * * *", 2 * time.Hour},
	{"", "0 1,23 * * MON", 22 * time.Hour},
	{"", "0 1,23 1,L 1,12 *", 2 * time.Hour},
	{"", "0 0 13 * FRI", day},
	{"", "@weekly", 7 * day},
	{"", "@monthly", 28 * day},
	{"", "@yearly", 365 * day},
	{"", "0 0 29 2 *", 1461 * day},
	{"", "0 0 * FEB MON#5", 4382 * day}, // twelve years, across the start of a century
	{cron.Vixie, "0 4 */2 * 1", 7 * day},
	{cron.Quartz, "0 0 0 1 1 ? 2001,2003", 730 * day},
	{cron.Quartz, "0 0 0 1,L 1,12 ? 2030", 30 * day},
	{cron.Quartz, "0 0 0 1 1 ? 2030", 0},
}

func TestShortestGap(t *testing.T) {
	t.Parallel()
	for _, c := range gaps {
		e := mustParseDialect(t, c.expr, "Europe/Berlin", c.dialect)
		for _, limit := range []time.Duration{-time.Second, c.want - 1, c.want, noLimit} {
			want := c.want
			if limit < want {
				want = 0
			}
			if gap, found := e.ShortestGap(limit); gap != want || found != (want > 0) {
				t.Errorf("%q: ShortestGap(%v) = %v, %t, want %v", c.expr, limit, gap, found, want)
			}
		}
	}
}

// shortestGap walks through the first two days that tick, and then from the last
// tick of each such day to the next, for as long as the calendar takes to repeat.
func shortestGap(e *cron.Expr) time.Duration {
	shortest, tick := noLimit, e.Next(time.Date(2026, time.January, 1, 0, 0, 0, 0, time.UTC))
	var lastOfDay time.Duration
	for days := 0; tick.Year() < 2056; {
		next := e.Next(tick)
		if next.IsZero() {
			break
		}
		shortest = min(shortest, next.Sub(tick))
		if midnight := tick.Truncate(day); next.Sub(midnight) >= day {
			days, lastOfDay = days+1, tick.Sub(midnight)
		}
		if tick = next; days >= 2 {
			tick = tick.Truncate(day).Add(lastOfDay)
		}
	}
	return shortest
}

func TestGapAgreesWithNext(t *testing.T) {
	t.Parallel()
	r := rand.New(rand.NewPCG(3, 0))
	for range 150 {
		e, name := randomExpr(r, "UTC")
		want := shortestGap(e)
		if gap, found := e.ShortestGap(365 * day); found != (want <= 365*day) || (found && gap != want) {
			t.Errorf("%s: ShortestGap = %v, %t, want %v", name, gap, found, want)
		}
	}
}

func BenchmarkShortestGap(b *testing.B) {
	for _, c := range gaps {
		e := mustParseDialect(b, c.expr, "Europe/Berlin", c.dialect)
		for _, limit := range []time.Duration{3 * time.Hour, noLimit} {
			b.Run(c.expr+" "+limit.String(), func(b *testing.B) {
				for b.Loop() {
					e.ShortestGap(limit)
				}
			})
		}
	}
}
