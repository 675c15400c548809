package delayqueue_test

import (
	"context"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/delayq/delayq/delayqueue"
)

func TestAHigherPriorityGoesFirst(t *testing.T) {
	onEachBackend(t, func(w *world) {
		w.enqueueIn("", -1, "low")
		w.enqueueIn("g", -100, "lowest")
		w.enqueueIn("", 0, "plain")
		w.enqueueIn("", 5, "high1", "high2")
		w.enqueueIn("g", 100, "highest")
		w.enqueue(delayqueue.Request{ID: "not due", Group: "g", Priority: 100, Delay: time.Hour})
		equal(w, "the order", w.runInTurn(6), "highest high1 high2 plain low lowest")
	})
}

func TestGroupsTakeTurns(t *testing.T) {
	for _, concurrency := range []int{0, 1} {
		t.Run(fmt.Sprint("concurrency ", concurrency), func(t *testing.T) {
			onEachBackend(t, func(w *world) {
				w.rule(delayqueue.GroupRule{Pattern: "*", Concurrency: concurrency})
				w.enqueueIn("", 0, "p1", "p2")
				w.enqueueIn("b", 0, "b1", "b2", "b3")
				w.enqueueIn("a", 0, "a1", "a2")
				equal(w, "the order", w.runInTurn(7), "p1 b1 a1 p2 b2 a2 b3")
			})
		})
	}
}

func TestALimitedGroupDoesNotLoseItsTurnToALowerPriority(t *testing.T) {
	onEachBackend(t, func(w *world) {
		w.rule(delayqueue.GroupRule{Pattern: "high", Concurrency: 1})
		w.enqueueIn("low", 0, "low")
		w.enqueueIn("high", 1, "1", "2", "3")
		equal(w, "the order", w.runInTurn(4), "1 2 3 low")
	})
}

func TestTheGroupWithTheFewestRunningGoesFirst(t *testing.T) {
	fill := func(w *world) {
		w.enqueueIn("a", 0, "a1", "a2")
		w.enqueueIn("b", 0, "b1", "b2")
	}
	t.Run("with handlers", func(t *testing.T) {
		onFakeTime(t, func(w *world) {
			fill(w)
			handle, deliveries := manual()
			w.consume(delayqueue.ConsumeOptions{Concurrency: 2}, handle)
			w.wantStarts(deliveries, "a1", "b1")["b1"].result <- nil
			w.wantStarts(deliveries, "b2")
		})
	})
	t.Run("with deliveries", func(t *testing.T) {
		onFakeTime(t, func(w *world) {
			fill(w)
			a, b := w.receiveOne(w.q, 0), w.receiveOne(w.q, 0)
			_, err := w.q.Extend(w.ctx, a.Receipt, time.Minute)
			w.check(err)
			w.check(w.open(w.store, delayqueue.Options{}).Ack(w.ctx, b.Receipt))
			synctest.Wait()
			equal(w, "the next task", w.receiveOne(w.q, 0).Task.ID, "b2")
		})
	})
}

func TestAReplaceThatKeepsTheDueTimeMovesTheTaskToItsNewGroup(t *testing.T) {
	for _, from := range []string{"", "free"} {
		t.Run("from "+from, func(t *testing.T) {
			onFakeTime(t, func(w *world) {
				w.check(w.q.PauseGroup(w.ctx, "paused"))
				at := time.Now().Add(2 * time.Second)
				w.enqueue(delayqueue.Request{ID: "a", Group: from, At: at})
				handle, deliveries := manual()
				// This consumer is not told of the replace.
				w.keepConsuming(w.open(timersOnly{w.store}, delayqueue.Options{}), delayqueue.ConsumeOptions{}, handle)
				time.Sleep(time.Second)
				w.enqueue(delayqueue.Request{ID: "a", Group: "paused", At: at, IfExists: delayqueue.Replace})
				time.Sleep(time.Minute)
				w.wantStarts(deliveries)
			})
		})
	}
}

func TestAReplacementInAnotherGroupWaitsForTheOldHandler(t *testing.T) {
	onFakeTime(t, func(w *world) {
		handle, deliveries := manual()
		w.consume(delayqueue.ConsumeOptions{}, handle)
		w.enqueueIn("", 0, "a")
		old := w.wantStarts(deliveries, "a")["a"]
		w.enqueue(delayqueue.Request{ID: "a", Group: "g", IfExists: delayqueue.Replace})
		w.enqueueIn("g", 0, "b")
		w.wantStarts(deliveries, "b")
		old.result <- nil
		equal(w, "the group of the replacement", w.wantStarts(deliveries, "a")["a"].Group, "g")
	})
}

func TestATickHasItsSchedulesGroupAndPriority(t *testing.T) {
	onFakeTime(t, func(w *world) {
		w.schedule(delayqueue.Schedule{Name: "nightly", Expr: "@every 1m", Task: delayqueue.Request{Group: "reports", Priority: -3}})
		handle, deliveries := manual()
		w.consume(delayqueue.ConsumeOptions{}, handle)
		d := receive(w, deliveries)
		equal(w, "its group and priority", fmt.Sprint(d.Group, d.Priority), "reports-3")
	})
}

func TestACopyOfAPastTaskHasItsGroupAndPriority(t *testing.T) {
	onFakeTime(t, func(w *world) {
		w.enqueueIn("g", 7, "a")
		w.runInTurn(1)
		copied := w.get(w.wantRerun(delayqueue.RerunOptions{Events: delayqueue.ReplayOptions{From: 1}}, "[enqueued]")[0].CopyID)
		equal(w, "its group and priority", fmt.Sprint(copied.Group, copied.Priority), "g7")
	})
}

func TestALongLaneGoesOnWhileAReplacementWaitsForItsID(t *testing.T) {
	onFakeTime(t, func(w *world) {
		w.enqueueIn("g", 0, "slow")
		w.consume(delayqueue.ConsumeOptions{}, func(_ context.Context, task *delayqueue.Task) error {
			if task.ID == "slow" {
				time.Sleep(10 * time.Second)
			}
			time.Sleep(time.Millisecond)
			return nil
		})
		synctest.Wait()
		w.enqueue(delayqueue.Request{ID: "slow", Group: "g", IfExists: delayqueue.Replace})
		w.enqueueBacklog(numbered(700, delayqueue.Request{Group: "g"}))
		time.Sleep(5 * time.Second)
		equal(w, "the tasks that are done", w.stats().Done, 700)
		time.Sleep(time.Minute)
		equal(w, "the state of the replacement", w.get("slow").State, delayqueue.StateDone)
	})
}

func TestTheEndOfATimersLeaseRunsItsTaskInAQueueWithGroups(t *testing.T) {
	onFakeTime(t, func(w *world) {
		w.enqueueIn("g", 0, "earlier")
		handle, deliveries := manual()
		w.keepConsuming(w.open(timersOnly{w.store}, delayqueue.Options{}), delayqueue.ConsumeOptions{}, handle)
		receive(w, deliveries).result <- nil
		for _, group := range []string{"", "g"} {
			time.Sleep(20 * time.Second)
			task := w.enqueue(delayqueue.Request{Group: group, Delay: 1500 * time.Millisecond})
			d := receive(w, deliveries)
			d.result <- nil
			equal(w, "its lateness, which is that of the lease", d.at.Sub(task.Due), 500*time.Millisecond)
		}
	})
}
