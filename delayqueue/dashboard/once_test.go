package dashboard_test

import (
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/delayq/delayq/delayqueue"
)

// These tests show that an action happens once, and to what the user saw.

func TestTwoQuickClicksActOnce(t *testing.T) {
	t.Parallel()
	for name, second := range map[string]struct {
		after time.Duration
		count int
	}{"a double click": {0, 2}, "a slow double click": {150 * time.Millisecond, 2}, "two single clicks": {150 * time.Millisecond, 1}} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			q := s.queue("orders")
			q.addDead(delayqueue.Request{ID: "a"}, "no answer")
			below := q.addDead(delayqueue.Request{ID: "b"}, "no answer")
			b := s.open("tasks?q=orders&state=dead")
			at := b.find(control("Retry a"))
			b.click(at, 1)
			time.Sleep(second.after)
			b.click(at, second.count)
			b.until(`!%s`, control("Retry a"))
			b.visit("tasks?q=orders")
			b.until(`%s`, control("Cancel a"))
			q.untouched(below)
			if writes := s.network.writesSoFar(); len(writes) != 1 {
				t.Errorf("the page sent %q", writes)
			}
		})
	}
}

func TestRetryAllNamesTheTypedFilterAndRetriesOnlyThose(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	q := s.queue("orders")
	q.addDead(delayqueue.Request{ID: "mail-1", Kind: "mail"}, "no answer")
	q.addDead(delayqueue.Request{ID: "mail-2", Kind: "mail"}, "no answer")
	refund := q.addDead(delayqueue.Request{ID: "refund-1", Kind: "refund"}, "no answer")
	b := s.open("tasks?q=orders&state=dead")
	b.sees("refund-1")
	b.fill("Kind", "mail")
	b.press("Retry all")
	b.until(`document.querySelector('dialog[open]')`)
	b.press("Retry all")
	q.reaches("mail-1", delayqueue.StateReady)
	q.reaches("mail-2", delayqueue.StateReady)
	b.dialogCloses()
	q.untouched(refund)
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

	release := s.network.holdReads()
	other.press("Retry refund")
	check(t, q.Ack(t.Context(), q.start("refund")))
	done := q.get("refund")
	stale.press("Retry refund")
	stale.until(`document.querySelector('#notice').innerText`)
	release()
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
	b.until(`!document.querySelector('dialog[open]') || document.querySelector('dialog').innerText.includes('dead')`)
	q.untouched(dead)
}

func TestPressingAgainAfterALostReplyEnqueuesOneTask(t *testing.T) {
	t.Parallel()
	for name, loss := range map[string]replyLoss{"bad gateway": badGateway, "cut after the headers": cutAfterHeaders} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			q := s.queue("orders")
			b := s.open("queue?q=orders")
			b.press("Enqueue")
			b.fill("Payload", "only once")
			s.network.loseNextReply(loss)
			b.press("Enqueue")
			b.until(`document.querySelector('dialog .error')?.innerText`)
			b.press("Enqueue")
			b.dialogCloses()
			b.sees("only once")
			if got := q.ids(); len(got) != 1 {
				t.Errorf("the queue has the tasks %q, want one", got)
			}
		})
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
