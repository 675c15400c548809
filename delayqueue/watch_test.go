package delayqueue_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue"
)

// watchError returns the first thing that a watch yields, which must be an error.
func (w *world) watchError(options delayqueue.WatchOptions) error {
	w.Helper()
	for _, err := range w.q.Watch(w.ctx, options) {
		return err
	}
	return nil
}

func TestWithNoConsumerTheLeaseStillGivesADueEvent(t *testing.T) {
	onEachBackend(t, func(w *world) {
		cancelled := w.enqueue(delayqueue.Request{ID: "cancelled", Delay: time.Hour})
		moved := w.enqueue(delayqueue.Request{ID: "moved", Delay: time.Hour})
		old := w.leasesIn("timer/")
		equal(w, "the number of timers", len(old), 2)
		w.check(w.q.Cancel(w.ctx, "cancelled"))
		w.move("moved", 2*time.Hour)
		w.revoke(old)

		// The producer's clock stands still, so the task gets a timer however slow the enqueue is.
		now := time.Now()
		producer := w.open(w.store, delayqueue.Options{Clock: func() time.Time { return now }})
		task, err := producer.Enqueue(w.ctx, delayqueue.Request{ID: "left", Payload: []byte("hello"), Delay: time.Second})
		w.check(err)
		due := w.await(task.Revision+1, 1, delayqueue.EventDue)[0]
		equal(w, "the payload", string(due.Task.Payload), "hello")
		equal(w, "the state", due.Task.State, delayqueue.StateReady)
		equal(w, "the time", due.Time, task.Due)
		if late := time.Since(task.Due); late < 0 || w.fakeTime && late > 0 {
			w.Errorf("the event came %v after the due time", late)
		}
		w.wantStory(cancelled, "enqueued", "cancelled")
		w.wantStory(moved, "enqueued", "rescheduled")
	})
}

func TestAnEventShowsTheTaskAsItWasThen(t *testing.T) {
	onEachBackend(t, func(w *world) {
		w.consume(delayqueue.ConsumeOptions{}, succeed)
		first := w.enqueue(delayqueue.Request{ID: "a", Kind: "first"})
		w.awaitOne(first, delayqueue.EventDone)
		w.enqueue(delayqueue.Request{ID: "a", Kind: "second", Delay: time.Hour})

		started := w.await(first.Revision+1, 1, delayqueue.EventStarted)[0]
		equal(w, "the kind", started.Task.Kind, "first")
		equal(w, "the token", started.Task.Token, started.Revision)
	})
}

func TestWatchingFromARevisionThatTheStoreLacksIsAnError(t *testing.T) {
	onEachBackend(t, func(w *world) {
		first := w.enqueue(delayqueue.Request{Delay: time.Hour})
		last := w.enqueue(delayqueue.Request{Delay: time.Hour})
		w.compact()

		err := w.watchError(delayqueue.WatchOptions{From: first.Revision})
		compacted, ok := errors.AsType[*backend.CompactedError](err)
		if !ok || compacted.Oldest != last.Revision+1 {
			w.Errorf("got %v, want it to name revision %d", err, last.Revision+1)
		}
		w.wantError(w.watchError(delayqueue.WatchOptions{From: last.Revision + 2}), delayqueue.ErrAhead)
		w.wantError(w.watchError(delayqueue.WatchOptions{From: -1}), delayqueue.ErrInvalid)
		w.wantError(w.watchError(delayqueue.WatchOptions{Types: []delayqueue.EventType{"fired"}}), delayqueue.ErrInvalid)
	})
}

func TestResumingFromNextSkipsNothing(t *testing.T) {
	onEachBackend(t, func(w *world) {
		from := w.revision() + 1
		w.enqueueAll(numbered(5, delayqueue.Request{At: time.Now().Add(2 * time.Second)}))
		w.await(from, 5, delayqueue.EventDue) // which share revisions
		all := w.history(from)
		for i, event := range all {
			if rest := w.history(event.Next); len(rest) < len(all)-i-1 {
				w.Errorf("after event %d of %d, resuming gives %d", i+1, len(all), len(rest))
			}
		}
		equal(w, "the events after the last", len(w.history(all[len(all)-1].Next)), 0)
	})
}

func TestAWatchRidesOutAnOutage(t *testing.T) {
	onFakeTime(t, func(w *world) {
		link := newLink(w.store)
		q := w.open(link, delayqueue.Options{})
		w.enqueue(delayqueue.Request{ID: "before the watch", Delay: time.Hour})
		ctx, cancel := context.WithCancel(w.ctx)
		ids := make(chan string, 10)
		go func() {
			defer close(ids)
			for event, err := range q.Watch(ctx, delayqueue.WatchOptions{}) {
				if err != nil {
					w.Error(err)
					return
				}
				ids <- event.Task.ID
			}
		}()
		synctest.Wait()
		link.cut()
		w.enqueue(delayqueue.Request{ID: "during", Delay: time.Hour})
		time.Sleep(time.Minute)
		link.mend()
		equal(w, "the first event", receive(w, ids), "during")
		cancel()
		equal(w, "what follows", receive(w, ids), "")
	})
}
