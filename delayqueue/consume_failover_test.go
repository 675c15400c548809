package delayqueue_test

import (
	"context"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue"
)

func TestAStandbyTakesOverRunningAndWaitingTasks(t *testing.T) {
	onEachBackend(t, func(w *world) {
		options := delayqueue.ConsumeOptions{Lease: shortLease, Concurrency: 1}
		handle, deliveries := manual()
		leader := w.consume(options, handle)
		standby := w.consume(options, succeed)
		standby.await(delayqueue.StatusStandby)
		task := w.enqueue(delayqueue.Request{ID: "running", Timeout: time.Hour})
		first := receive(w, deliveries)
		w.enqueue(delayqueue.Request{ID: "waiting"})

		leader.link.cut()
		cut := time.Now()
		standby.await(delayqueue.StatusLeader)
		if w.fakeTime {
			equal(w, "the time to take over", time.Since(cut), shortLease)
		}
		w.await(task.Revision, 2, delayqueue.EventDone)
		receive(w, first.ctx.Done())
		done := w.get("running")
		equal(w, "the first outcome", done.History[0].Outcome, delayqueue.OutcomeLost)
		equal(w, "the attempts used", done.Attempt, 2)

		leader.await(delayqueue.StatusDisconnected)
		leader.link.mend()
		leader.await(delayqueue.StatusStandby)
		equal(w, "the revision after the old leader's return", w.get("running").Revision, done.Revision)
	})
}

func TestHandlersAreCancelledBeforeTheLeaseCanEnd(t *testing.T) {
	onFakeTime(t, func(w *world) {
		handle, deliveries := manual()
		leader := w.consume(delayqueue.ConsumeOptions{}, handle)
		w.consume(delayqueue.ConsumeOptions{}, handle)
		w.enqueue(delayqueue.Request{})
		first := receive(w, deliveries)
		leader.link.cut()

		receive(w, first.ctx.Done())
		equal(w, "the consumers left when the handler is cancelled", len(w.stats().Consumers), 2)
		equal(w, "the time to take over", receive(w, deliveries).at.Sub(first.at), 10*time.Second)
	})
}

func TestALongHandlerOutlastsTheLease(t *testing.T) {
	onEachBackend(t, func(w *world) {
		const lease = 3 * time.Second
		slow := func(ctx context.Context, _ *delayqueue.Task) error {
			time.Sleep(2 * lease)
			return ctx.Err()
		}
		w.consume(delayqueue.ConsumeOptions{Lease: lease}, slow)
		w.consume(delayqueue.ConsumeOptions{Lease: lease}, slow)
		task := w.enqueue(delayqueue.Request{})
		equal(w, "the number of attempts", len(w.awaitOne(task, delayqueue.EventDone).History), 1)
	})
}

func TestATaskThatKillsItsConsumersEndsDead(t *testing.T) {
	onFakeTime(t, func(w *world) {
		poison := w.enqueue(delayqueue.Request{ID: "poison", MaxAttempts: 3})
		handle, deliveries := manual()
		for attempt := 1; attempt <= 3; attempt++ {
			victim := w.consume(delayqueue.ConsumeOptions{}, handle)
			equal(w, "the attempt", receive(w, deliveries).Attempt, attempt)
			victim.link.cut()
		}
		w.enqueue(delayqueue.Request{ID: "behind"})
		w.consume(delayqueue.ConsumeOptions{}, succeed)
		equal(w, "the task done", w.awaitOne(poison, delayqueue.EventDone).ID, "behind")

		h := w.awaitOne(poison, delayqueue.EventDead).History
		equal(w, "the wait after the first crash", h[1].Due.Sub(h[0].Ended), 0)
		if wait := h[2].Due.Sub(h[1].Ended); wait < time.Second {
			w.Errorf("the wait after the second crash is %v, want a backoff", wait)
		}
	})
}

func TestAStoppingLeaderHandsOverWhileItsHandlersFinish(t *testing.T) {
	onEachBackend(t, func(w *world) {
		handle, deliveries := manual()
		leader := w.consume(delayqueue.ConsumeOptions{Grace: time.Hour}, handle)
		w.consume(delayqueue.ConsumeOptions{}, succeed)
		slow := w.enqueue(delayqueue.Request{ID: "slow"})
		running := receive(w, deliveries)

		leader.signal()
		leader.await(delayqueue.StatusDraining)
		w.awaitOne(w.enqueue(delayqueue.Request{ID: "next"}), delayqueue.EventDone)
		equal(w, "the old leader's status", w.stats().Consumers[0].Status, delayqueue.StatusDraining)
		w.check(running.ctx.Err())

		running.result <- nil
		leader.stop()
		w.wantStory(slow, "enqueued", "due", "started", "done")
	})
}

func TestTheEndOfTheGracePeriodCostsNoAttempt(t *testing.T) {
	onEachBackend(t, func(w *world) {
		handle, deliveries := manual()
		options := delayqueue.ConsumeOptions{Grace: 100 * time.Millisecond, Backoff: time.Hour}
		leader := w.consume(options, handle)
		w.consume(options, handle)
		task := w.enqueue(delayqueue.Request{MaxAttempts: 1})
		receive(w, deliveries)

		leader.stop()
		again := receive(w, deliveries)
		equal(w, "the attempt", again.Attempt, 1)
		equal(w, "the due time", again.Due, task.Due)
		equal(w, "the first outcome", again.History[0].Outcome, delayqueue.OutcomeReleased)
	})
}

func TestStoppingIsBoundedWithNoStoreAndADeafHandler(t *testing.T) {
	onFakeTime(t, func(w *world) {
		started, release := make(chan struct{}), make(chan struct{})
		defer close(release)
		leader := w.consume(delayqueue.ConsumeOptions{}, func(context.Context, *delayqueue.Task) error {
			close(started)
			<-release
			return nil
		})
		w.enqueue(delayqueue.Request{})
		receive(w, started)
		leader.link.cut()
		start := time.Now()
		leader.stop()
		equal(w, "the time to stop", time.Since(start), 27*time.Second) // Kubernetes allows 30 s
	})
}

func TestTasksOutliveTheirLeasesAndTheHistory(t *testing.T) {
	onEachBackend(t, func(w *world) {
		from := w.revision() + 1
		w.enqueueAll(numbered(20, delayqueue.Request{}))
		w.await(from, 20, delayqueue.EventDue)
		w.compact()

		from = w.revision() + 1
		w.consume(delayqueue.ConsumeOptions{}, succeed)
		w.await(from, 20, delayqueue.EventDone)
	})
}

func TestAConsumerThatWasCutOffMissesNothing(t *testing.T) {
	onEachBackend(t, func(w *world) {
		leader := w.consume(delayqueue.ConsumeOptions{}, succeed)
		leader.link.cut()
		w.enqueueAll(numbered(10, delayqueue.Request{}))
		w.compact()
		from := w.revision() + 1
		leader.link.mend()
		w.await(from, 10, delayqueue.EventDone)
	})
}

func TestASuccessorWithASlowerClockDoesNotRunALostTaskEarly(t *testing.T) {
	onFakeTime(t, func(w *world) {
		handle, deliveries := manual()
		fast := w.consumeBy(ahead(time.Minute), delayqueue.ConsumeOptions{}, handle)
		w.consume(delayqueue.ConsumeOptions{}, handle)
		task := w.enqueue(delayqueue.Request{Delay: time.Minute})
		receive(w, deliveries)
		fast.link.cut()
		equal(w, "its lateness", receive(w, deliveries).at.Sub(task.Due), 0)
	})
}

func TestAFrozenLeadersLateResultChangesNothing(t *testing.T) {
	onEachBackend(t, func(w *world) {
		frozen, thaw := make(chan context.Context, 1), make(chan struct{})
		leader := w.consume(delayqueue.ConsumeOptions{Lease: shortLease}, func(ctx context.Context, _ *delayqueue.Task) error {
			frozen <- ctx
			<-thaw
			return nil
		})
		handle, deliveries := manual()
		w.consume(delayqueue.ConsumeOptions{Grace: time.Millisecond}, handle)
		task := w.enqueue(delayqueue.Request{ID: "a"})
		old := receive(w, frozen)
		leader.link.cut()
		second := receive(w, deliveries)
		receive(w, old.Done())

		leader.link.mend()
		close(thaw) // its session lasts until this result is settled
		leader.await(delayqueue.StatusStandby)
		equal(w, "the claim that stands", w.get("a").Token, second.Token)
		w.wantStory(task, "enqueued", "due", "started", "retrying", "due", "started")
	})
}

func TestAStandbyWhoseLeaseIsRevokedJoinsAgain(t *testing.T) {
	onEachBackend(t, func(w *world) {
		a := w.consume(delayqueue.ConsumeOptions{Host: "a"}, succeed)
		b := w.consume(delayqueue.ConsumeOptions{Host: "b"}, succeed)
		w.revokeLeases("consumer/b")
		b.await(delayqueue.StatusDisconnected)
		b.await(delayqueue.StatusStandby)
		c := w.consume(delayqueue.ConsumeOptions{Host: "c"}, succeed)
		a.stop()
		b.await(delayqueue.StatusLeader)
		w.awaitOne(w.enqueue(delayqueue.Request{}), delayqueue.EventDone)
		equal(w, "the newest consumer's status", receive(w, c.statuses), delayqueue.StatusStandby)
		equal(w, "its changes of status since", len(c.statuses), 0)
	})
}

// failsLaterPage is a store that, once armed, fails one read of the claims that is not of their first page.
type failsLaterPage struct {
	backend.Store
	armed atomic.Bool
}

func (s *failsLaterPage) List(ctx context.Context, query backend.Query) (backend.Page, error) {
	if id, ok := strings.CutPrefix(query.Range.Start, root+"run/"); ok && id != "" && s.armed.Swap(false) {
		return backend.Page{}, backend.ErrUnavailable
	}
	return s.Store.List(ctx, query)
}

func TestRecoveryGoesOnAfterAPageOfClaimsFails(t *testing.T) {
	onFakeTime(t, func(w *world) {
		const tasks = 200
		store := &failsLaterPage{Store: w.store}
		w.keepConsuming(w.open(store, delayqueue.Options{}), delayqueue.ConsumeOptions{Spread: true, Rate: 1e-6}, succeed)
		handle, deliveries := manual()
		crashed := w.consume(delayqueue.ConsumeOptions{Spread: true, Concurrency: tasks}, handle)
		w.enqueueAll(make([]delayqueue.Request, tasks))
		for range tasks - 10 { // the leader takes a few
			receive(w, deliveries)
		}
		store.armed.Store(true)
		crashed.link.cut()
		time.Sleep(time.Minute)
		equal(w, "whether the read has failed", store.armed.Load(), false)
		equal(w, "the running tasks", w.stats().Running, 0)
	})
}
