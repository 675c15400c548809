package dashboard_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/delayq/delayq/delayqueue"
)

// These tests show that a page is current, or says that it is not. The server that hangs is in hang_unix_test.go.

func TestTheVisibleOneOfEightTabsIsCurrent(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	q := s.queue("orders")
	q.addLater("first")
	tabs := []*tab{s.open("events?q=orders")}
	for len(tabs) < 8 {
		front := tabs[len(tabs)-1]
		front.sees("first")
		tabs = append(tabs, front.newTab("events?q=orders"))
	}
	for _, b := range tabs[:7] {
		b.becomes("hidden")
	}
	q.addLater("second")
	tabs[7].becomes("visible")
	tabs[7].sees("first", "second")
	tabs[0].seesNo("second") // a hidden tab asks for nothing

	tabs[0].bringToFront()
	tabs[7].becomes("hidden")
	q.addLater("third")
	tabs[0].sees("second", "third")
}

func TestMoreWindowsThanConnectionsAreAllCurrent(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	q := s.queue("orders")
	q.addLater("first")
	windows := []*tab{s.open("queue?q=orders")}
	for len(windows) < 7 {
		windows = append(windows, windows[0].newWindow("queue?q=orders"))
	}
	q.addLater("second")
	for _, b := range windows {
		b.becomes("visible")
		b.sees("second")
		b.until(`/scheduled\s+2\b/i.test(document.body.innerText)`)
	}
}

func TestSelectedTextStaysSelectedAndThePageStaysCurrent(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	q := s.queue("orders")
	q.add(delayqueue.Request{ID: "middle", Kind: "invoice", Delay: time.Hour})
	b := s.open("tasks?q=orders")
	word := b.find(`[...document.querySelectorAll('td')].filter((cell) => cell.innerText === 'invoice')[0]`)
	b.click(word, 1)
	b.click(word, 2)
	b.click(word, 3)
	b.until(`String(getSelection()).trim() === 'invoice'`)

	q.addLater("above", "underneath")
	b.sees("above", "underneath")
	if got := evaluate[string](b, `String(getSelection()).trim()`); got != "invoice" {
		t.Errorf("the selection is now %q", got)
	}
}

func TestAClickSurvivesARedraw(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	q := s.queue("orders")
	q.addDead(delayqueue.Request{ID: "a"}, "no answer")
	q.addLater("b") // so that the next row changes no column's width
	q.consume()     // so that no warning appears and moves the table
	b := s.open("tasks?q=orders")
	retry := b.find(control("Retry a"))
	b.mouseDown(retry, 1)
	q.addLater("c")
	b.seesRow("c")
	b.mouseUp(retry, 1)
	q.reaches("a", delayqueue.StateDone)
}

func TestTypingAndFocusSurviveARedraw(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	q := s.queue("orders")
	q.addLater("middle")
	b := s.open("tasks?q=orders")
	b.sees("middle")
	b.fill("Kind", "inv")
	q.addLater("underneath")
	b.sees("underneath")
	b.keys("oice")
	if got := evaluate[string](b, `%s.value`, field("Kind")); got != "invoice" {
		t.Errorf("the field holds %q", got)
	}

	b.focus(control("Cancel middle"))
	q.addLater("above")
	b.sees("above")
	b.keys("\r")
	b.seesIn("dialog", "middle")
}

func TestScrollPositionsSurviveARedraw(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	q := s.queue("orders")
	q.addLater(numbered("task-", 45)...)
	b := s.open("tasks?q=orders")
	b.wheel(b.find(control("task-000")), 600)
	b.until(`scrollY === 600`)
	// A row that arrives above must not move the rows that the user is reading.
	place := `Math.round(` + control("task-015") + `.getBoundingClientRect().y)`
	before := evaluate[int](b, "%s", place)
	q.addLater("above")
	b.sees("above")
	if after := evaluate[int](b, "%s", place); after < before-1 || after > before+1 {
		t.Errorf("a row moved from %d px to %d px", before, after)
	}

	q.add(delayqueue.Request{ID: "long", Payload: []byte(strings.Repeat("a line\n", 300)), Delay: time.Hour})
	b.visit("task?q=orders&id=long")
	b.wheel(b.find(`document.querySelector('pre')`), 200)
	b.until(`document.querySelector('pre').scrollTop === 200`)
	check(t, q.Cancel(t.Context(), "long"))
	b.sees("Cancelled")
	if got := evaluate[int](b, `document.querySelector('pre').scrollTop`); got != 200 {
		t.Errorf("the payload is scrolled to %d px, want 200", got)
	}
}

func TestOverdueTasksWithNoConsumerAreTheFirstThingSaid(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.queue("mail").addLater("later")
	q := s.queue("orders")
	q.addLater("invoice")
	b := s.open("")
	b.lists("mail", "orders")
	b.seesNo("verdue")

	// The task falls due while the page is open, and nothing in the store changes then.
	must(q.Reschedule(t.Context(), "invoice", time.Now().Add(time.Second)))
	b.until(`document.querySelector('main').innerText.startsWith('1 queue has overdue work and no consumer: orders')`)
	b.seesRow("orders", "Overdue, no consumer")
	b.visit("queue?q=orders")
	b.until(`document.querySelector('main').innerText.startsWith('No consumer is running, and tasks are overdue.')`)
	b.seesNo("--print") // which would finish the tasks without doing them

	check(t, q.Ack(t.Context(), q.start("invoice")))
	b.until(`!document.body.innerText.includes('are overdue')`)
}

func TestAnOverdueQueueOnALaterPageIsNamedOnTheFirst(t *testing.T) {
	t.Parallel()
	s := newMemorySite(t)
	names := numbered("queue-", 25)
	for _, name := range names {
		s.queue(name).addLater("later")
	}
	s.queueInThePast("reports", time.Hour).add(delayqueue.Request{})
	b := s.open("")
	b.lists(names...)
	b.sees("overdue work and no consumer: reports", "26 queues")
	b.press("Next page")
	b.lists("reports")
	b.press("Previous page")
	b.lists(names...)
}

func TestSchedulesWithNoConsumerShowMissedTicksAndTheLastOutcome(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	// Five and a half hours ago the schedule was made and run once. Then its consumer left.
	q := s.queueInThePast("orders", 330*time.Minute)
	check(t, q.PutSchedule(t.Context(), delayqueue.Schedule{
		Name: "report", Expr: hourlyAndNotSoon(), Task: delayqueue.Request{MaxAttempts: 1},
	}))
	last := must(q.RunSchedule(t.Context(), "report"))
	check(t, q.Nack(t.Context(), q.start(last.ID), errors.New("the printer is on fire")))
	check(t, q.Close())

	b := s.open("schedules?q=orders")
	b.seesRow("report", "5 ticks overdue", "No consumer is running.", "Missed so far: 4", "dead", "the printer is on fire")
	b.sees("No consumer is running, and schedules are overdue.")
	b.visit("")
	b.seesRow("orders", "Overdue, no consumer")
}
