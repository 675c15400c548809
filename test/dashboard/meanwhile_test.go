package dashboard_test

import (
	"testing"
	"time"

	"github.com/delayq/delayq/delayqueue"
)

// In these tests something changes while a dialog is open: the store, or the form itself.

func TestALostEnqueueIsNotTakenForSomeoneElsesWrite(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	q := s.queue("orders")
	q.addDead(delayqueue.Request{ID: "refund"}, "no answer")
	b := s.open("queue?q=orders")
	b.press("Enqueue")
	b.fill("ID", "refund\r")
	s.network.loseNextWrite()
	b.press("Replace the dead task")
	b.seesIn("dialog", "may have been made")

	retried := must(q.Retry(t.Context(), "refund")) // which has the same content as the form
	b.press("Enqueue")
	b.seesIn("dialog", "Nothing was stored")
	q.untouched(retried)
}

func TestAFormThatIsEditedAfterALostReplyAsksFirst(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	q := s.queue("orders")
	b := s.open("queue?q=orders")
	b.press("Enqueue")
	s.network.loseNextReply(badGateway)
	b.fill("Kind", "mail\r")
	b.seesIn("dialog", "may have been made")

	b.fill("Kind", "letter\r")
	b.seesIn("dialog", "without your later changes")
	b.fill("ID", "typed-later\r")
	b.seesIn("dialog", "An earlier press may have stored")
	if ids := q.ids(); len(ids) != 1 {
		t.Errorf("the presses made the tasks %q", ids)
	}
	b.confirm("Enqueue this one too")
	if task := q.get("typed-later"); task.Kind != "letter" {
		t.Errorf("the second task has the kind %q", task.Kind)
	}
}

func TestAQuestionIsNotAskedAboutOldValues(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	q := s.queue("orders")
	q.addDead(delayqueue.Request{ID: "refund"}, "no answer")
	b := s.open("groups?q=orders")
	b.press("Enqueue")
	release := s.network.holdReads()
	b.fill("ID", "refund\r")
	b.fill("Payload", "typed while it was busy")
	release()
	b.seesIn("dialog", "The form has changed")

	b.press("Enqueue")
	b.confirm("Replace the dead task")
	if task := q.get("refund"); string(task.Payload) != "typed while it was busy" {
		t.Errorf("the payload is %q", task.Payload)
	}
}

func TestGoingOnAllTheSameFollowsAttemptsButNotAReplacement(t *testing.T) {
	t.Parallel()
	const anyway = "Cancel it, even if it is running"
	s := newSite(t)
	q := s.queue("orders")
	q.addLater("refund")
	b := s.open("task?q=orders&id=refund")
	b.press("Cancel refund")
	must(q.Reschedule(t.Context(), "refund", time.Now().Add(2*time.Hour)))
	b.press("Cancel the task")
	b.seesIn("dialog", "rescheduled or replaced", "It is now scheduled")

	q.add(delayqueue.Request{ID: "refund", IfExists: delayqueue.Replace})
	receipt := q.start("refund")
	replacement := q.get("refund")
	b.press(anyway)
	b.seesIn("dialog", "It is now running.")
	q.untouched(replacement)

	check(t, q.Nack(t.Context(), receipt, delayqueue.Snooze(time.Hour)))
	b.confirm(anyway)
	q.reaches("refund", delayqueue.StateCancelled)
}

func TestARuleThatChangedBehindADialogIsNotUndoneInSilence(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	q := s.queue("orders")
	check(t, q.SetGroup(t.Context(), delayqueue.GroupRule{Pattern: "tenant:*", Concurrency: 2}))
	b := s.open("groups?q=orders")
	b.press("Edit tenant:*")
	check(t, q.SetGroup(t.Context(), delayqueue.GroupRule{Pattern: "tenant:*", Concurrency: 2, Rate: 7}))
	b.press("Save the rule")
	b.seesIn("dialog", "now has", "7 a second")
	b.confirm("Close")

	b.seesRow("tenant:*", "7 a second")
	b.press("Delete tenant:*")
	check(t, q.PauseGroup(t.Context(), "tenant:*"))
	b.press("Delete the rule")
	b.seesIn("dialog", "and a pause")
	if rule := q.rule("tenant:*"); rule.Rate != 7 || !rule.Paused {
		t.Errorf("the rule is now %+v", rule)
	}
}
