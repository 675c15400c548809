package delayqueue_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue"
)

var audit = delayqueue.WatchOptions{Name: "audit", NoFollow: true}

// enqueueIDs enqueues waiting tasks, one to a revision, and returns the last.
func (w *world) enqueueIDs(ids ...string) (last *delayqueue.Task) {
	w.Helper()
	for _, id := range ids {
		last = w.enqueue(delayqueue.Request{ID: id, Delay: 48 * time.Hour})
	}
	return last
}

// follow runs a named watcher in the background, and returns once it has seen an
// event. The channel takes the error that ends it.
func (w *world) follow(q *delayqueue.Queue, name string) <-chan error {
	task, err := q.Enqueue(w.ctx, delayqueue.Request{Delay: 48 * time.Hour})
	w.check(err)
	ctx, cancel := context.WithCancel(w.ctx)
	errs := make(chan error, 100)
	var running sync.WaitGroup
	running.Go(func() {
		for _, err := range q.Watch(ctx, delayqueue.WatchOptions{Name: name, From: task.Revision}) {
			errs <- err
		}
	})
	w.Cleanup(func() {
		cancel()
		running.Wait()
	})
	w.check(receive(w, errs))
	return errs
}

func (w *world) onlyCursor() delayqueue.Cursor {
	w.Helper()
	cursors, err := w.q.Cursors(w.ctx)
	w.check(err)
	equal(w, "the number of cursors", len(cursors), 1)
	return cursors[0]
}

func (w *world) wantWatch(options delayqueue.WatchOptions, want string) {
	w.Helper()
	equal(w, "the watch", w.tell(w.q.Watch(w.ctx, options)), want)
}

func TestANamedWatcherGoesOnAfterTheLastEventThatItHandled(t *testing.T) {
	onEachBackend(t, func(w *world) {
		w.enqueueIDs("before")
		w.wantWatch(audit, "")
		w.enqueueIDs("a", "b", "c")
		for event, err := range w.q.Watch(w.ctx, audit) {
			w.check(err)
			if event.Task.ID == "b" {
				break
			}
		}
		ctx, cancel := context.WithCancel(w.ctx)
		defer cancel()
		for event, err := range w.q.Watch(ctx, delayqueue.WatchOptions{Name: "audit", From: 1}) {
			w.check(err)
			equal(w, "the event after a break", event.Task.ID, "b")
			cancel()
		}
		w.wantWatch(audit, "enqueued c")
		equal(w, "the lag", w.onlyCursor().Behind, 0)
		w.compact()
		w.wantWatch(audit, "")
	})
}

func TestMovingAndDeletingACursor(t *testing.T) {
	onEachBackend(t, func(w *world) {
		a := w.enqueueIDs("a")
		_, err := w.q.MoveCursor(w.ctx, "audit", 0)
		w.wantError(err, delayqueue.ErrNoCursor)
		w.wantError(w.watchError(delayqueue.WatchOptions{Name: "a/b"}), delayqueue.ErrInvalid)

		ended := w.follow(w.q, "audit")
		_, err = w.q.MoveCursor(w.ctx, "audit", w.revision()+100)
		w.wantError(err, delayqueue.ErrAhead)
		_, err = w.q.MoveCursor(w.ctx, "audit", a.Revision)
		w.check(err)
		w.wantError(receive(w, ended), delayqueue.ErrCursorMoved)
		equal(w, "the position", w.onlyCursor().Next, a.Revision)
		w.check(w.q.DeleteCursor(w.ctx, "audit"))

		ended = w.follow(w.q, "audit")
		w.check(w.q.DeleteCursor(w.ctx, "audit"))
		w.wantError(receive(w, ended), delayqueue.ErrCursorMoved)
		w.wantError(w.q.DeleteCursor(w.ctx, "audit"), delayqueue.ErrNoCursor)
	})
}

func TestQuietWatchersKeepUpAndThenLeaveTheStoreAlone(t *testing.T) {
	onFakeTime(t, func(w *world) {
		w.follow(w.q, "audit")
		for i := range 10 {
			w.follow(w.openNamed(w.store, fmt.Sprint("other-", i/2), delayqueue.Options{}), fmt.Sprint("watcher-", i))
			time.Sleep(130 * time.Millisecond)
		}
		time.Sleep(2 * time.Minute)
		elsewhere, err := w.openNamed(w.store, "busy", delayqueue.Options{}).Enqueue(w.ctx, delayqueue.Request{Delay: time.Hour})
		w.check(err)
		time.Sleep(time.Minute)
		equal(w, "whether it is past the other queue's write", w.onlyCursor().Next > elsewhere.Revision, true)
		w.compact()
		time.Sleep(time.Minute)
		equal(w, "whether it is overtaken", w.onlyCursor().Compacted, false)
		idle := w.revision()
		time.Sleep(5 * time.Minute)
		equal(w, "the revision", w.revision(), idle)
	})
}

// forgetful is a store that loses the answer to every other commit.
type forgetful struct {
	backend.Store
	lost bool
}

func (s *forgetful) Commit(ctx context.Context, changes ...backend.Change) ([]backend.Outcome, error) {
	outcomes, err := s.Store.Commit(ctx, changes...)
	if s.lost = !s.lost; s.lost {
		return nil, backend.ErrOutcomeUnknown
	}
	return outcomes, err
}

func TestCursorWritesSettleLostAnswers(t *testing.T) {
	onFakeTime(t, func(w *world) {
		q := w.open(&forgetful{Store: w.store}, delayqueue.Options{})
		equal(w, "the first watch", w.tell(q.Watch(w.ctx, audit)), "")
		w.enqueueIDs("a")
		equal(w, "the second", w.tell(q.Watch(w.ctx, audit)), "enqueued a")
		equal(w, "the third", w.tell(q.Watch(w.ctx, audit)), "")
		w.check(q.DeleteCursor(w.ctx, "audit"))
	})
}

// liveAndDie runs the named watcher until it dies in the middle of an event, with
// no chance to save. It reports whether it got to the end instead.
func (w *world) liveAndDie(life int, pause time.Duration, handled map[string]bool) bool {
	link := newLink(w.store)
	for event, err := range w.open(link, delayqueue.Options{}).Watch(w.ctx, audit) {
		w.check(err)
		time.Sleep(pause) // the work, during which saves happen
		if life--; life == 0 {
			link.cut()
			return false
		}
		handled[event.Task.ID] = true
	}
	return true
}

func TestAKilledWatcherMissesNothing(t *testing.T) {
	onFakeTime(t, func(w *world) {
		const tasks = 600
		w.wantWatch(audit, "")
		random := rand.New(rand.NewPCG(1, 2))
		for left := tasks; left > 0; {
			n := min(left, 1+random.IntN(10))
			w.enqueueAll(slices.Repeat([]delayqueue.Request{{Delay: 48 * time.Hour}}, n)) // which share revisions
			left -= n
		}
		synctest.Wait()
		handled, deaths := make(map[string]bool), 0
		for !w.liveAndDie(1+random.IntN(80), 70*time.Millisecond, handled) {
			if deaths++; deaths > tasks {
				w.Fatal("the position does not advance")
			}
		}
		equal(w, "the tasks seen", len(handled), tasks)
		equal(w, "whether it died often", deaths > 10, true)
	})
}

func TestAGapIsAnErrorOrIsRebuilt(t *testing.T) {
	onEachBackend(t, func(w *world) {
		w.enqueueIDs("before")
		w.wantWatch(audit, "")
		w.enqueueIDs("b", "a")
		w.check(w.q.Cancel(w.ctx, "b"))
		w.compact()
		oldest := w.revision() + 1
		w.check(w.q.Cancel(w.ctx, "a"))
		w.enqueueIDs("after")

		err := w.watchError(audit)
		w.wantError(err, delayqueue.ErrCompacted)
		equal(w, "whether it names the oldest", strings.Contains(err.Error(), fmt.Sprint("left is ", oldest)), true)
		equal(w, "whether it is marked", w.onlyCursor().Compacted, true)

		rebuild := audit
		rebuild.Rebuild = true
		for event, err := range w.q.Watch(w.ctx, rebuild) {
			w.check(err)
			if event.Gap == nil {
				break // so the whole gap must come again
			}
			equal(w, "the gap's end", event.Gap.To, oldest-1)
		}
		w.wantWatch(rebuild, "gap, rebuilt enqueued a, rebuilt cancelled b, cancelled a, enqueued after")
		w.wantWatch(audit, "")
	})
}
