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

// rows returns the rows of a table in testdata, without its heading.
func rows(t testing.TB, name string) (table [][]string) {
	t.Helper()
	data, err := os.ReadFile("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(data)) {
		table = append(table, strings.Split(strings.TrimRight(line, "\r\n"), "\t"))
	}
	return table[1:]
}

func mustParseDialect(t testing.TB, expr, zone string, dialect cron.Dialect) *cron.Expr {
	t.Helper()
	e, err := cron.ParseDialect(expr, zone, dialect)
	if err != nil {
		t.Fatal(err)
	}
	return e
}

func TestDialectTicks(t *testing.T) {
	t.Parallel()
	for _, row := range rows(t, "dialect-ticks.tsv") {
		dialect, expr, plain, want := cron.Dialect(row[0]), row[1], row[2], row[3]
		t.Run(row[0]+" "+expr, func(t *testing.T) {
			e, tick := mustParseDialect(t, expr, "UTC", dialect), at(t, "2027-01-01T00:00:00Z")
			for text := range strings.SplitSeq(want, ",") {
				tick = e.Next(tick)
				if got := format(tick); got != text && (text != "never" || !tick.IsZero()) {
					t.Fatalf("Next = %s, want %s", got, text)
				}
			}
			if got, ok := e.Plain(); ok != (plain != "-") || (ok && got != plain) {
				t.Errorf("Plain = %q, %t, want %q", got, ok, plain)
			}
			if warning := e.Warning(); warning != "" {
				t.Errorf("Warning = %q, want none with a dialect", warning)
			}
		})
	}
}

func TestDialectRefusals(t *testing.T) {
	t.Parallel()
	for _, row := range rows(t, "dialect-refusals.tsv") {
		dialect, expr, want := cron.Dialect(row[0]), row[1], row[2]
		_, err := cron.ParseDialect(expr, "UTC", dialect)
		if !errors.Is(err, backend.ErrInvalid) || !strings.Contains(err.Error(), want) {
			t.Errorf("ParseDialect(%q, %q) = %v, want ErrInvalid with %q", expr, dialect, err, want)
		}
	}
}

func TestDialectWithoutZone(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		dialect cron.Dialect
		expr    string
		want    string // in the error, or empty for UTC
	}{
		{cron.AWS, "0 2 * * ? 2030", ""},
		{cron.Vixie, "*/5 * * * *", ""},
		{cron.Vixie, "0 * */2 * *", "needs a time zone"},
		{cron.Robfig, "@daily", "needs a time zone"},
		{cron.Quartz, "0 0/5 * ? * * *", ""},
		{cron.Quartz, "0 0 * L-3W * ?", "needs a time zone"},
		{cron.Quartz, "0 0 * * * ? 2030", "needs a time zone"},
		{"", "0 8 1 * ? *", "use dialect aws"},
		{"", "0 0 9 ? * 2-6", "use dialect quartz"},
	} {
		e, err := cron.ParseDialect(c.expr, "", c.dialect)
		switch {
		case c.want == "" && (err != nil || e.Zone() != time.UTC):
			t.Errorf("%s %q: %v, want it read in UTC", c.dialect, c.expr, err)
		case c.want != "" && (err == nil || !strings.Contains(err.Error(), c.want)):
			t.Errorf("%s %q: %v, want an error with %q", c.dialect, c.expr, err, c.want)
		}
	}
}

func TestLastHonoursYears(t *testing.T) {
	t.Parallel()
	e := mustParseDialect(t, "* * * * * ? 2028,2150", "Europe/Berlin", cron.Quartz)
	ticks, total := e.Last(time.Time{}, at(t, "9999-01-01T00:00:00Z"), 1)
	if want := "2150-12-31T22:59:59Z"; format(ticks...) != want || total != (366+365)*86400 {
		t.Errorf("Last = %s, %d, want %s and two years of seconds", format(ticks...), total, want)
	}
}

func TestPlainKeepsTextWithoutDialect(t *testing.T) {
	t.Parallel()
	const text = " TZ=Asia/Tokyo 0  9 ? * 1/2"
	if got, ok := mustParse(t, text, "").Plain(); got != text || !ok {
		t.Errorf("Plain = %q, %t, want %q", got, ok, text)
	}
}

func TestExprIsComparable(t *testing.T) {
	t.Parallel()
	e := mustParseDialect(t, "0 0 0 L-3W * ? 2030", "UTC", cron.Quartz)
	if !slices.Contains([]cron.Expr{*e}, *e) {
		t.Error("an Expr differs from its copy")
	}
}

func FuzzParseDialect(f *testing.F) {
	for _, row := range slices.Concat(rows(f, "dialect-ticks.tsv"), rows(f, "dialect-refusals.tsv")) {
		f.Add(row[0], row[1])
	}
	f.Fuzz(func(t *testing.T, dialect, expr string) {
		e, err := cron.ParseDialect(expr, "Europe/Berlin", cron.Dialect(dialect))
		if err != nil {
			if !errors.Is(err, backend.ErrInvalid) {
				t.Fatalf("ParseDialect = %v, want ErrInvalid", err)
			}
			return
		}
		if e.Warning() != "" && dialect != "" {
			t.Errorf("Warning = %q, want none with a dialect", e.Warning())
		}
		if gap, found := e.ShortestGap(40 * day); found && gap < time.Second {
			t.Errorf("ShortestGap = %v, want at least a second", gap)
		}
		checkPlain(t, e, expr, at(t, "2027-03-28T00:00:00Z"))
	})
}

func BenchmarkParseDialect(b *testing.B) {
	for dialect, expr := range map[cron.Dialect]string{
		"": "30 2 * * 1-5", cron.Vixie: "0 4 */2 * 1", cron.Quartz: "0 0 9 ? * 6L 2027-2030", cron.AWS: "0 2 * * ? *",
	} {
		b.Run(expr, func(b *testing.B) {
			for b.Loop() {
				mustParseDialect(b, expr, "Europe/Berlin", dialect).Warning()
			}
		})
	}
}
