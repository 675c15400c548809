package dashboard_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/delayq/delayq/delayqueue"
)

func TestAnErrorLeadsToItsTasksAndRetriesThemOverATime(t *testing.T) {
	t.Parallel()
	s := newMemorySite(t)
	q := s.queue("orders")
	q.addDead(delayqueue.Request{ID: "first", Kind: "charge"}, "status 503")
	q.addDead(delayqueue.Request{ID: "second", Kind: "charge"}, "status 502")
	otherError := q.addDead(delayqueue.Request{ID: "declined", Kind: "charge"}, "card declined")
	otherKind := q.addDead(delayqueue.Request{ID: "no-kind"}, "status 500 from <b id=injected>")
	b := s.open("errors?q=orders")
	b.seesRow("status *", "charge", "2", "second")
	b.seesRow("status * from <b id=injected>", "none", "no-kind")

	// The rest of the page is read again, but the errors are not.
	const reads = `performance.getEntriesByType('resource').filter((e) => e.name.includes(%q)).length`
	late := q.addDead(delayqueue.Request{ID: "late"}, "declined")
	b.until(`document.dispatchEvent(new Event('visibilitychange')) && `+reads+` > 2`, "/stats")
	if n := evaluate[int](b, reads, "/errors?"); n != 1 {
		t.Errorf("the page read the errors %d times, want once", n)
	}
	b.press("Refresh")
	b.press("Retry declined")
	b.seesIn("dialog", "Retry 2 dead tasks?", "The row counted only 1", "any kind")
	b.confirm("Close")

	b.press("status *")
	b.lists("first", "second")
	b.press("Errors")
	b.press("Retry charge: status *")
	b.fill("Spread over", "soon\r")
	b.seesIn("dialog", "Spread over: ")
	b.fill("Spread over", "2h")
	b.confirm("Retry 2 tasks")
	b.sees("Retried 2 tasks, spread over 2h.")
	if gap := q.get("second").Due.Sub(q.get("first").Due); gap.Round(time.Minute) != time.Hour {
		t.Errorf("the two retries are %v apart, want an hour", gap)
	}
	q.untouched(otherError, otherKind, late)
	b.until(`!%s`, control("Retry charge: status *"))
}

func TestABulkCancelWhoseReplyWasLostCanBeUndoneAfterAReload(t *testing.T) {
	t.Parallel()
	s := newMemorySite(t)
	q := s.queue("orders")
	for _, id := range []string{"back", "unwanted"} {
		q.addRetrying(delayqueue.Request{ID: id}, "no answer")
	}
	before := q.get("back")
	neverFailed := q.add(delayqueue.Request{ID: "never-failed", Delay: time.Hour})
	b := s.open("tasks?q=orders")
	b.fill("Error contains", "answer")
	b.press("Cancel all")
	b.seesIn("dialog", "Cancel 2 waiting tasks?", "answer", "Undo token")
	token := b.text("dialog code")
	s.network.loseNextReply(badGateway)
	b.press("Cancel 2 tasks")
	b.seesIn("dialog", "Some tasks may have been cancelled")
	b.photograph("cancel-dialog")
	q.reaches("back", delayqueue.StateCancelled)
	q.untouched(neverFailed)

	check(t, q.Cancel(t.Context(), "unwanted")) // as the application might
	b.do(chromedp.Reload())
	b.seesIn("#undo", token, "got no answer")
	b.press("Undo")
	b.confirm("Restore the tasks")
	b.seesIn("#undo", "restored 1 task.", "did not restore 1", "cancelled once more", "unwanted")
	if after := q.get("back"); after.State != before.State || !after.Due.Equal(before.Due) {
		t.Errorf("the task is %s and due at %v, want %s and %v", after.State, after.Due, before.State, before.Due)
	}
	b.checkFits("undo", "", "unwanted")
	b.press("Dismiss")
	b.seesNo(token)
}

func TestAShiftIsSafeToRepeatAndAPastedTokenUndoesIt(t *testing.T) {
	t.Parallel()
	s := newMemorySite(t)
	q := s.queue("orders")
	due := q.add(delayqueue.Request{ID: "report", Delay: time.Hour}).Due
	b := s.open("tasks?q=orders")
	b.press("Shift all")
	b.seesIn("dialog", "every waiting task")
	token := b.text("dialog code")
	s.network.loseNextReply(cutAfterHeaders)
	b.fill("Shift by", "2h\r")
	b.seesIn("dialog", "Some tasks may have been shifted")
	b.confirm("Shift 1 task")
	if moved := q.get("report").Due.Sub(due); moved != 2*time.Hour {
		t.Errorf("the task moved by %v, want 2h", moved)
	}
	b.press("Dismiss")

	b.press("Undo by token")
	b.fill("Undo token", strings.Replace(token, ".orders", ".mail", 1)+"\r")
	b.seesIn("dialog", `from the queue "mail"`)
	b.fill("Undo token", "aaaaaaaaaaaaaaaa.orders\r")
	b.seesIn("dialog", "No task has this token")
	b.fill("Undo token", "To take this back: delayq undo -q orders "+token+" \r")
	b.seesIn("#undo", "restored 1 task.")
	if now := q.get("report").Due; !now.Equal(due) {
		t.Errorf("the task is due at %v, want %v", now, due)
	}
}

// addRetrying enqueues a task and fails its first attempt. The next is an hour later. No other task may be ready.
func (q queue) addRetrying(r delayqueue.Request, cause string) {
	q.t.Helper()
	id := q.add(r).ID
	check(q.t, q.Nack(q.t.Context(), q.start(id), delayqueue.RetryAfter(time.Hour, errors.New(cause))))
}
