package dashboard_test

import (
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue"
	"github.com/delayq/delayq/delayqueue/cron"
)

// addVariedSchedules gives a queue one schedule with each thing that its row can show.
func addVariedSchedules(q queue) {
	now := time.Now()
	must(q.ApplySchedules(q.t.Context(), delayqueue.ScheduleSet{Name: "shop", Schedules: []delayqueue.Schedule{
		{Name: "audit", Expr: "0 2 1 7 ? *", Zone: "UTC", Dialect: cron.AWS, Jitter: 90 * time.Minute},
		{Name: "sale", Expr: "0 9 * * *", Zone: "Europe/Berlin", Start: now.AddDate(0, 1, 0), End: now.AddDate(0, 2, 0)},
	}}, delayqueue.ApplyOptions{}))
	check(q.t, q.PutSchedule(q.t.Context(), delayqueue.Schedule{Name: "sync", Expr: "*/90 * * * *"}))
	addEndedSchedule(q, "trial")
}

func addEndedSchedule(q queue, name string) {
	check(q.t, q.PutSchedule(q.t.Context(), delayqueue.Schedule{Name: name, Expr: "@hourly", End: time.Now().Add(-time.Hour)}))
}

func TestSchedulesShowWhatTheyUseAndNoMore(t *testing.T) {
	t.Parallel()
	s := newMemorySite(t)
	q := s.queue("orders")
	check(t, q.PutSchedule(t.Context(), delayqueue.Schedule{Name: "plain", Expr: "@yearly", Zone: "UTC"}))
	b := s.open("")
	must(chromedp.Call(b.ctx, emulation.SetTimezoneOverride, emulation.SetTimezoneOverrideParams{TimezoneID: "UTC"}))
	b.do(chromedp.Reload())
	b.visit("schedules?q=orders")
	b.seesRow("plain", "@yearly")
	b.seesNo("Set:", "apply", "From", "Until", "Jitter", "Task due", "Check the", "not started")

	addVariedSchedules(q)
	b.visit("schedules?q=orders&again")
	audit := must(q.GetSchedule(t.Context(), "audit"))
	b.seesRow("audit\nSet: shop", "0 2 1 7 ? * aws", "Jitter of up to 1.5 h", audit.Next[0].Add(audit.Offset).Format("15:04:05 UTC"))
	sale := must(q.GetSchedule(t.Context(), "sale"))
	b.seesRow("sale\nSet: shop", "not started", "From "+sale.Start.Format(time.DateOnly), "Until "+sale.End.Format(time.DateOnly))
	b.seesRow("sync", "Check the expression", "@every")
	b.seesRow("trial", "ended")
	b.sees("the next apply puts it back")
}

func TestAnEndedScheduleIsNoProblem(t *testing.T) {
	t.Parallel()
	s := newMemorySite(t)
	for _, name := range []string{"done", "mixed"} {
		addEndedSchedule(s.queue(name), "a")
		addEndedSchedule(s.queue(name), "b")
	}
	check(t, s.queue("done").PauseSchedule(t.Context(), "b"))
	check(t, s.queue("mixed").PutSchedule(t.Context(), delayqueue.Schedule{Name: "c", Expr: "@yearly", Zone: "UTC"}))
	b := s.open("")
	b.seesRow("done", "Idle")
	b.seesRow("mixed", "No consumer")

	b.visit("schedules?q=done")
	b.seesRow("b", "ended", "Run")
	b.loads()
	b.seesNo("No consumer", "overdue", "paused", "Resume")
	if b.is("%s", control("Pause a")) {
		t.Error("an ended schedule can be paused")
	}
}

func TestAnOverdueScheduleSaysThatItsLeaderIsTooOld(t *testing.T) {
	t.Parallel()
	s := newMemorySite(t)
	check(t, s.queueInThePast("orders", 3*time.Hour).PutSchedule(t.Context(), delayqueue.Schedule{
		Name: "report", Expr: hourlyAndNotSoon(), End: time.Now().AddDate(1, 0, 0),
	}))
	// A consumer of release 1 lists no features.
	member := backend.Put(delayqueue.DefaultPrefix+"/v1/q/orders/consumer/old", []byte(`{"concurrency":1}`), 0)
	must(s.store.Commit(t.Context(), backend.Change{Writes: []backend.Write{member}}))
	s.open("schedules?q=orders").seesRow("report", "3 ticks overdue", "The leader is of release 1")
}
