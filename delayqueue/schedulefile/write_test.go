package schedulefile_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/delayq/delayq/delayqueue"
	"github.com/delayq/delayq/delayqueue/cron"
	"github.com/delayq/delayq/delayqueue/schedulefile"
)

// wantRoundTrip also checks that what is written is safe to show in a terminal.
func wantRoundTrip(t *testing.T, set delayqueue.ScheduleSet) {
	t.Helper()
	var text strings.Builder
	if err := schedulefile.Write(&text, set); err != nil {
		t.Fatal(err)
	}
	if strings.ContainsFunc(text.String(), func(r rune) bool { return r != '\n' && !strconv.IsPrint(r) }) {
		t.Errorf("%q has a character that does not print", text.String())
	}
	if got, want := describe(mustRead(t, text.String(), schedulefile.Options{}).Set), describe(set); got != want {
		t.Fatalf("got  %s\nwant %s\nfrom %s", got, want, text.String())
	}
}

// describe does not tell nil from empty, or one zone of a time from another.
func describe(set delayqueue.ScheduleSet) string {
	text := fmt.Sprintln(set.Name, set.Version)
	for _, s := range set.Schedules {
		s.Start, s.End = s.Start.UTC(), s.End.UTC()
		text += fmt.Sprintf("%+v\n", s)
	}
	return text
}

func TestWhatIsWrittenReadsBack(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	text := func(more ...string) (out string) {
		for range random.IntN(4) {
			out += pick(append(more, "a", "null", "No", "~", "007", "1e3", "5m", " ", "#", ": ", "- ", "'", `"`, `\`, "<<", "*", "{", "é", "😀", "\u00a0", "\u2028", "\u202e", "\ufeff", "\ufffd")...)
		}
		return out
	}
	controls := []string{"\n", "\r\n", "\t", "\x00", "\x1b", "\x7f", "\u0085"}
	for range 300 {
		start := time.Unix(1_900_000_000+random.Int64N(1e6), random.Int64N(2)*random.Int64N(1e9))
		wantRoundTrip(t, delayqueue.ScheduleSet{Name: pick("a", "1", "null"), Version: random.Int64(), Schedules: []delayqueue.Schedule{{
			Name: pick("a", "010", "true", "-", "1.0", "2030-01-01"), Expr: pick("@hourly", "*/5 * * * *", "0 9 1 * MON"), Zone: pick("UTC", "Etc/GMT+5"),
			Dialect: cron.Dialect(pick("", "vixie")), Start: start, End: start.AddDate(1, 0, 0), Jitter: time.Duration(random.Int64N(1 << random.IntN(36))),
			Missed: delayqueue.MissedPolicy(pick("", "each")), Overlap: delayqueue.OverlapPolicy(pick("", "allow")), RunOnCreate: random.IntN(2) == 0,
			Task: delayqueue.Request{
				Kind: text(), Group: text(), Payload: []byte(text(append(controls, "\xff")...)),
				Headers:  map[string]string{text(controls...) + pick("a", "<<", strings.Repeat("k", 1100)): text(controls...)},
				Priority: random.IntN(201) - 100, MaxAttempts: random.IntN(3), Timeout: time.Duration(random.IntN(13)) * 10 * time.Minute,
			},
		}}})
	}
}

// FuzzRead checks that any file is either refused with its lines, or can be written and read again.
func FuzzRead(f *testing.F) {
	f.Add("x-a: &a {kind: b}\n" + oneEntry + "    <<: *a\n    payload: {a: [1, ~]}\n    start: 2030-01-01\n")
	f.Add(`{"set":"s","schedules":[{"name":"a","expr":"@hourly","headers":{"a":"\u00e9"},"payload_base64":"/w=="}]}`)
	f.Add("CRON_TZ='UTC'\n# name: a\n0 2 * * * date +\\%F\n@daily b\n")
	f.Fuzz(func(t *testing.T, text string) {
		file, err := schedulefile.Read(strings.NewReader(text), schedulefile.Options{})
		if err == nil {
			wantRoundTrip(t, file.Set)
			return
		}
		invalid, ok := errors.AsType[*schedulefile.InvalidError](err)
		if !ok || invalid.Lines[0].Line == 0 {
			t.Fatalf("no line in %v", err)
		}
	})
}
