package delayqueue_test

import (
	"context"
	"fmt"
	"iter"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue"
)

// openWatches is a store that counts the watches that are open.
type openWatches struct {
	backend.Store
	count atomic.Int64
}

func (s *openWatches) Watch(ctx context.Context, keys backend.Range, from int64) iter.Seq2[backend.Update, error] {
	return func(yield func(backend.Update, error) bool) {
		s.count.Add(1)
		defer s.count.Add(-1)
		s.Store.Watch(ctx, keys, from)(yield)
	}
}

func TestAnIdleConsumerDoesLittleBesidesRenewingItsLease(t *testing.T) {
	onFakeTime(t, func(w *world) {
		watches := &openWatches{Store: w.store}
		store := &tallied{metered: metered{watches, new(atomic.Int64)}}
		w.keepConsuming(w.open(store, delayqueue.Options{}), delayqueue.ConsumeOptions{}, succeed)
		store.calls.Store(0)
		time.Sleep(time.Hour)
		const renewals = 4 * 360
		w.atMost("the other calls in an hour", int(store.calls.Load())-renewals, 250)
		equal(w, "the watches", watches.count.Load(), 3)
	})
}

func TestDaysOfFakeTimeTakeAConsumerFewSteps(t *testing.T) {
	onFakeTime(t, func(w *world) {
		var looks atomic.Int64
		clock := func() time.Time {
			looks.Add(1)
			return time.Now()
		}
		handle, deliveries := manual()
		w.keepConsuming(w.open(w.store, delayqueue.Options{Clock: clock}), delayqueue.ConsumeOptions{}, handle)
		task := w.enqueue(delayqueue.Request{Delay: 48 * time.Hour})
		equal(w, "its lateness", receive(w, deliveries).at.Sub(task.Due), 0)
		w.atMost("its looks at the clock in two days", int(looks.Load()), 15_000)
	})
}

func TestBlockedTicksShareTheirWatches(t *testing.T) {
	onFakeTime(t, func(w *world) {
		const schedules = 100
		for i := range schedules {
			w.check(w.q.PutSchedule(w.ctx, delayqueue.Schedule{Name: fmt.Sprint(i), Expr: "* * * * *", Overlap: delayqueue.OverlapWait}))
		}
		watches := &openWatches{Store: w.store}
		handle, deliveries := manual()
		w.keepConsuming(w.open(watches, delayqueue.Options{}), delayqueue.ConsumeOptions{Concurrency: schedules}, handle)
		time.Sleep(150 * time.Second)
		equal(w, "the watches", watches.count.Load(), 4)
		for range schedules {
			receive(w, deliveries).result <- nil
		}
		synctest.Wait()
		equal(w, "the ticks that have gone on", len(deliveries), schedules)
	})
}
