package when_test

import (
	"errors"
	"testing"
	"time"

	"github.com/delayq/delayq/delayqueue/when"
)

func TestDatesAsSpreadsheetsSaveThem(t *testing.T) {
	want := time.Date(2030, time.March, 4, 21, 0, 0, 0, time.UTC)
	for order, texts := range map[when.DateOrder][]string{
		"": {
			"2030/3/4 21:00", "2030.03.04. 21:00:00", "2030. 3. 4. 9:00 PM", "2030-03-04 9pm", "2030-03-04 10:00 PM +01:00",
			"4-Mar-30 21:00", "4 march 2030 21:00", "Mar 4, 2030, 9:00\u202fPM", "March 4, 2030 9:00:00 p.m.",
		},
		when.DayFirst:   {"04/03/2030 21:00", "4.3.30 21:00:00", "4-3-2030 21:00Z", "4. 3. 2030 21.00.00", "04/03/2030\u00a0 21.00"},
		when.MonthFirst: {"3/4/30 9:00 PM", "03/04/2030 09:00:00 pm", "3/4/2030, 9:00:00 PM", "03-04-30 21:00", "3.4.2030T16:00-0500"},
	} {
		for _, text := range texts {
			if got, err := order.TimeOrAfter(text, time.UTC, time.Time{}); err != nil || !got.Equal(want) {
				t.Errorf("%q in the order %q is %v, %v", text, order, got, err)
			}
			got, err := when.Time(text, time.UTC)
			if order != "" && !errors.Is(err, when.ErrNoDateOrder) {
				t.Errorf("%q with no order is %v, %v", text, got, err)
			}
			if got, err := when.DayFirst.Time(text, time.UTC); order == "" && (err != nil || !got.Equal(want)) {
				t.Errorf("an order makes %q into %v, %v", text, got, err)
			}
		}
	}
}

func TestTheEdgesOfADate(t *testing.T) {
	for text, want := range map[string]string{
		"1/2/30 12:00 AM": "2030-02-01 00:00:00", "1/2/30 12:30 PM": "2030-02-01 12:30:00", "31.12.99": "2099-12-31 00:00:00",
		"29/2/2028": "2028-02-29 00:00:00", "4 Sept 2030": "2030-09-04 00:00:00",
		// These are refused.
		"29/2/2030": "", "3/13/2030": "", "1/2/30 13:00 PM": "", "1/2/30 24:00": "", "1/2/203": "", "1/2 09:00": "",
		"4 Mar 09:00": "", "1/2/30 9": "", "1/2/30 9:00 EST": "", "47546.375": "", "2030-03-04 09:00+25": "",
	} {
		at, err := when.DayFirst.Time(text, time.UTC)
		if (err != nil) != (want == "") || err == nil && at.Format(time.DateTime) != want {
			t.Errorf("%q is %v, %v; want %q", text, at, err, want)
		}
	}
}
