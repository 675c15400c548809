package when_test

import (
	"strings"
	"testing"
	"time"

	"github.com/delayq/delayq/delayqueue/when"
)

func TestDuration(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"0": 0, "250ms": 250 * time.Millisecond, "90s": 90 * time.Second, "1h30m": 90 * time.Minute,
		"7d": 168 * time.Hour, "2w": 336 * time.Hour, "1d 12h": 36 * time.Hour, "1.5d": 36 * time.Hour,
	} {
		if got, err := when.Duration(text); got != want || err != nil {
			t.Errorf("Duration(%q) = %v, %v; want %v", text, got, err, want)
		}
	}
	for text, want := range map[string]string{
		"": "such as", "30": "30s", "-5m": "negative", "1h30": "such as", "1mo": "such as", "1y": "such as",
		"99999w": "too long", "15000w15000w": "too long",
	} {
		if _, err := when.Duration(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Duration(%q) fails with %v, want %q", text, err, want)
		}
	}
}

func TestTimeOrAgo(t *testing.T) {
	berlin, err := when.Zone("Europe/Berlin")
	if err != nil {
		t.Fatal(err)
	}
	now := time.Date(2027, 1, 10, 0, 0, 0, 0, time.UTC)
	for _, c := range []struct {
		text          string
		zone          *time.Location
		want, refusal string
	}{
		{text: "2027-03-04T09:00:00+08:00", zone: berlin, want: "2027-03-04T01:00:00Z"},
		{text: "2027-03-04 09:00:00.5z", want: "2027-03-04T09:00:00.5Z"},
		{text: "2027/3/4 9:00:00 UTC", want: "2027-03-04T09:00:00Z"},
		{text: "2027-03-04 09:00:00+08", want: "2027-03-04T01:00:00Z"},
		{text: "2027-03-04 09:00:00 -0500", want: "2027-03-04T14:00:00Z"},
		{text: "2027-03-04 09:00:00 CST", zone: berlin, refusal: "real date"},
		{text: "1800000000", want: "2027-01-15T08:00:00Z"},
		{text: "1800000000250", want: "2027-01-15T08:00:00.25Z"},
		{text: "2027-03-28 03:00", zone: berlin, want: "2027-03-28T01:00:00Z"},
		{text: "2027-07-01", zone: berlin, want: "2027-06-30T22:00:00Z"},
		{text: "1d12h", want: "2027-01-08T12:00:00Z"},
		{text: "2027-03-04 09:00", refusal: "no offset"},
		{text: "2027-03-28 02:30", zone: berlin, refusal: "skip it"},
		{text: "2027-10-31 02:30", zone: berlin, refusal: "twice"},
		{text: "03/04/2027", zone: berlin, refusal: "ambiguous"},
		{text: "20270304", refusal: "10 digits"},
		{text: "2027-02-30T00:00:00Z", refusal: "real date"},
	} {
		at, err := when.TimeOrAgo(c.text, c.zone, now)
		if c.refusal != "" {
			if err == nil || !strings.Contains(err.Error(), c.refusal) {
				t.Errorf("%q fails with %v, want %q", c.text, err, c.refusal)
			}
		} else if got := at.UTC().Format(time.RFC3339Nano); got != c.want || err != nil {
			t.Errorf("%q is %s, %v; want %s", c.text, got, err, c.want)
		}
	}
}
