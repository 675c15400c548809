package main

import (
	"errors"
	"log/slog"
	"testing"
	"testing/synctest"
	"time"

	"github.com/delayq/delayq/backend/memory"
	"github.com/delayq/delayq/delayqueue"
)

const (
	order     = "42"
	payWithin = 30 * time.Minute
)

func TestUnpaidOrderClosesOnTime(t *testing.T) {
	onFakeTime(t, func(t *testing.T, s *shop) {
		check(t, s.place(t.Context(), order))
		pass(payWithin - time.Millisecond)
		want(t, s, unpaid, delayqueue.StateScheduled)
		pass(time.Millisecond)
		want(t, s, closed, delayqueue.StateDone)

		if err := s.pay(t.Context(), order); !errors.Is(err, errNotPayable) {
			t.Errorf("a late payment gave %v, want %v", err, errNotPayable)
		}
	})
}

func TestPaymentCancelsTheTask(t *testing.T) {
	onFakeTime(t, func(t *testing.T, s *shop) {
		check(t, s.place(t.Context(), order))
		pass(payWithin / 2)
		check(t, s.pay(t.Context(), order))
		pass(payWithin)
		want(t, s, paid, delayqueue.StateCancelled)
	})
}

func TestPaidOrderSurvivesAMissedCancel(t *testing.T) {
	onFakeTime(t, func(t *testing.T, s *shop) {
		check(t, s.place(t.Context(), order))
		s.orders.settle(order, paid)
		pass(payWithin)
		want(t, s, paid, delayqueue.StateDone)
	})
}

func TestPlacingAgainAfterALostCommitKeepsTheDeadline(t *testing.T) {
	onFakeTime(t, func(t *testing.T, s *shop) {
		crashed := *s
		crashed.orders = newTable() // takes the insert with it
		check(t, crashed.place(t.Context(), order))
		pass(time.Minute)
		check(t, s.place(t.Context(), order))
		pass(payWithin - time.Minute)
		want(t, s, closed, delayqueue.StateDone)
	})
}

func TestAnOrderClosesEvenIfItsCommitOutlastsTheDelay(t *testing.T) {
	onFakeTime(t, func(t *testing.T, s *shop) {
		uncommitted := *s
		uncommitted.orders, uncommitted.payWithin = newTable(), time.Millisecond
		check(t, uncommitted.place(t.Context(), order))
		pass(time.Minute)
		check(t, s.orders.insert(order)) // the commit
		pass(2 * time.Minute)
		want(t, s, closed, delayqueue.StateDone)
	})
}

func TestATaskWhoseOrderNeverComesEndsDead(t *testing.T) {
	onFakeTime(t, func(t *testing.T, s *shop) {
		crashed := *s
		crashed.orders = newTable()
		check(t, crashed.place(t.Context(), order))
		pass(payWithin + 6*time.Hour)
		want(t, s, "", delayqueue.StateScheduled)
		pass(8 * time.Hour)
		want(t, s, "", delayqueue.StateDead)
	})
}

func TestNoOrderWithoutItsTask(t *testing.T) {
	onFakeTime(t, func(t *testing.T, s *shop) {
		check(t, s.queue.Close())
		if err := s.place(t.Context(), order); !errors.Is(err, delayqueue.ErrClosed) {
			t.Errorf("place gave %v, want %v", err, delayqueue.ErrClosed)
		}
		if got := s.orders.status(order); got != "" {
			t.Errorf("the order was stored as %s", got)
		}
	})
}

// onFakeTime runs a test against a shop whose consumer is running.
func onFakeTime(t *testing.T, test func(*testing.T, *shop)) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		store := memory.New()
		defer store.Close()
		q, err := delayqueue.New(store, "orders", delayqueue.Options{})
		check(t, err)
		defer q.Close()

		s := &shop{queue: q, orders: newTable(), payWithin: payWithin, logger: slog.New(slog.DiscardHandler)}
		go func() {
			if err := s.consume(t.Context(), delayqueue.ConsumeOptions{}); err != nil {
				t.Error(err)
			}
		}()
		synctest.Wait()
		test(t, s)
	})
}

// pass moves the fake clock, and lets the consumer do all that is due.
func pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func want(t *testing.T, s *shop, orderStatus status, taskState delayqueue.State) {
	t.Helper()
	task, err := s.queue.Get(t.Context(), taskID(order))
	check(t, err)
	if got := s.orders.status(order); got != orderStatus || task.State != taskState {
		t.Errorf("the order is %s and its task %s, want %s and %s", got, task.State, orderStatus, taskState)
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
