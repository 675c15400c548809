package delayqueue_test

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue"
)

// standBy runs a watcher with Standby, which sends its label and the ID of each event. Stop waits for it.
func (w *world) standBy(store backend.Store, label string, seen chan<- string) (stop func()) {
	q := w.open(store, delayqueue.Options{})
	ctx, cancel := context.WithCancel(w.ctx)
	var running sync.WaitGroup
	running.Go(func() {
		for event, err := range q.Watch(ctx, delayqueue.WatchOptions{Name: "audit", Standby: true, From: 1}) {
			if err != nil {
				w.Errorf("watcher %s: %v", label, err)
				return
			}
			seen <- label + " " + event.Task.ID
		}
	})
	stop = func() {
		cancel()
		running.Wait()
	}
	w.Cleanup(stop)
	return stop
}

func TestOneWatcherWorksAndTheOthersStandBy(t *testing.T) {
	onEachBackend(t, func(w *world) {
		seen := make(chan string, 100)
		stopFirst := w.standBy(w.store, "first", seen)
		w.enqueueIDs("a")
		equal(w, "the event", receive(w, seen), "first a")
		stopSecond := w.standBy(w.store, "second", seen)
		w.enqueueIDs("b")
		equal(w, "the event", receive(w, seen), "first b")
		stopFirst()
		w.enqueueIDs("c")
		equal(w, "the event", receive(w, seen), "second c")
		stopSecond()
		counts, err := w.store.Count(w.ctx, backend.Prefix(root+"watcher/"))
		w.check(err)
		equal(w, "the keys and events that are left", fmt.Sprint(counts[0], len(seen)), "0 0")
	})
}

func TestAWatcherThatIsCutOffIsReplacedAndStandsByAgain(t *testing.T) {
	onFakeTime(t, func(w *world) {
		seen, link := make(chan string, 100), newLink(w.store)
		w.standBy(link, "first", seen)
		synctest.Wait()
		stopSecond := w.standBy(w.store, "second", seen)
		before := w.revision()
		time.Sleep(time.Hour)
		if writes := w.revision() - before; writes > 1 { // the first save of a new cursor
			w.Errorf("idle watchers made %d writes", writes)
		}

		link.cut()
		cut := time.Now()
		w.enqueueIDs("a")
		equal(w, "the event", receive(w, seen), "second a")
		// The lease lasts 10 s from its last renewal, which was up to 2.5 s before the cut.
		if took := time.Since(cut); took < 7500*time.Millisecond || took > 10*time.Second {
			w.Errorf("the takeover took %v", took)
		}
		link.mend()
		time.Sleep(time.Minute)
		w.enqueueIDs("b")
		equal(w, "the event", receive(w, seen), "second b")
		stopSecond()
		w.enqueueIDs("c")
		equal(w, "the event", receive(w, seen), "first c")
	})
}

func TestAWatcherWithStandbyFollowsAMovedCursor(t *testing.T) {
	onFakeTime(t, func(w *world) {
		seen := make(chan string, 100)
		w.standBy(w.store, "only", seen)
		task := w.enqueueIDs("a")
		equal(w, "the event", receive(w, seen), "only a")
		_, err := w.q.MoveCursor(w.ctx, "audit", task.Revision)
		w.check(err)
		equal(w, "the event", receive(w, seen), "only a")
	})
}

func TestWatchFiltersByID(t *testing.T) {
	onFakeTime(t, func(w *world) {
		w.enqueueIDs("a", "ab", "b", "c")
		w.check(w.q.Cancel(w.ctx, "a"))
		var got string
		for event, err := range w.q.Watch(w.ctx, delayqueue.WatchOptions{From: 1, NoFollow: true, IDs: []string{"c", "a"}}) {
			w.check(err)
			got += fmt.Sprintf("%s %s, ", event.Type, event.Task.ID)
		}
		equal(w, "the events", got, "enqueued a, enqueued c, cancelled a, ")
	})
}

func TestBadOptionsEndAWatch(t *testing.T) {
	onFakeTime(t, func(w *world) {
		for _, options := range []delayqueue.WatchOptions{{IDs: []string{""}}, {Standby: true}, {Standby: true, Name: "a/b"}} {
			var last error
			for _, last = range w.q.Watch(w.ctx, options) {
				continue
			}
			w.wantError(last, delayqueue.ErrInvalid)
		}
	})
}
