package delayqueue_test

import (
	"context"
	"errors"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/backend/etcd"
	"github.com/delayq/delayq/backend/etcd/etcdtest"
	"github.com/delayq/delayq/backend/memory"
	"github.com/delayq/delayq/backend/redis"
	"github.com/delayq/delayq/delayqueue"
	"github.com/delayq/delayq/internal/testing/program"
	"github.com/delayq/delayq/internal/testing/race"
	"github.com/delayq/delayq/internal/testing/server"
)

func TestMain(m *testing.M) {
	program.RunTogether(6)
	goleak.VerifyTestMain(m)
}

// world is one test's store, with the queue "orders" on it. When the test ends,
// the queue's keys must be consistent.
type world struct {
	*testing.T
	// ctx ends when the test has waited too long.
	ctx   context.Context
	store backend.Store
	q     *delayqueue.Queue
	// compact drops all history.
	compact func()
	// fakeTime is true if the processor's speed cannot change what happens when.
	fakeTime bool
}

// realPatience bounds a test on real time. It is there to end one that hangs.
const realPatience = 3 * time.Minute

// onEachBackend runs a test on fake time in memory, and on real time on etcd and Redis.
func onEachBackend(t *testing.T, test func(*world)) {
	t.Parallel()
	t.Run("memory", func(t *testing.T) { onFakeTime(t, test) })
	t.Run("etcd", func(t *testing.T) {
		t.Parallel()
		server := etcdtest.Start(t, etcdtest.Options{})
		w := newWorld(t, etcd.New(server.Client()), realPatience)
		w.compact = func() {
			_, err := server.Client().Compact(w.ctx, w.revision())
			w.check(err)
		}
		test(w)
	})
	t.Run("redis", func(t *testing.T) {
		t.Parallel()
		onRedis(t, server.DurableRedis(t), test)
	})
}

func onRedis(t *testing.T, s server.Server, test func(*world)) {
	store, err := redis.Open(t.Context(), s.URL())
	if err != nil {
		t.Fatal(err)
	}
	w := newWorld(t, store, realPatience)
	w.compact = func() { w.check(store.Compact(w.ctx, w.revision())) }
	test(w)
}

func onFakeTime(t *testing.T, test func(*world)) {
	synctest.Test(t, func(t *testing.T) {
		store := memory.New()
		w := newWorld(t, store, 72*time.Hour)
		w.compact = func() { store.Compact(w.revision()) }
		w.fakeTime = true
		test(w)
	})
}

func newWorld(t *testing.T, store backend.Store, patience time.Duration) *world {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(t.Context()), patience)
	w := &world{T: t, ctx: ctx, store: store}
	t.Cleanup(func() {
		defer cancel()
		if !t.Failed() {
			w.check(checkKeys(ctx, store))
		}
		w.check(store.Close())
	})
	w.q = w.open(store, delayqueue.Options{})
	return w
}

// open returns the queue as another process would have it.
func (w *world) open(store backend.Store, options delayqueue.Options) *delayqueue.Queue {
	w.Helper()
	return w.openNamed(store, "orders", options)
}

func (w *world) openNamed(store backend.Store, name string, options delayqueue.Options) *delayqueue.Queue {
	w.Helper()
	q, err := delayqueue.New(store, name, options)
	w.check(err)
	w.Cleanup(func() { w.check(q.Close()) })
	return q
}

func (w *world) check(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w *world) wantError(err, want error) {
	w.Helper()
	if !errors.Is(err, want) {
		w.Fatalf("got error %v, want %v", err, want)
	}
}

func (w *world) revision() int64 {
	w.Helper()
	_, revision, err := w.store.Get(w.ctx)
	w.check(err)
	return revision
}

func (w *world) enqueue(r delayqueue.Request) *delayqueue.Task {
	w.Helper()
	task, err := w.q.Enqueue(w.ctx, r)
	w.check(err)
	return task
}

func (w *world) enqueueAll(requests []delayqueue.Request) {
	w.Helper()
	size := max(len(requests), 1)
	if race.Enabled && !w.fakeTime {
		size = 100 // on a busy machine, etcd would not answer a full commit in time
	}
	for part := range slices.Chunk(requests, size) {
		for _, result := range w.q.EnqueueBatch(w.ctx, part) {
			w.check(result.Err)
		}
	}
}

func (w *world) get(id string) *delayqueue.Task {
	w.Helper()
	task, err := w.q.Get(w.ctx, id)
	w.check(err)
	return task
}

func (w *world) stats() delayqueue.Stats {
	w.Helper()
	stats, err := w.q.Stats(w.ctx)
	w.check(err)
	return stats
}

// await returns the first n events of a type from a revision on.
func (w *world) await(from int64, n int, kind delayqueue.EventType) (events []delayqueue.Event) {
	w.Helper()
	for event, err := range w.q.Watch(w.ctx, delayqueue.WatchOptions{From: from, Types: []delayqueue.EventType{kind}}) {
		w.check(err)
		if events = append(events, event); len(events) == n {
			return events
		}
	}
	w.Fatalf("saw %d %q events, want %d", len(events), kind, n)
	return nil
}

// awaitOne returns the task of the first event of a type since a task was written.
func (w *world) awaitOne(since *delayqueue.Task, kind delayqueue.EventType) *delayqueue.Task {
	w.Helper()
	return w.await(since.Revision, 1, kind)[0].Task
}

// history returns the events from a revision until now.
func (w *world) history(from int64) (events []delayqueue.Event) {
	w.Helper()
	for event, err := range w.q.Watch(w.ctx, delayqueue.WatchOptions{From: from, NoFollow: true}) {
		w.check(err)
		events = append(events, event)
	}
	return events
}

// wantStory checks the types of a task's events since it was written.
func (w *world) wantStory(since *delayqueue.Task, want ...delayqueue.EventType) {
	w.Helper()
	var got []delayqueue.EventType
	for _, event := range w.history(since.Revision) {
		if event.Task.ID == since.ID {
			got = append(got, event.Type)
		}
	}
	if !slices.Equal(got, want) {
		w.Fatalf("the events of %q are %v, want %v", since.ID, got, want)
	}
}

func receive[T any](w *world, from <-chan T) T {
	w.Helper()
	select {
	case value := <-from:
		return value
	case <-w.ctx.Done():
		w.Fatal("nothing came")
		panic("unreachable")
	}
}

func equal[T comparable](w *world, what string, got, want T) {
	w.Helper()
	if got != want {
		w.Fatalf("%s is %v, want %v", what, got, want)
	}
}
