package delayqueue_test

import (
	"testing"
	"time"

	"github.com/delayq/delayq/delayqueue"
)

func TestOverdueTicksAreCounted(t *testing.T) {
	const day = 24 * time.Hour
	for name, row := range map[string]struct {
		expr  string
		after time.Duration
		want  int
	}{
		"before the first tick":   {"@hourly", time.Hour - 1, 0},
		"at the first tick":       {"@hourly", time.Hour, 1},
		"over many steps":         {"@hourly", 30 * day, 720},
		"few in a long time":      {"@yearly", 3660 * day, 10},
		"just under the most":     {everySecond, 999 * time.Second, 999},
		"every second for a year": {everySecond, 365 * day, 1000},
	} {
		t.Run(name, func(t *testing.T) {
			onFakeTime(t, func(w *world) {
				w.schedule(delayqueue.Schedule{Expr: row.expr, Zone: "UTC"})
				w.q = w.open(w.store, delayqueue.Options{Clock: func() time.Time { return bubbleEpoch.Add(row.after) }})
				equal(w, "the number overdue", w.scheduleInfo().Overdue, row.want)
			})
		})
	}
}

func TestStatsGiveTheOldestOverdueTick(t *testing.T) {
	onFakeTime(t, func(w *world) {
		w.schedule(delayqueue.Schedule{Expr: "@every 1m"})
		w.check(w.q.PutSchedule(w.ctx, delayqueue.Schedule{Name: "hourly", Expr: "@hourly"}))
		q, meter := w.metered()
		for range 2 { // the first call also checks the store's format
			meter.Take()
			stats, err := q.Stats(w.ctx)
			w.check(err)
			equal(w, "the oldest tick", stats.OldestTick, time.Time{})
		}
		w.wantReads(meter, 1, 0)

		time.Sleep(90 * time.Minute)
		equal(w, "the oldest tick", w.stats().OldestTick, bubbleEpoch.Add(time.Minute))
		w.check(w.q.PauseSchedule(w.ctx, "s"))
		time.Sleep(time.Minute)
		equal(w, "the overdue ticks of a paused schedule", w.scheduleInfo().Overdue, 0)
		equal(w, "the oldest tick of the other", w.stats().OldestTick, bubbleEpoch.Add(time.Hour))
		equal(w, "the number of schedules", w.stats().Schedules, 2)

		w.receiveOne(w.q, time.Minute)
		equal(w, "the oldest tick with a consumer", w.stats().OldestTick, time.Time{})
	})
}
