package delayqueue_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue"
	"github.com/delayq/delayq/internal/testing/race"
)

// behindABigTenant starts a consumer on one tenant's 20,000 mails, and lets it work for a second.
func (w *world) behindABigTenant() (work *atWork, firstRevision int64) {
	w.rule(delayqueue.GroupRule{Pattern: "tenant:*", Concurrency: 5, Rate: 20})
	w.enqueueBacklog(numbered(20_000, delayqueue.Request{ID: "mail", Group: "tenant:big"}))
	work, firstRevision = new(atWork), w.revision()+1
	w.consume(delayqueue.ConsumeOptions{Concurrency: 32}, work.handler(200*time.Millisecond))
	time.Sleep(time.Second)
	return work, firstRevision
}

func TestAtScaleSmallTenantsAreOnTimeBehindABigOne(t *testing.T) {
	race.SkipAtScale(t)
	onFakeTime(t, func(w *world) {
		work, first := w.behindABigTenant()
		for tenant := range 10 {
			w.enqueueIn(fmt.Sprint("tenant:", tenant), 0, fmt.Sprint(tenant, "a"), fmt.Sprint(tenant, "b"))
		}
		enqueued := time.Now()
		time.Sleep(5 * time.Second)
		for tenant := range 10 {
			_, starts := work.of(fmt.Sprint("tenant:", tenant))
			equal(w, "a small tenant's starts", len(starts), 2)
			equal(w, "the lateness of the second", starts[1].Sub(enqueued), 0)
		}
		most, starts := work.of("tenant:big")
		w.atMost("the big tenant's handlers", most, 5)
		w.wantWithinRate(starts, 20)

		for update, err := range w.store.Watch(w.ctx, backend.Prefix(root+"task/mail"), first) {
			w.check(err)
			for _, entry := range update.Entries {
				equal(w, "the only write to a mail", string(storedEvent.FindSubmatch(entry.Value)[1]), "done")
			}
			if update.Revision >= w.get("0b").Revision {
				break
			}
		}
	})
}

func TestAtScaleUrgentTasksTakeTheirTenantsNextTurns(t *testing.T) {
	race.SkipAtScale(t)
	onFakeTime(t, func(w *world) {
		w.behindABigTenant()
		synctest.Wait()
		from := w.revision() + 1
		w.enqueueIn("tenant:big", 10, "reset0", "reset1", "reset2", "reset3", "reset4")
		for i, event := range w.await(from, 5, delayqueue.EventStarted) {
			equal(w, "the next task", event.Task.ID, fmt.Sprint("reset", i))
		}
	})
}

func TestALimitHoldsThroughARollingDeployment(t *testing.T) {
	onEachBackend(t, func(w *world) {
		w.rule(delayqueue.GroupRule{Pattern: "api", Concurrency: 5})
		first := w.revision() + 1
		w.enqueueAll(numbered(30, delayqueue.Request{Group: "api"}))
		var work atWork
		started, finish := make(chan struct{}, 30), make(chan struct{})
		old := w.consume(delayqueue.ConsumeOptions{Grace: time.Hour}, func(_ context.Context, task *delayqueue.Task) error {
			defer work.begin(task)()
			started <- struct{}{}
			<-finish
			return nil
		})
		for range 5 {
			receive(w, started)
		}
		next := w.consume(delayqueue.ConsumeOptions{}, work.handler(10*time.Millisecond))
		old.signal()
		next.await(delayqueue.StatusLeader)
		// The new leader is at work, and the old one still has all five permits.
		w.awaitOne(w.enqueue(delayqueue.Request{Group: "other"}), delayqueue.EventDone)
		equal(w, "the tasks that wait", w.stats().Running, 5)
		close(finish)
		w.await(first, 31, delayqueue.EventDone)
		most, _ := work.of("api")
		equal(w, "the most handlers at once", most, 5)
	})
}

func TestAnOrdersEventsWaitForOneThatFails(t *testing.T) {
	onEachBackend(t, func(w *world) {
		w.rule(delayqueue.GroupRule{Pattern: "order:*", Ordered: true})
		w.enqueueIn("order:1", 0, "created", "paid", "shipped")
		handle, deliveries := manual()
		w.consume(delayqueue.ConsumeOptions{}, handle)
		created := receive(w, deliveries)
		equal(w, "the first task", created.ID, "created")
		created.result <- delayqueue.RetryAfter(time.Hour, errors.New("not yet"))
		w.awaitOne(created.Task, delayqueue.EventRetrying)

		w.enqueueIn("order:2", 0, "another order")
		other := receive(w, deliveries)
		equal(w, "the task that need not wait", other.ID, "another order")
		other.result <- nil

		_, err := w.q.Reschedule(w.ctx, "created", time.Now())
		w.check(err)
		for _, want := range []string{"created", "paid", "shipped"} {
			d := receive(w, deliveries)
			equal(w, "the next task", d.ID, want)
			d.result <- nil
		}
	})
}

func TestAQuickTaskStartsAtOnceBesideALimitedSlowKind(t *testing.T) {
	onFakeTime(t, func(w *world) {
		w.rule(delayqueue.GroupRule{Pattern: "slow", Concurrency: 12})
		w.enqueueAll(numbered(64, delayqueue.Request{Group: "slow"}))
		w.consume(delayqueue.ConsumeOptions{}, new(atWork).handler(3*time.Second))
		time.Sleep(time.Second)
		quick := w.enqueue(delayqueue.Request{ID: "quick"})
		time.Sleep(time.Minute)
		equal(w, "its lateness", lastAttempt(w.get("quick")).Started.Sub(quick.Due), 0)
	})
}
