package dashboard_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/delayq/delayq/delayqueue"
)

// These tests show that an action happens once, and to what the user saw.

// showTwoDeadRows lists the dead tasks "a" and "b" of a new queue, and returns the second.
func (b *tab) showTwoDeadRows(q queue) *delayqueue.Task {
	b.t.Helper()
	q.addDead(delayqueue.Request{ID: "a"}, "no answer")
	below := q.addDead(delayqueue.Request{ID: "b"}, "no answer")
	q.consume() // so that no warning appears after a retry and moves the whole table
	b.visit("tasks?state=dead&q=" + q.Name())
	return below
}

func TestTwoQuickClicksActOnce(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	b := s.open("")
	queues := 0
	for _, second := range []struct {
		name  string
		after time.Duration
		count int
	}{
		{"a double click", 0, 2},
		{"a slow double click", 700 * time.Millisecond, 2},
		{"two single clicks", 150 * time.Millisecond, 1},
	} {
		tried := eventually(func() bool {
			queues++
			q := s.queue(fmt.Sprint("orders-", queues))
			below := b.showTwoDeadRows(q)
			earlier := len(s.network.writesSoFar())

			apart := b.clickTwice(b.find(control("Retry a")), second.after, second.count)
			b.until(`!%s`, control("Retry a"))
			b.visit("task?id=b&q=" + q.Name()) // a round trip, which any second write is ahead of
			b.sees("Timeline")
			if second.count == 1 && apart > 450*time.Millisecond {
				return false // a busy machine made them two separate clicks
			}
			q.untouched(below)
			if writes := s.network.writesSoFar()[earlier:]; len(writes) != 1 {
				t.Errorf("%s sent %q", second.name, writes)
			}
			return true
		})
		if !tried {
			t.Errorf("the machine is too busy for %s", second.name)
		}
	}
}

func TestAClickDoesNotActOnARowThatHasJustMovedUnderIt(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	b := s.open("")
	queues := 0
	tried := eventually(func() bool {
		queues++
		q := s.queue(fmt.Sprint("orders-", queues))
		below := b.showTwoDeadRows(q)
		at := b.find(control("Retry a"))
		b.hover(at)
		b.until(`new MutationObserver(() => { window.movedAt = performance.now(); }).observe(document.querySelector('tbody'), { childList: true }) ?? true`)

		must(q.Retry(t.Context(), "a")) // as someone else might
		b.lists("b")
		b.click(at, 1)
		if b.is(`performance.now() - movedAt > 450`) {
			return false // a busy machine left the user time to notice
		}
		b.seesIn("#notice", "Nothing was done")
		q.untouched(below)
		return true
	})
	if !tried {
		t.Error("the machine is too busy for a quick click")
	}
}

func TestRowsStayInPlaceWhenTheBulkButtonsArrive(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	b := s.open("")
	release := s.network.holdReadsOf("/stats")
	b.showTwoDeadRows(s.queue("orders"))
	b.until(`%s`, control("Retry a"))
	const top = `Math.round(document.querySelector('tbody').getBoundingClientRect().top)`
	before := evaluate[int](b, top)
	release()
	b.until(`%s`, control("Retry all"))
	if after := evaluate[int](b, top); after != before {
		t.Errorf("the rows moved from %d to %d", before, after)
	}
}

func TestRetryAllNamesTheTypedFilterAndRetriesOnlyWhatItCounted(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	q := s.queue("orders")
	q.addDead(delayqueue.Request{ID: "first", Kind: "mail"}, "no answer")
	q.addDead(delayqueue.Request{ID: "second", Kind: "mail"}, "no answer")
	otherKind := q.addDead(delayqueue.Request{ID: "other-kind", Kind: "refund"}, "no answer")
	b := s.open("tasks?q=orders&state=dead")
	b.sees("other-kind")
	b.fill("Kind", "mail")
	b.press("Retry all")
	b.seesIn("dialog", "Retry 2 dead tasks?", "Kind", "mail")

	diedLater := q.addDead(delayqueue.Request{ID: "died-later", Kind: "mail"}, "no answer")
	b.confirm("Retry 2 tasks")
	b.sees("Retried 2 tasks.")
	q.reaches("first", delayqueue.StateReady)
	q.reaches("second", delayqueue.StateReady)
	q.untouched(otherKind, diedLater)
	b.lists("died-later")
}

func TestARowThatAnotherTabRetriedIsNotRunAgain(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	q := s.queue("orders")
	q.addDead(delayqueue.Request{ID: "refund"}, "no answer")
	stale := s.open("tasks?q=orders&state=dead")
	other := stale.newWindow("tasks?q=orders&state=dead")
	stale.sees("refund")
	other.sees("refund")

	release := s.network.holdReads() // or the first window might learn of the retry in time
	other.press("Retry refund")
	check(t, q.Ack(t.Context(), q.start("refund")))
	done := q.get("refund")
	stale.press("Retry refund")
	stale.seesIn("#notice", "Refused: the task has changed")
	q.untouched(done)
	release()
	stale.sees("No task matches.")
}

func TestADialogDoesNotActOnATaskThatChangedBehindIt(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	q := s.queue("orders")
	q.addLater("refund")
	b := s.open("task?q=orders&id=refund")

	b.press("Reschedule refund")
	b.fill("Delay", "5h")
	moved := must(q.Reschedule(t.Context(), "refund", time.Now()))
	b.press("Reschedule")
	b.seesIn("dialog", "Refused: the task has changed")
	q.untouched(moved)
	b.confirm("Close")

	b.sees(fmt.Sprintf("Revision\n%d", moved.Revision))
	b.press("Cancel refund")
	q.start("refund")
	running := q.get("refund")
	b.press("Cancel the task")
	b.seesIn("dialog", "Refused: the task has changed", "It is now running.")
	q.untouched(running)
	b.confirm("Cancel it, even if it is running")
	q.reaches("refund", delayqueue.StateCancelled)

	b.press("Retry refund")
	must(q.Retry(t.Context(), "refund"))
	check(t, q.Ack(t.Context(), q.start("refund")))
	done := q.get("refund")
	b.press("Retry the task")
	b.seesIn("dialog", "Refused: the task has changed", "It is now done.")
	q.untouched(done)
}

func TestEnqueueAsksBeforeItReplacesADeadTask(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	q := s.queue("orders")
	dead := q.addDead(delayqueue.Request{ID: "refund", Payload: []byte("old")}, "no answer")
	b := s.open("queue?q=orders")
	b.press("Enqueue")
	b.fill("ID", "refund")
	b.fill("Payload", "new")
	b.press("Enqueue")
	b.seesIn("dialog", "A dead task has the ID refund", "erase it")
	q.untouched(dead)

	b.confirm("Replace the dead task")
	if task := q.get("refund"); string(task.Payload) != "new" || task.State == delayqueue.StateDead {
		t.Errorf("the task is %s, with the payload %q", task.State, task.Payload)
	}
}

func TestPressingAgainAfterALostReplyReplacesADeadTaskOnce(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	q := s.queue("orders")
	b := s.open("")
	for id, again := range map[string]string{"refund": "Enqueue", "invoice": "Replace the dead task"} {
		q.addDead(delayqueue.Request{ID: id}, "no answer")
		b.visit("queue?q=orders")
		b.press("Enqueue")
		b.fill("ID", id)
		b.press("Enqueue")
		s.network.loseNextReply(badGateway)
		b.press("Replace the dead task")
		b.seesIn("dialog", "may have been made")

		// The new task runs before the user presses again.
		check(t, q.Ack(t.Context(), q.start(id)))
		done := q.get(id)
		b.confirm(again)
		b.sees(id + " was stored already")
		q.untouched(done)
	}
}

func TestPressingAgainAfterALostReplyEnqueuesOneTask(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	b := s.open("")
	for name, loss := range map[string]replyLoss{"bad-gateway": badGateway, "cut-after-headers": cutAfterHeaders} {
		q := s.queue(name)
		b.visit("queue?q=" + name)
		b.press("Enqueue")
		b.fill("Payload", "only once")
		s.network.loseNextReply(loss)
		b.press("Enqueue")
		b.seesIn("dialog", "may have been made")

		// The task runs before the user presses again, so its ID is free for a plain enqueue.
		ids := q.ids()
		if len(ids) != 1 {
			t.Fatalf("%s: the first press made the tasks %q", name, ids)
		}
		check(t, q.Ack(t.Context(), q.start(ids[0])))
		done := q.get(ids[0])
		b.confirm("Enqueue")
		b.sees("only once", "was stored already")
		q.untouched(done)
		if ids := q.ids(); len(ids) != 1 {
			t.Errorf("%s: the two presses made the tasks %q", name, ids)
		}
	}
}

func TestRunningAScheduleAgainAfterALostReplyAsksFirst(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	q := s.queue("orders")
	check(t, q.PutSchedule(t.Context(), delayqueue.Schedule{Name: "report", Expr: "@yearly", Zone: "UTC"}))
	b := s.open("schedules?q=orders")
	s.network.loseNextReply(cutAfterHeaders)
	b.press("Run report")
	b.seesIn("#notice", "may have been made")
	b.press("Run report")
	b.seesIn("dialog", "Run report again?")
	if ids := q.ids(); len(ids) != 1 {
		t.Errorf("the two presses made the tasks %q", ids)
	}
}

func TestBackClosesADialog(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	q := s.queue("orders")
	task := q.add(delayqueue.Request{ID: "refund", Delay: time.Hour})
	b := s.open("tasks?q=orders")
	b.press("refund")
	b.sees("Timeline")
	b.press("Cancel refund")
	b.seesIn("dialog", "refund")
	b.do(chromedp.Evaluate[chromedp.Void](`history.back()`))
	b.sees("ID starts with")
	b.dialogCloses()
	q.untouched(task)
}
