package dashboard_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/delayq/delayq/delayqueue"
)

// These tests check what the pages say in states that are easy to describe wrongly.

func TestARunningTaskSaysThatItsConsumerHasGone(t *testing.T) {
	t.Parallel()
	s := newMemorySite(t)
	q := s.queue("orders")
	q.add(delayqueue.Request{ID: "refund"})
	q.start("refund")
	check(t, q.Close())
	b := s.open("task?q=orders&id=refund")
	b.sees("The consumer of attempt 1 has gone")
	b.seesNo("is running")
}

func TestMissedTicksAreCountedByTheSchedulesPolicy(t *testing.T) {
	t.Parallel()
	s := newMemorySite(t)
	q := s.queueInThePast("orders", 330*time.Minute)
	for _, policy := range []delayqueue.MissedPolicy{delayqueue.MissedEach, delayqueue.MissedSkip} {
		check(t, q.PutSchedule(t.Context(), delayqueue.Schedule{Name: string(policy), Expr: hourlyAndNotSoon(), Missed: policy}))
	}
	b := s.open("schedules?q=orders")
	b.seesRow("each", "5 ticks overdue", "none missed")
	b.seesRow("skip", "5 ticks overdue", "Missed so far: 5. None of them will run.")
}

func TestAScheduleThatWaitsForAHungRunIsNotCalledOnTime(t *testing.T) {
	t.Parallel()
	s := newMemorySite(t)
	past := s.queueInThePast("orders", 3*time.Hour)
	check(t, past.PutSchedule(t.Context(), delayqueue.Schedule{Name: "report", Expr: hourlyAndNotSoon(), Overlap: delayqueue.OverlapWait, RunOnCreate: true}))
	hang := delayqueue.HandlerFunc(func(context.Context, *delayqueue.Task) error {
		<-t.Context().Done()
		return nil
	})
	q := s.queue("orders")
	go func() { _ = q.Consume(t.Context(), hang, delayqueue.ConsumeOptions{}) }()

	b := s.open("")
	b.seesRow("orders", "Schedule behind")
	b.visit("schedules?q=orders")
	b.sees("A schedule is behind.", "It waits for the last run to finish.")
}

func TestAWrongClockInTheBrowserMovesNoTask(t *testing.T) {
	t.Parallel()
	s := newMemorySite(t)
	s.queue("orders").add(delayqueue.Request{ID: "refund", Delay: 20 * 24 * time.Hour})
	b := s.open("")
	for _, days := range []int{30, -60} {
		b.until(`((real) => Date.now = () => real() + %d * 864e5)(Date.now)`, days)
		b.visit(fmt.Sprint("tasks?q=orders&visit=", days))
		b.seesRow("refund", "in 20 d")
	}
}

func TestEventsJumpToThePresentWhenThereAreTooManyToRead(t *testing.T) {
	t.Parallel()
	s := newMemorySite(t)
	q := s.queue("orders")
	q.addLater("before")
	b := s.open("events?q=orders")
	b.sees("before")

	// The timers of the burst fire in a few revisions, which hold more events than a page reads.
	release := s.network.holdReads()
	const burst = 2500
	q.EnqueueBatch(t.Context(), make([]delayqueue.Request, burst))
	check(t, q.Pause(t.Context()))
	q.consume()
	if !eventually(func() bool { return q.stats().Ready == burst }) {
		t.Fatal("the burst never fell due")
	}
	q.addLater("after")
	release()
	b.until(`document.querySelector('tbody tr')?.innerText.includes('after') && document.querySelector('#trouble').hidden`)
}

// hourlyAndNotSoon is a cron expression whose last tick was 45 minutes ago.
func hourlyAndNotSoon() string {
	return fmt.Sprintf("%d * * * *", time.Now().UTC().Add(-45*time.Minute).Minute())
}
