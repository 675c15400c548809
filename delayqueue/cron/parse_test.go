package cron_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue/cron"
)

var refusals = []struct{ expr, zone, want string }{
	{"", "", "found 0 fields"},
	{"TZ=", "", `zone ""`},
	{"TZ=0", "", `zone "0"`},
	{"CRON_TZ=UTC", "", "found 0 fields"},
	{"TZ=UTC TZ=UTC * * * * *", "", "bad second field"},
	{"TZ=Local * * * * *", "", `"Local"`},
	{"* * * * *", "Local", `"Local"`},
	{"* * * * *", "localtime", `"localtime"`},
	{"* * * * *", "Europe//Berlin", `"Europe//Berlin"`},
	{"TZ=UTC * * * * *", "Mars/Olympus", `"Mars/Olympus"`},
	{"0 9 * * *", "", "needs a time zone"},
	{"* * L * *", "", "needs a time zone"},
	{"* * * JAN *", "", "needs a time zone"},
	{"* * * * MON", "", "needs a time zone"},
	{"@daily", "", "needs a time zone"},
	{"* * * 31 FEB *", "UTC", `day of month "31" never comes in month "FEB"`},
	{"0 0 31W 4 *", "UTC", "never comes"},
	{"0 0 L-30 2 *", "UTC", "never comes"},
	{", * * * * *", "", "bad second field"},
	{"*-5 * * * *", "", "bad minute field"},
	{"0 24 * * *", "UTC", `bad hour field "24"; use 0-23`},
	{"0 0 32 * *", "UTC", "bad day of month field"},
	{"0 0 1 13 *", "UTC", "bad month field"},
	{"0 0 * * FRI#6", "UTC", "bad day of week field"},
	{"@reboot", "UTC", "unknown descriptor"},
	{"@daily 5", "UTC", "unknown descriptor"},
	{"@every", "", "@every:"},
	{"@every 0s", "", "at least 1s"},
	{"@every 1500ms", "", "whole number of seconds"},
	{strings.Repeat("1,", 300) + "1 * * * *", "", "512 bytes"},
}

func TestParseNamesTheFault(t *testing.T) {
	t.Parallel()
	for _, c := range refusals {
		_, err := cron.Parse(c.expr, c.zone)
		if !errors.Is(err, backend.ErrInvalid) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("Parse(%q, %q) = %v, want ErrInvalid with %q", c.expr, c.zone, err, c.want)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, c := range refusals {
		f.Add(c.expr, c.zone, uint32(0))
	}
	for _, expr := range []string{"*/7 5-9 22-2 LW,3 * FRIL", "TZ=Pacific/Apia @daily", "@every 1h30m"} {
		f.Add(expr, "America/New_York", uint32(1_800_000_000))
	}
	f.Fuzz(func(t *testing.T, expr, zone string, second uint32) {
		e, err := cron.Parse(expr, zone)
		if err != nil {
			if !errors.Is(err, backend.ErrInvalid) {
				t.Fatalf("Parse = %v, want ErrInvalid", err)
			}
			return
		}
		after := time.Unix(int64(second), 0)
		next := e.Next(after)
		if next.IsZero() {
			return
		}
		if ticks, total := e.Last(after, next, 2); total != 1 || format(ticks...) != format(next) {
			t.Fatalf("Next = %v, but Last up to it = %v, %d", next, ticks, total)
		}
	})
}
