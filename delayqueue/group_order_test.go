package delayqueue_test

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/delayq/delayq/delayqueue"
)

func (w *world) ordered() { w.rule(delayqueue.GroupRule{Pattern: "order", Ordered: true}) }

func TestAnOrderedGroupGoesByDueTimeAndThenByEnqueueing(t *testing.T) {
	onFakeTime(t, func(w *world) {
		w.ordered()
		for _, r := range []delayqueue.Request{
			{ID: "z", Delay: time.Second, Priority: -5}, {ID: "y", Delay: time.Second, Priority: 5}, {ID: "x", Delay: time.Second},
			{ID: "last", Delay: time.Minute, Priority: 100}, {ID: "first", Priority: -100},
		} {
			r.Group = "order"
			w.enqueue(r)
		}
		time.Sleep(time.Hour)
		equal(w, "the order", w.runInTurn(5), "first z y x last")
	})
}

func TestABatchKeepsItsOrderBesideRunningConsumers(t *testing.T) {
	onEachBackend(t, func(w *world) {
		w.ordered()
		var mu sync.Mutex
		var ran []string
		for _, host := range []string{"a", "b"} {
			w.consume(spreading(host), func(_ context.Context, task *delayqueue.Task) error {
				mu.Lock()
				defer mu.Unlock()
				ran = append(ran, task.ID)
				return nil
			})
		}
		requests, first := numbered(80, delayqueue.Request{Group: "order"}), w.revision()+1
		slices.Reverse(requests) // so that the IDs do not give the order
		w.enqueueAll(requests)
		w.await(first, len(requests), delayqueue.EventDone)
		mu.Lock()
		defer mu.Unlock()
		if !slices.EqualFunc(ran, requests, func(id string, r delayqueue.Request) bool { return id == r.ID }) {
			w.Fatalf("the order was %v", ran)
		}
	})
}

func TestAnOrderedGroupGoesOnOnceItsTaskHasEnded(t *testing.T) {
	snoozed := func(then func(*world)) func(*world, delivery) {
		return func(w *world, d delivery) {
			d.result <- delayqueue.Snooze(time.Hour)
			time.Sleep(time.Minute)
			equal(w, "the state of the second task", w.get("b").State, delayqueue.StateReady)
			then(w)
		}
	}
	for name, end := range map[string]func(*world, delivery){
		"dead":      func(_ *world, d delivery) { d.result <- delayqueue.Permanent(errors.New("no")) },
		"aborted":   func(w *world, _ delivery) { w.check(w.q.Abort(w.ctx, "a")) },
		"cancelled": snoozed(func(w *world) { w.check(w.q.Cancel(w.ctx, "a")) }),
		"replaced": snoozed(func(w *world) {
			w.enqueue(delayqueue.Request{ID: "a", Group: "order", IfExists: delayqueue.Replace})
		}),
		"moved to another group": snoozed(func(w *world) {
			w.enqueue(delayqueue.Request{ID: "a", Group: "other", Delay: time.Hour, IfExists: delayqueue.Replace})
		}),
	} {
		t.Run(name, func(t *testing.T) {
			onFakeTime(t, func(w *world) {
				w.ordered()
				w.enqueueIn("order", 0, "a", "b")
				handle, deliveries := manual()
				w.consume(delayqueue.ConsumeOptions{}, handle)
				end(w, w.wantStarts(deliveries, "a")["a"])
				w.wantStarts(deliveries, "b")
			})
		})
	}
}

func TestAnOrderedGroupWaitsForTheTaskOfACrashedConsumer(t *testing.T) {
	onFakeTime(t, func(w *world) {
		w.ordered()
		w.enqueueIn("order", 0, "a", "b")
		handle, deliveries := manual()
		crashed := w.consume(delayqueue.ConsumeOptions{}, handle)
		w.wantStarts(deliveries, "a")
		w.consume(delayqueue.ConsumeOptions{}, handle)
		crashed.link.cut()
		time.Sleep(time.Minute)
		w.wantStarts(deliveries, "a")["a"].result <- nil
		w.wantStarts(deliveries, "b")
	})
}

func TestAnOrderedGroupKeepsItsOrderThoughTheWatchIsSilent(t *testing.T) {
	onFakeTime(t, func(w *world) {
		w.ordered()
		w.enqueue(delayqueue.Request{ID: "second", Group: "order", Delay: 2 * time.Second})
		handle, deliveries := manual()
		w.keepConsuming(w.open(timersOnly{w.store}, delayqueue.Options{}), delayqueue.ConsumeOptions{}, handle)
		time.Sleep(time.Second)
		w.enqueueIn("order", 0, "first")
		time.Sleep(time.Second)
		w.wantStarts(deliveries, "first")["first"].result <- nil
		w.wantStarts(deliveries, "second")
	})
}

func TestOneCallReceivesTheFirstTaskOfEachOrderedGroup(t *testing.T) {
	onEachBackend(t, func(w *world) {
		w.rule(delayqueue.GroupRule{Pattern: "*", Ordered: true})
		for _, group := range []string{"a", "a/b", "a%2Fb", "заказ 1"} {
			w.enqueueIn(group, 0, group+"1", group+"2")
		}
		deliveries, err := w.q.Receive(w.ctx, delayqueue.ReceiveOptions{Max: 100, Wait: time.Minute})
		w.check(err)
		var ids []string
		for _, d := range deliveries {
			ids = append(ids, d.Task.ID)
		}
		equal(w, "the tasks", strings.Join(ids, ", "), "a1, a/b1, a%2Fb1, заказ 11")
	})
}

func TestABatchStoresItsOrderedGroupsSideBySide(t *testing.T) {
	onFakeTime(t, func(w *world) {
		const groups, each, commit = 3, 400, time.Millisecond
		w.rule(delayqueue.GroupRule{Pattern: "*", Ordered: true})
		requests := numbered(groups*each, delayqueue.Request{Delay: time.Hour, Payload: make([]byte, 32<<10)})
		for i := range requests {
			requests[i].Group = strconv.Itoa(i / each)
		}
		began := time.Now()
		for _, result := range w.open(slowWritesBy{w.store, commit}, delayqueue.Options{}).EnqueueBatch(w.ctx, requests) {
			w.check(result.Err)
		}
		w.atMost("the commits in a row", int(time.Since(began)/commit), 2*each)
	})
}

func TestRequestsWithOneIDTakeEffectInOrderAcrossOrderedGroups(t *testing.T) {
	onFakeTime(t, func(w *world) {
		w.rule(delayqueue.GroupRule{Pattern: "*", Ordered: true})
		w.open(slowWritesBy{w.store, time.Millisecond}, delayqueue.Options{}).EnqueueBatch(w.ctx, []delayqueue.Request{
			{Group: "a"}, {Group: "a"}, {ID: "x", Group: "a"}, {ID: "x", Group: "b", IfExists: delayqueue.Replace}, {ID: "y", Group: "b"},
		})
		equal(w, "the group of x", w.get("x").Group, "b")
		equal(w, "whether y was stored after x", w.get("y").Revision > w.get("x").Revision, true)
	})
}
