package dashboard_test

import (
	"testing"

	"github.com/delayq/delayq/backend/redis"
	"github.com/delayq/delayq/delayqueue"
	"github.com/delayq/delayq/internal/testing/server"
)

func TestTheMainPagesAndActionsWorkOnRedis(t *testing.T) {
	t.Parallel()
	sharedChromium(t)
	store, err := redis.Open(t.Context(), server.DurableRedis(t).URL())
	check(t, err)
	t.Cleanup(func() { _ = store.Close() })
	s := serve(t, store)
	q := s.queue("orders")
	for _, id := range []string{"refund-1", "refund-2", "refund-3"} {
		q.addDead(delayqueue.Request{ID: id}, "no answer")
	}
	check(t, q.PutSchedule(t.Context(), delayqueue.Schedule{Name: "report", Expr: "@yearly", Zone: "UTC"}))

	b := s.open("")
	b.press("orders")
	b.sees("of the last 3")
	b.press("Enqueue")
	b.fill("ID", "invoice")
	b.fill("Group", "tenant")
	b.fill("Delay", "2h")
	b.confirm("Enqueue")
	b.press("Reschedule invoice")
	b.fill("Delay", "0")
	b.confirm("Reschedule")
	q.reaches("invoice", delayqueue.StateReady)

	b.visit("groups?q=orders")
	b.press("Pause tenant")
	b.seesRow("tenant", "tenant is paused")
	if !q.rule("tenant").Paused {
		t.Error("the group is not paused")
	}
	b.press("Tasks")
	b.press("Cancel invoice")
	b.confirm("Cancel the task")
	q.reaches("invoice", delayqueue.StateCancelled)

	b.visit("tasks?q=orders&state=dead")
	b.press("Retry refund-1")
	check(t, q.Ack(t.Context(), q.start("refund-1")))
	b.press("Retry all")
	b.seesIn("dialog", "Retry 2 dead tasks?")
	diedLater := q.addDead(delayqueue.Request{ID: "refund-4"}, "no answer")
	b.confirm("Retry 2 tasks")
	q.reaches("refund-2", delayqueue.StateReady)
	q.reaches("refund-3", delayqueue.StateReady)
	q.untouched(diedLater)

	b.press("Schedules")
	b.press("Run report")
	b.sees("is enqueued.")
	if must(q.GetSchedule(t.Context(), "report")).LastTask == nil {
		t.Error("the schedule made no task")
	}
	b.press("Pause orders")
	b.sees("orders is paused.")
	if !q.stats().Paused {
		t.Error("the queue is not paused")
	}
	b.press("Events")
	b.sees("rescheduled", "cancelled", "report@")
	q.addLater("just-now")
	b.sees("just-now")
}
