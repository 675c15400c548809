package delayqueue_test

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/delayq/delayq/delayqueue"
)

func TestNothingStartsBetweenPauseAndResume(t *testing.T) {
	onEachBackend(t, func(w *world) {
		w.consume(delayqueue.ConsumeOptions{}, succeed)
		w.check(w.q.Pause(w.ctx))
		from := w.revision() + 1
		w.check(w.q.Pause(w.ctx))
		w.enqueueAll(numbered(50, delayqueue.Request{}))
		w.await(from, 50, delayqueue.EventDue)
		s := w.stats()
		equal(w, "the number ready", s.Ready, 50)
		equal(w, "Paused", s.Paused, true)

		resumed := w.revision()
		w.check(w.q.Resume(w.ctx))
		if first := w.await(from, 50, delayqueue.EventStarted)[0]; first.Revision <= resumed {
			w.Errorf("a task started at revision %d, during the pause", first.Revision)
		}
	})
}

func TestALongPauseEndsAtOnceAndKeepsTheOrder(t *testing.T) {
	onFakeTime(t, func(w *world) {
		handle, deliveries := manual()
		w.consume(delayqueue.ConsumeOptions{Concurrency: 1}, handle)
		w.check(w.q.Pause(w.ctx))
		requests := numbered(3, delayqueue.Request{Delay: time.Second})
		w.enqueueAll(requests)
		time.Sleep(time.Hour + time.Second/2)
		w.check(w.q.Resume(w.ctx))
		resumed := time.Now()
		for _, r := range requests {
			d := receive(w, deliveries)
			d.result <- nil
			equal(w, "the next task", d.ID, r.ID)
			equal(w, "its wait", d.at.Sub(resumed), 0)
		}
	})
}

func TestRateIsAppliedBeforeClaiming(t *testing.T) {
	onFakeTime(t, func(w *world) {
		w.enqueueAll(numbered(100, delayqueue.Request{}))
		handle, _ := manual()
		w.consume(delayqueue.ConsumeOptions{Rate: 2, Concurrency: 100}, handle)
		time.Sleep(10 * time.Second)
		synctest.Wait()
		equal(w, "the number claimed", w.stats().Running, 21)
	})
}

func TestCancelledTasksDoNotUseUpTheRate(t *testing.T) {
	onFakeTime(t, func(w *world) {
		w.enqueueAll(numbered(100, delayqueue.Request{Kind: "unwanted"}))
		last := w.enqueue(delayqueue.Request{ID: "last"})
		w.consume(delayqueue.ConsumeOptions{Rate: 1}, succeed)
		synctest.Wait()
		_, err := w.q.Bulk(w.ctx, delayqueue.ActionCancel, delayqueue.BulkOptions{Filter: delayqueue.Filter{Kind: "unwanted"}})
		w.check(err)
		time.Sleep(3 * time.Second)
		equal(w, "its state", w.get(last.ID).State, delayqueue.StateDone)
	})
}

func TestExpiredTasksDoNotUseUpTheRate(t *testing.T) {
	onFakeTime(t, func(w *world) {
		w.enqueueAll(numbered(10, delayqueue.Request{NotAfter: time.Now()}))
		time.Sleep(time.Second)
		live := w.enqueue(delayqueue.Request{NotAfter: time.Now().Add(3 * time.Second)})
		w.consume(delayqueue.ConsumeOptions{Rate: 1}, succeed)
		equal(w, "the task done", w.awaitOne(live, delayqueue.EventDone).ID, live.ID)
	})
}

func TestATaskThatCannotStartInTimeIsDead(t *testing.T) {
	onEachBackend(t, func(w *world) {
		now := time.Now()
		late := w.enqueue(delayqueue.Request{At: now.Add(-time.Hour), NotAfter: now.Add(-time.Second)})
		handle, deliveries := manual()
		w.consume(delayqueue.ConsumeOptions{}, handle)
		dead := w.awaitOne(late, delayqueue.EventDead)
		equal(w, "the outcome", lastAttempt(dead).Outcome, delayqueue.OutcomeExpired)
		equal(w, "the attempts used", dead.Attempt, 0)

		timely := w.enqueue(delayqueue.Request{NotAfter: now.Add(time.Hour)})
		d := receive(w, deliveries)
		equal(w, "the task delivered", d.ID, timely.ID)
		d.result <- delayqueue.RetryAfter(2*time.Hour, errors.New("busy"))
		h := w.awaitOne(timely, delayqueue.EventDead).History
		equal(w, "the history", h[0].Error+" "+string(h[1].Outcome), "busy expired")

		again, err := w.q.Retry(w.ctx, late.ID)
		w.check(err)
		receive(w, deliveries).result <- nil
		w.awaitOne(again, delayqueue.EventDone)

		waiting := w.enqueue(delayqueue.Request{Delay: time.Hour, NotAfter: now.Add(2 * time.Hour)})
		_, err = w.q.Reschedule(w.ctx, waiting.ID, now.Add(3*time.Hour))
		w.wantError(err, delayqueue.ErrInvalid)
	})
}
