package delayqueue_test

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/delayq/delayq/delayqueue"
)

// wantWait checks why a task waits, once everything on fake time has settled.
func (w *world) wantWait(id string, reason delayqueue.Reason, waitsFor string) {
	w.Helper()
	synctest.Wait()
	if task := w.get(id); task.Reason != reason || task.WaitsFor != waitsFor {
		w.Fatalf("%s waits with the reason %q for %q, want %q for %q", id, task.Reason, task.WaitsFor, reason, waitsFor)
	}
}

func TestGetNamesTheLimitOfAGroup(t *testing.T) {
	onFakeTime(t, func(w *world) {
		w.check(w.q.SetGroup(w.ctx, delayqueue.GroupRule{Pattern: "narrow", Concurrency: 1}))
		w.check(w.q.SetGroup(w.ctx, delayqueue.GroupRule{Pattern: "slow", Rate: 0.01}))
		w.check(w.q.PauseGroup(w.ctx, "stop*"))
		for _, group := range []string{"narrow", "slow", "stopped"} {
			w.enqueueAll(numbered(2, delayqueue.Request{ID: group, Group: group}))
		}
		w.enqueue(delayqueue.Request{ID: "later", Group: "stopped", Delay: time.Hour})
		w.wantWait("narrow00001", delayqueue.ReasonNoConsumer, "")

		block, _ := manual()
		w.consume(delayqueue.ConsumeOptions{}, block)
		w.wantWait("narrow00001", delayqueue.ReasonGroupConcurrency, "")
		w.wantWait("slow00001", delayqueue.ReasonGroupRate, "")
		w.wantWait("stopped00000", delayqueue.ReasonGroupPaused, "")
		w.wantWait("later", delayqueue.ReasonNotDue, "")
		w.check(w.q.Pause(w.ctx))
		w.wantWait("narrow00001", delayqueue.ReasonPaused, "")
	})
}

func TestGetNamesTheTaskThatAnOrderedGroupWaitsFor(t *testing.T) {
	onFakeTime(t, func(w *world) {
		w.check(w.q.SetGroup(w.ctx, delayqueue.GroupRule{Pattern: "*", Ordered: true}))
		// Neither the IDs nor the priorities are in the order of enqueueing.
		w.enqueue(delayqueue.Request{ID: "paid", Group: "order", Priority: -5})
		w.enqueue(delayqueue.Request{ID: "packed", Group: "order", Priority: 9})
		w.enqueue(delayqueue.Request{ID: "delivered", Group: "order"})
		w.wantWait("paid", delayqueue.ReasonNoConsumer, "")
		w.wantWait("packed", delayqueue.ReasonGroupOrder, "paid")
		w.wantWait("delivered", delayqueue.ReasonGroupOrder, "paid")

		receipt := w.receiveOnly("paid")
		w.wantWait("packed", delayqueue.ReasonGroupOrder, "paid")
		w.check(w.q.Nack(w.ctx, receipt, delayqueue.RetryAfter(time.Second, errors.New("later"))))
		w.wantWait("paid", delayqueue.ReasonBackingOff, "")
		w.wantWait("packed", delayqueue.ReasonGroupOrder, "paid")

		time.Sleep(2 * time.Second) // it is now due, behind the others
		w.wantWait("paid", delayqueue.ReasonInLine, "")
		w.wantWait("packed", delayqueue.ReasonGroupOrder, "paid")
		w.wantGroups(delayqueue.GroupStatsOptions{}, "order rule=* ready=3 running=0 in_line")

		w.receiveOnly("paid")
		w.check(w.q.Abort(w.ctx, "paid"))
		w.wantWait("packed", delayqueue.ReasonGroupOrder, "paid") // whose attempt is still at work
		w.wantWait("delivered", delayqueue.ReasonGroupOrder, "packed")
	})
}

func TestAReplacedTaskDoesNotWaitForItself(t *testing.T) {
	onFakeTime(t, func(w *world) {
		w.check(w.q.SetGroup(w.ctx, delayqueue.GroupRule{Pattern: "order", Ordered: true}))
		request := delayqueue.Request{ID: "a", Group: "order", IfExists: delayqueue.Replace}
		w.enqueue(request)
		w.receiveOnly("a")
		w.enqueue(request)
		w.wantWait("a", delayqueue.ReasonGroupConcurrency, "")
	})
}

// receiveOnly receives the one task that can start, and returns its receipt.
func (w *world) receiveOnly(id string) string {
	w.Helper()
	deliveries, err := w.q.Receive(w.ctx, delayqueue.ReceiveOptions{Wait: 20 * time.Second})
	w.check(err)
	if len(deliveries) != 1 || deliveries[0].Task.ID != id {
		w.Fatalf("received %v, want %q", deliveries, id)
	}
	return deliveries[0].Receipt
}

func TestABusyGroupIsHeldByItsRateEvenWhileAClaimIsOnItsWay(t *testing.T) {
	onFakeTime(t, func(w *world) {
		w.rule(delayqueue.GroupRule{Pattern: "g", Rate: 20})
		w.enqueueAll(numbered(100, delayqueue.Request{Group: "g"}))
		w.keepConsuming(w.open(slowWritesBy{w.store, 10 * time.Millisecond}, delayqueue.Options{}), delayqueue.ConsumeOptions{}, succeed)
		time.Sleep(time.Second)
		for range 100 {
			time.Sleep(time.Millisecond)
			equal(w, "the reason", w.get("00099").Reason, delayqueue.ReasonGroupRate)
		}
	})
}
