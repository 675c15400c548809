package schedulefile_test

import (
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/delayq/delayq/delayqueue"
	"github.com/delayq/delayq/delayqueue/queuetest"
	"github.com/delayq/delayq/delayqueue/schedulefile"
)

func mustRead(t testing.TB, text string, options schedulefile.Options) *schedulefile.File {
	t.Helper()
	file, err := schedulefile.Read(strings.NewReader(text), options)
	if err != nil {
		t.Fatalf("%v\nin %.2000s", err, text)
	}
	return file
}

func wantSameSet(t *testing.T, got, want delayqueue.ScheduleSet) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

// wantProblems matches each problem with the start of a regular expression.
func wantProblems(t *testing.T, got []*schedulefile.LineError, want ...string) {
	t.Helper()
	ok := len(got) == len(want)
	for i := 0; ok && i < len(got); i++ {
		ok = regexp.MustCompile("^" + want[i]).MatchString(got[i].Error())
	}
	if !ok {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}

func invalidOf(t *testing.T, err error) *schedulefile.InvalidError {
	t.Helper()
	invalid, ok := errors.AsType[*schedulefile.InvalidError](err)
	if !ok || !errors.Is(err, delayqueue.ErrInvalid) {
		t.Fatalf("got %v, want an InvalidError", err)
	}
	return invalid
}

func wantRefused(t *testing.T, text string, want ...string) {
	t.Helper()
	_, err := schedulefile.Read(strings.NewReader(text), schedulefile.Options{})
	wantProblems(t, invalidOf(t, err).Lines, want...)
}

func TestSavedFormsReadAlike(t *testing.T) {
	for format, clean := range map[string]string{
		"yaml":    "schedules:\n  - name: a\n    expr: '@hourly'\n    payload: |\n      grüß\n      dich\n",
		"json":    "{\n\t\"schedules\": [\n\t\t{\"name\": \"a\", \"expr\": \"@hourly\", \"payload\": \"grüß\"}\n\t]\n}\n",
		"crontab": "CRON_TZ=UTC\n0 2 * * * echo grüß\n",
	} {
		utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
		if err != nil {
			t.Fatal(err)
		}
		for form, text := range map[string]string{
			"byte order mark": "\uFEFF" + clean,
			"UTF-16":          utf16,
			"CRLF":            strings.ReplaceAll(clean, "\n", "\r\n"),
			"comments":        "# 0 * * * * a=b\n\n" + clean + "# the end",
		} {
			t.Run(format+"/"+form, func(t *testing.T) {
				wantSameSet(t, mustRead(t, text, schedulefile.Options{}).Set, mustRead(t, clean, schedulefile.Options{}).Set)
			})
		}
	}
}

func TestEmptyFilesAreEmptyLists(t *testing.T) {
	for _, text := range []string{"", "\uFEFF", " \n\t\n", "# none\n", "---\n", "schedules:\n", "schedules: []", "{schedules: []}", `{"schedules":[]}`} {
		wantSameSet(t, mustRead(t, text, schedulefile.Options{}).Set, delayqueue.ScheduleSet{Name: delayqueue.DefaultSet})
	}
}

func TestOptionsWinOverTheFile(t *testing.T) {
	const text = "set: a\nversion: 7\nschedules: []"
	wantSameSet(t, mustRead(t, text, schedulefile.Options{}).Set, delayqueue.ScheduleSet{Name: "a", Version: 7})
	wantSameSet(t, mustRead(t, text, schedulefile.Options{Set: "b", Version: new(int64(0))}).Set, delayqueue.ScheduleSet{Name: "b"})
	for _, options := range []schedulefile.Options{{Set: "a b"}, {Version: new(int64(-1))}, {Zone: "Local"}} {
		if _, err := schedulefile.Read(strings.NewReader(text), options); !errors.Is(err, delayqueue.ErrInvalid) {
			t.Errorf("%+v gave %v", options, err)
		}
	}
}

func TestDefaultZoneIsOnlyForSchedulesThatNameNone(t *testing.T) {
	const text = "schedules:\n- {name: a, expr: 0 2 * * *}\n- {name: b, expr: 0 2 * * *, zone: UTC}"
	got := mustRead(t, text, schedulefile.Options{Zone: "Asia/Tokyo"}).Set.Schedules
	if got[0].Zone != "Asia/Tokyo" || got[1].Zone != "UTC" {
		t.Errorf("got %+v", got)
	}
	if _, err := schedulefile.Read(strings.NewReader(text), schedulefile.Options{}); !errors.Is(err, schedulefile.ErrNoZone) {
		t.Errorf("got %v, want ErrNoZone", err)
	}
}

func TestApplyGivesTheLineOfANameThatAnotherSetOwns(t *testing.T) {
	q := queuetest.NewQueue(t)
	first := mustRead(t, "# name: b\n@hourly true", schedulefile.Options{Set: "first"})
	if _, err := first.Apply(t.Context(), q, delayqueue.ApplyOptions{}); err != nil {
		t.Fatal(err)
	}
	second := mustRead(t, "schedules:\n- {name: a, expr: '@hourly'}\n- {name: b, expr: '@hourly'}", schedulefile.Options{})
	_, err := second.Apply(t.Context(), q, delayqueue.ApplyOptions{})
	wantProblems(t, invalidOf(t, err).Lines, `line 3: schedule "b": the set "first" owns`)
}

func TestLimits(t *testing.T) {
	wantRefused(t, strings.Repeat("#", 32<<20+1), "the file is over the limit of 32 MiB")
	wantRefused(t, "a: ["+strings.Repeat("1,", 3_000_001), "the file is over the limit of 3000000 lines and commas")
	wantRefused(t, strings.Repeat("@hourly a\n", delayqueue.MaxSetSchedules+1), "line 100001: .* limit of 100000 schedules")
	wantRefused(t, "schedules:\n"+strings.Repeat("- a\n", delayqueue.MaxSetSchedules+1), "line 100002: .* limit of 100000 schedules")

	_, err := schedulefile.Read(strings.NewReader(strings.Repeat("@never a\n", 1000)), schedulefile.Options{})
	if invalid := invalidOf(t, err); len(invalid.Lines) != 50 || !invalid.More {
		t.Errorf("got %d problems, and More is %v", len(invalid.Lines), invalid.More)
	}
}

func BenchmarkRead10000(b *testing.B) {
	var text strings.Builder
	text.WriteString("schedules:\n")
	for i := range 10_000 {
		fmt.Fprintf(&text, "  - name: n%d\n    expr: %d 2 * * *\n    zone: Europe/Berlin\n    jitter: 10m\n    payload: {tenant: %[1]d}\n", i, i%60)
	}
	for b.Loop() {
		mustRead(b, text.String(), schedulefile.Options{})
	}
}
