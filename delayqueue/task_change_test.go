package delayqueue_test

import (
	"context"
	"errors"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/delayq/delayq/delayqueue"
)

func TestCancelAndRescheduleSayWhyTheyAreTooLate(t *testing.T) {
	onEachBackend(t, func(w *world) {
		tooLate := func(want error) {
			w.Helper()
			w.wantError(w.q.Cancel(w.ctx, "a"), want)
			_, err := w.q.Reschedule(w.ctx, "a", time.Now())
			w.wantError(err, want)
		}
		tooLate(delayqueue.ErrNotFound)

		handle, deliveries := manual()
		w.consume(delayqueue.ConsumeOptions{}, handle)
		task := w.enqueue(delayqueue.Request{ID: "a"})
		running := receive(w, deliveries)
		tooLate(delayqueue.ErrRunning)

		running.result <- nil
		w.awaitOne(task, delayqueue.EventDone)
		tooLate(delayqueue.ErrFinished)
	})
}

func TestCancellingTwiceWritesOnce(t *testing.T) {
	onEachBackend(t, func(w *world) {
		task := w.enqueue(delayqueue.Request{ID: "a", Delay: time.Hour})
		w.check(w.q.Cancel(w.ctx, "a"))
		w.check(w.q.Cancel(w.ctx, "a"))
		equal(w, "the state", w.get("a").State, delayqueue.StateCancelled)
		w.wantStory(task, "enqueued", "cancelled")
	})
}

// A task that is claimed ahead may be handed back, and can then be cancelled. A consumer
// with a rate never claims ahead, so here every claim counts.
func TestACancelAndAClaimNeverBothSucceed(t *testing.T) {
	onEachBackend(t, func(w *world) {
		w.consume(delayqueue.ConsumeOptions{Rate: 1e6}, succeed)
		from := w.revision() + 1
		requests := numbered(200, delayqueue.Request{})
		var cancelled sync.Map // by ID
		var callers sync.WaitGroup
		for _, r := range requests {
			callers.Go(func() {
				_, err := w.q.Enqueue(w.ctx, r)
				if err = errors.Join(err, w.q.Cancel(w.ctx, r.ID)); err == nil {
					cancelled.Store(r.ID, true)
				} else if !errors.Is(err, delayqueue.ErrRunning) && !errors.Is(err, delayqueue.ErrFinished) {
					w.Error(err)
				}
			})
		}
		callers.Wait()
		started := make(map[string]bool)
		for _, event := range w.history(from) {
			started[event.Task.ID] = started[event.Task.ID] || event.Type == delayqueue.EventStarted
		}
		for _, r := range requests {
			if _, ok := cancelled.Load(r.ID); ok == started[r.ID] {
				w.Errorf("task %s: cancelled is %v, and so is started", r.ID, ok)
			}
		}
	})
}

// move reschedules a task, and returns its new due time.
func (w *world) move(id string, delay time.Duration) time.Time {
	w.Helper()
	at := time.Now().Add(delay)
	_, err := w.q.Reschedule(w.ctx, id, at)
	w.check(err)
	return at
}

func TestAMovedTaskFiresOnceAtItsNewTime(t *testing.T) {
	onFakeTime(t, func(w *world) {
		handle, deliveries := manual()
		w.consume(delayqueue.ConsumeOptions{}, handle)
		a := w.enqueue(delayqueue.Request{ID: "a", Delay: 3 * time.Second})
		b := w.enqueue(delayqueue.Request{ID: "b", Delay: time.Hour})
		synctest.Wait() // the consumer now knows the old times
		times := map[string]time.Time{"a": w.move("a", 4*time.Second), "b": w.move("b", time.Second)}
		for _, id := range []string{"b", "a"} {
			d := receive(w, deliveries)
			d.result <- nil
			if d.ID != id || !d.at.Equal(times[id]) || !d.ScheduledFor.Equal(times[id]) {
				w.Errorf("%s ran at %v for %v, want %s at %v", d.ID, d.at, d.ScheduledFor, id, times[id])
			}
		}
		time.Sleep(2 * time.Hour)
		w.wantStory(a, "enqueued", "rescheduled", "due", "started", "done")
		w.wantStory(b, "enqueued", "rescheduled", "due", "started", "done")
	})
}

func TestAMovedTaskLeavesTheLeaseOfItsOldTime(t *testing.T) {
	onEachBackend(t, func(w *world) {
		handle, deliveries := manual()
		w.consume(delayqueue.ConsumeOptions{}, handle)
		task := w.enqueue(delayqueue.Request{ID: "a", Delay: time.Hour})
		old := w.leasesIn("timer/")
		equal(w, "the number of timers", len(old), 1)
		w.move("a", 2*time.Hour)
		w.revoke(old)
		w.wantStory(task, "enqueued", "rescheduled")

		at := w.move("a", time.Second)
		d := receive(w, deliveries)
		d.result <- nil
		if d.at.Before(at) || !d.ScheduledFor.Equal(at) {
			w.Errorf("it ran at %v for %v, want %v", d.at, d.ScheduledFor, at)
		}
		w.awaitOne(task, delayqueue.EventDone)
		w.wantStory(task, "enqueued", "rescheduled", "rescheduled", "due", "started", "done")
	})
}

func TestMovedTasksRunInTheOrderOfTheirNewTimes(t *testing.T) {
	onFakeTime(t, func(w *world) {
		handle, deliveries := manual()
		w.consume(delayqueue.ConsumeOptions{}, handle)
		w.enqueue(delayqueue.Request{ID: "a", Delay: time.Second})
		w.enqueue(delayqueue.Request{ID: "b", Delay: time.Hour})
		for id, delay := range map[string]time.Duration{"a": 3 * time.Second, "b": 2 * time.Second} {
			_, err := w.q.Reschedule(w.ctx, id, time.Now().Add(delay))
			w.check(err)
		}
		for _, id := range []string{"b", "a"} {
			d := receive(w, deliveries)
			d.result <- nil
			equal(w, "the next task", d.ID, id)
		}
	})
}

func TestCancelWaitsOutAShortOutage(t *testing.T) {
	onFakeTime(t, func(w *world) {
		w.enqueue(delayqueue.Request{ID: "a", Delay: time.Hour})
		link := newLink(w.store)
		link.cut()
		time.AfterFunc(10*time.Second, link.mend)
		w.check(w.open(link, delayqueue.Options{}).Cancel(w.ctx, "a"))
	})
}

func TestAbortStopsTheHandlerAndDropsItsResult(t *testing.T) {
	onEachBackend(t, func(w *world) {
		handle, deliveries := manual()
		consumer := w.consume(delayqueue.ConsumeOptions{}, handle)
		task := w.enqueue(delayqueue.Request{ID: "a"})
		running := receive(w, deliveries)
		w.check(w.q.Abort(w.ctx, "a"))
		receive(w, running.ctx.Done())
		w.check(w.q.Abort(w.ctx, "a"))
		equal(w, "the outcome", lastAttempt(w.get("a")).Outcome, delayqueue.OutcomeAborted)

		w.enqueue(delayqueue.Request{ID: "a"})
		receive(w, deliveries).result <- nil
		consumer.stop()
		w.wantStory(task, "enqueued", "due", "started", "cancelled", "enqueued", "due", "started", "done")
		w.wantError(w.q.Abort(w.ctx, "a"), delayqueue.ErrFinished)
	})
}

func TestAnAbortThatWasMissedIsHeededLaterAndOnlyOnce(t *testing.T) {
	onFakeTime(t, func(w *world) {
		handle, deliveries := manual()
		consumer := w.consume(delayqueue.ConsumeOptions{}, handle)
		blip := func(meanwhile func()) {
			consumer.link.cut()
			meanwhile()
			time.Sleep(time.Second)
			consumer.link.mend()
			time.Sleep(3 * time.Second)
		}
		w.enqueue(delayqueue.Request{ID: "a"})
		first := receive(w, deliveries)
		blip(func() { w.check(w.q.Abort(w.ctx, "a")) })
		w.wantError(first.ctx.Err(), context.Canceled)

		w.enqueue(delayqueue.Request{ID: "a"})
		second := receive(w, deliveries)
		blip(func() {})
		w.check(second.ctx.Err())
	})
}

func TestAnAbortedHandlerThatIgnoresItsContextIsWrittenOffAfter3Seconds(t *testing.T) {
	onFakeTime(t, func(w *world) {
		release := make(chan struct{})
		defer close(release)
		w.consume(delayqueue.ConsumeOptions{Concurrency: 1}, func(_ context.Context, task *delayqueue.Task) error {
			if task.ID == "stuck" {
				<-release
			}
			return nil
		})
		w.awaitOne(w.enqueue(delayqueue.Request{ID: "stuck"}), delayqueue.EventStarted)
		next := w.enqueue(delayqueue.Request{ID: "next"})
		time.Sleep(time.Second)
		w.check(w.q.Abort(w.ctx, "stuck"))
		aborted := time.Now()
		equal(w, "the wait for its handler", lastAttempt(w.awaitOne(next, delayqueue.EventDone)).Started.Sub(aborted), 3*time.Second)
	})
}
