package cron_test

import (
	"errors"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue/cron"
)

func mustParse(t *testing.T, expr, zone string) *cron.Expr {
	t.Helper()
	e, err := cron.Parse(expr, zone)
	if err != nil {
		t.Fatal(err)
	}
	return e
}

func at(t *testing.T, text string) time.Time {
	t.Helper()
	parsed, err := time.Parse(time.RFC3339, text)
	if err != nil {
		t.Fatal(err)
	}
	return parsed
}

func format(ticks ...time.Time) string {
	var texts []string
	for _, tick := range ticks {
		texts = append(texts, tick.Format(time.RFC3339Nano))
	}
	return strings.Join(texts, ",")
}

func TestRecordedCases(t *testing.T) {
	t.Parallel()
	data, err := os.ReadFile("testdata/cron-cases.tsv")
	if err != nil {
		t.Fatal(err)
	}
	for _, line := range slices.Collect(strings.Lines(string(data)))[1:] {
		row := strings.Split(strings.TrimSpace(line), "\t")
		expr, zone, from, want := row[0], row[1], row[2], row[3]
		t.Run(expr, func(t *testing.T) {
			if want == "error" {
				if _, err := cron.Parse(expr, zone); !errors.Is(err, backend.ErrInvalid) {
					t.Errorf("Parse = %v, want ErrInvalid", err)
				}
				return
			}
			e, tick := mustParse(t, expr, zone), at(t, from)
			var ticks []time.Time
			for range strings.SplitSeq(want, ",") {
				tick = e.Next(tick)
				ticks = append(ticks, tick)
			}
			if got := format(ticks...); got != want {
				t.Errorf("Next gives %s, want %s", got, want)
			}
			if last, total := e.Last(at(t, from), tick, 100); format(last...) != want || total != int64(len(ticks)) {
				t.Errorf("Last = %s, %d, want %s", format(last...), total, want)
			}
		})
	}
}

func TestNext(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ name, expr, zone, after, want string }{
		{"skipped time", "30 2 * * *", "America/New_York", "2027-03-14T00:00:00Z", "2027-03-14T07:00:00Z"},
		{"repeated time", "0 2 * * *", "Europe/Berlin", "2027-10-30T23:00:00Z", "2027-10-31T00:00:00Z"},
		{"asked between the repeats", "0 2 * * *", "Europe/Berlin", "2027-10-31T00:30:00Z", "2027-11-01T01:00:00Z"},
		{"skipped day", "0 12 30 12 *", "Pacific/Apia", "2011-12-01T00:00:00Z", "2011-12-30T10:00:00Z"},
		{"UTC by default", "@hourly", "", "2027-01-01T10:00:00+05:30", "2027-01-01T05:00:00Z"},
		{"just before a tick", "* * * * * *", "", "2027-01-01T00:00:00.999Z", "2027-01-01T00:00:01Z"},
		{"list of last weekdays", "0 0 * * monl,5L", "UTC", "2027-01-01T00:00:00Z", "2027-01-25T00:00:00Z"},
		{"anchored interval", "@every 90s", "", "2027-01-01T00:00:10Z", "2027-01-01T00:01:30Z"},
		{"interval ignores the zone", "@every 1d 12h", "Asia/Tokyo", "1970-01-02T12:00:00Z", "1970-01-04T00:00:00Z"},
		{"interval before the epoch", "@every 7s", "", "1969-12-31T23:59:50Z", "1969-12-31T23:59:53Z"},
		{"past ten years", "0 0 * FEB MON#5", "UTC", "2027-01-01T00:00:00Z", format(time.Time{})},
		{"within ten years", "0 0 * FEB MON#5", "UTC", "2035-01-01T00:00:00Z", "2044-02-29T00:00:00Z"},
	} {
		if got := format(mustParse(t, c.expr, c.zone).Next(at(t, c.after))); got != c.want {
			t.Errorf("%s: Next = %s, want %s", c.name, got, c.want)
		}
	}
}

func TestLastOverFiveYears(t *testing.T) {
	t.Parallel()
	const days = 5*365 + 1
	after, until := at(t, "2027-01-01T00:00:00Z"), at(t, "2032-01-01T00:00:00Z")
	for _, c := range []struct {
		expr  string
		n     int
		want  string
		total int64
	}{
		{"* * * * * *", 2, "2031-12-31T23:59:59Z,2032-01-01T00:00:00Z", days * 86400},
		{"* * 0-23 * * *", 1, "2032-01-01T00:00:00Z", days*86400 - 5*3600},
		{"* * 2 * * *", 1, "2031-12-31T01:59:59Z", days*3600 - 5*3599},
		{"@every 90s", 2, "2031-12-31T23:58:30Z,2032-01-01T00:00:00Z", days * 960},
		{"@daily", 0, "", days},
		{"@daily", -1, "", days},
	} {
		e := mustParse(t, c.expr, "Europe/Berlin")
		if ticks, total := e.Last(after, until, c.n); format(ticks...) != c.want || total != c.total {
			t.Errorf("%s: Last = %s, %d, want %s, %d", c.expr, format(ticks...), total, c.want, c.total)
		}
		if ticks, total := e.Last(until, after, c.n); len(ticks) != 0 || total != 0 {
			t.Errorf("%s: Last of a reversed period = %v, %d, want nothing", c.expr, ticks, total)
		}
	}
}
