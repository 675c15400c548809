package dashboard_test

import (
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"github.com/delayq/delayq/delayqueue"
)

// pickTime does what the browser's picker does. The keys to type would depend on the locale.
func (b *tab) pickTime(local string) {
	b.t.Helper()
	b.until(`%s?.type === 'datetime-local'`, field("or Time"))
	b.until(`Object.assign(%s, { value: %q }).dispatchEvent(new Event('input', { bubbles: true }))`, field("or Time"), local)
}

func TestTimesArePickedAndShownInTheBrowsersZone(t *testing.T) {
	t.Parallel()
	s := newMemorySite(t)
	q := s.queue("orders")
	b := s.open("queue?q=orders")
	must(chromedp.Call(b.ctx, emulation.SetTimezoneOverride, emulation.SetTimezoneOverrideParams{TimezoneID: "Asia/Kathmandu"}))
	b.do(chromedp.Reload())

	b.press("Enqueue")
	b.fill("ID", "renewal")
	b.pickTime("2090-01-31T09:00")
	const clock = "2090-01-31 09:00:00 GMT+5:45"
	b.seesIn("dialog", clock)
	b.confirm("Enqueue")
	task := q.get("renewal")
	if want := time.Date(2090, 1, 31, 3, 15, 0, 0, time.UTC); !task.Due.Equal(want) {
		t.Errorf("the task is due at %v, want %v", task.Due, want)
	}
	b.seesIn("main", "Timeline", clock)
	b.visit("tasks?q=orders")
	b.seesRow("renewal", clock)

	b.press("Reschedule renewal")
	b.pickTime("2020-01-31T09:00")
	b.seesIn("dialog", "2020-01-31 09:00:00 GMT+5:45 is in the past")
	b.press("Reschedule")
	b.seesIn("dialog", "Is that what you meant?")
	q.untouched(task)
	b.confirm("Make it due now")
	q.reaches("renewal", delayqueue.StateReady)
	b.visit("events?q=orders")
	b.sees("rescheduled", "GMT+5:45")
}

func TestStraySpacesAreDroppedExceptFromAPayload(t *testing.T) {
	t.Parallel()
	s := newMemorySite(t)
	q := s.queue("orders")
	q.addLater("spaced ")
	b := s.open("")
	b.press("Enqueue")
	for label, text := range map[string]string{"Queue": "orders", "ID": "invoice", "Kind": "mail", "Delay": "2h", "Group": "tenant", "Payload": "hello"} {
		b.fill(label, " "+text+" ")
	}
	b.confirm("Enqueue")
	if task := q.get("invoice"); task.Kind != "mail" || task.Group != "tenant" || string(task.Payload) != " hello " || task.State != delayqueue.StateScheduled {
		t.Errorf("enqueued %+v", task)
	}

	b.visit("tasks?q=orders")
	b.fill("Kind", " mail \r")
	b.lists("invoice")
	b.fill("Find a task", " invoice \r")
	b.sees("Timeline", "hello")
	b.visit("tasks?q=orders")
	b.fill("Find a task", "spaced \r") // this ID really has one
	b.sees("Timeline", "spaced␣")
}

func TestAdviceNamesThePagesControlsAndNoAPIField(t *testing.T) {
	t.Parallel()
	apiWords := regexp.MustCompile(`[a-z]+_[a-z]+|body\.|query\.|/v1/|delayq:|invalid argument|\b(PATCH|POST|IfExists|Request)\b`)
	s := newMemorySite(t)
	q := s.queue("orders")
	q.addLater("taken")
	b := s.open("queue?q=orders")
	for _, slip := range []struct{ label, text, advice string }{
		{"ID", "taken", "Choose another ID"},
		{"ID", strings.Repeat("语", 86), "ID"}, // over 256 bytes
		{"Delay", "soon", "Delay"},
		{"Delay", "99999d", "100 years"},
		{"Delay", "2030-13-45", "Delay"},
	} {
		b.press("Enqueue")
		b.fill(slip.label, slip.text)
		b.press("Enqueue")
		b.until(`document.querySelector('dialog .callout')`)
		if got := b.text("dialog .callout"); !strings.Contains(got, slip.advice) || apiWords.MatchString(got) {
			t.Errorf("%s %.20q: the advice is %q, want %q and no words of the API", slip.label, slip.text, got, slip.advice)
		}
		b.confirm("Close")
	}
	if ids := q.ids(); len(ids) != 1 {
		t.Errorf("the queue has the tasks %q", ids)
	}
}
