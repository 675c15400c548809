package when_test

import (
	"testing"
	"time"

	"github.com/delayq/delayq/delayqueue/when"
)

func FuzzDuration(f *testing.F) {
	for _, seed := range []string{"1h30m", "1.5d 2w", "15250w", "250µs"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		got, err := when.Duration(text)
		if err != nil {
			return
		}
		if again, err := when.Duration(got.String()); err != nil || again != got {
			t.Errorf("%q is %v, which reads back as %v, %v", text, got, again, err)
		}
		if standard, err := time.ParseDuration(text); err == nil && standard != got {
			t.Errorf("%q is %v, and %v to Go", text, got, standard)
		}
	})
}

func FuzzTime(f *testing.F) {
	for _, seed := range []string{"2030-03-04T09:00:00.5+08:00", "2030/3/4 09:00 UTC", "1898845200", "2030-10-27 02:30"} {
		f.Add(seed)
	}
	zone, err := when.Zone("Europe/Berlin")
	if err != nil {
		f.Fatal(err)
	}
	f.Fuzz(func(t *testing.T, text string) {
		got, err := when.Time(text, zone)
		if standard, notRFC := time.Parse(time.RFC3339, text); notRFC == nil && (err != nil || !got.Equal(standard)) {
			t.Errorf("%q is %v, %v; want %v", text, got, err, standard)
		}
		if zoneless, noZone := when.Time(text, nil); noZone == nil && (err != nil || !got.Equal(zoneless)) {
			t.Errorf("%q is %v, and with a zone %v, %v", text, zoneless, got, err)
		}
	})
}
