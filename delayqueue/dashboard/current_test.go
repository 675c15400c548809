package dashboard_test

import (
	"fmt"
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
	b := s.open("tasks?q=orders")
	retry := b.find(control("Retry a"))
	b.mouseDown(retry, 1)
	q.addLater("b")
	b.until(`%s`, control("Cancel b"))
	b.mouseUp(retry, 1)
	q.reaches("a", delayqueue.StateReady)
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
	var ids []string
	for i := range 45 {
		ids = append(ids, fmt.Sprint("task-", 100+i))
	}
	q.addLater(ids...)
	b := s.open("tasks?q=orders")
	b.wheel(b.find(control("task-100")), 600)
	b.until(`scrollY === 600`)
	// A row that arrives above must not move the rows that the user is reading.
	place := `Math.round(` + control("task-120") + `.getBoundingClientRect().y)`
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
	s.queue("healthy").addLater("later")
	s.queueInThePast("orders", time.Hour).add(delayqueue.Request{ID: "overdue"})
	b := s.open("")
	b.until(`/no consumer/i.test(document.querySelector('main').innerText)`)
	b.visit("queue?q=orders")
	b.until(`/no consumer[^]*scheduled/i.test(document.querySelector('main').innerText)`)
}

func TestSchedulesWithNoConsumerShowMissedTicksAndTheLastOutcome(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	q := s.queueInThePast("orders", 5*time.Hour)
	check(t, q.PutSchedule(t.Context(), delayqueue.Schedule{Name: "report", Expr: "@hourly"}))
	b := s.open("schedules?q=orders")
	b.seesRow("report", "overdue", "missed")
}
