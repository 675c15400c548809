package delayqueue_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	goredis "github.com/redis/go-redis/v9"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/backend/etcd"
	"github.com/delayq/delayq/backend/etcd/embedded"
	"github.com/delayq/delayq/backend/etcd/etcdtest"
	"github.com/delayq/delayq/delayqueue"
	"github.com/delayq/delayq/internal/testing/race"
	"github.com/delayq/delayq/internal/testing/server"
)

const smallQuota = 16 << 20

// fill enqueues as fast as it can until it is refused, and returns how many
// tasks were accepted.
func (w *world) fill(payloadBytes int) (accepted int) {
	w.Helper()
	batch := 500
	if race.Enabled && !w.fakeTime {
		batch = 100 // see enqueueAll; of the largest tasks, this is still more than the quota
	}
	requests := slices.Repeat([]delayqueue.Request{{Payload: make([]byte, payloadBytes)}}, batch)
	for refused := false; !refused; {
		for _, result := range w.q.EnqueueBatch(w.ctx, requests) {
			if result.Err == nil {
				accepted++
				continue
			}
			w.wantError(result.Err, delayqueue.ErrFull)
			refused = true
		}
	}
	return accepted
}

func (w *world) drain(tasks int) {
	w.Helper()
	w.check(w.q.Consume(w.ctx, delayqueue.HandlerFunc(succeed), delayqueue.ConsumeOptions{Concurrency: 256, Count: tasks}))
	w.check(w.ctx.Err())
}

// overfill writes history, as another program might, until etcd refuses.
func (w *world) overfill() {
	w.Helper()
	ballast := backend.Change{Writes: []backend.Write{backend.Put("ballast", make([]byte, 1<<20), 0)}}
	var err error
	for err == nil {
		_, err = w.store.Commit(w.ctx, ballast)
	}
	w.wantError(err, delayqueue.ErrFull)
}

func (w *world) wantRefusal(err error, words ...string) {
	w.Helper()
	w.wantError(err, delayqueue.ErrFull)
	for _, word := range words {
		if !strings.Contains(err.Error(), word) {
			w.Errorf("%q does not mention %q", err, word)
		}
	}
}

// enqueueOnceThereIsRoom tries until a task is accepted.
func (w *world) enqueueOnceThereIsRoom(payloadBytes int) {
	w.Helper()
	for ; ; time.Sleep(20 * time.Millisecond) {
		if _, err := w.q.Enqueue(w.ctx, delayqueue.Request{Payload: make([]byte, payloadBytes)}); !errors.Is(err, delayqueue.ErrFull) {
			w.check(err)
			return
		}
	}
}

// fillAndDrainEtcd takes the whole processor, so its tests run beside no other.
func fillAndDrainEtcd(t *testing.T, payloadBytes int) {
	store := etcd.New(etcdtest.Start(t, etcdtest.Options{Quota: smallQuota}).Client())
	w := newWorld(t, store, realPatience)
	accepted := w.fill(payloadBytes)
	_, err := w.open(store, delayqueue.Options{}).Enqueue(w.ctx, delayqueue.Request{Payload: make([]byte, delayqueue.MaxPayload)})
	w.wantRefusal(err, "quota of 16 MiB", "compact")

	w.drain(accepted)
	health, err := store.Inspect(w.ctx)
	w.check(err)
	if len(health.Alarms) > 0 || health.Space.Live < smallQuota/2 {
		t.Errorf("after %d tasks got %+v, want most of the quota used and no alarm", accepted, health)
	}
}

func TestFillingStoreDrainsWithoutCompaction(t *testing.T) { fillAndDrainEtcd(t, 200<<10) }

func TestAtScaleAStoreFullOfSmallTasksDrainsWithoutCompaction(t *testing.T) {
	race.SkipAtScale(t)
	for name, size := range map[string]int{"small": 100, "half a page": 2100} {
		t.Run(name, func(t *testing.T) { fillAndDrainEtcd(t, size) })
	}
}

func TestFullRedisRefusesNewTasksAndDrains(t *testing.T) {
	t.Parallel()
	s := server.DurableRedis(t, "--maxmemory", "16mb")
	onRedis(t, s, func(w *world) {
		accepted := w.fill(2000)
		admin := goredis.NewClient(&goredis.Options{Addr: s.Addr, Password: s.Password})
		defer admin.Close()
		w.check(admin.ConfigSet(w.ctx, "maxmemory", "1mb").Err()) // as if others had taken the rest
		_, err := w.open(w.store, delayqueue.Options{}).Enqueue(w.ctx, delayqueue.Request{})
		w.wantRefusal(err, "quota of 1.0 MiB")
		w.drain(accepted)
		equal(w, "the tasks done", w.stats().Done, int64(accepted))
	})
}

func TestFullStoreLosesNothing(t *testing.T) {
	t.Parallel()
	member := etcdtest.Start(t, etcdtest.Options{Quota: smallQuota})
	admin := member.Client()
	w := newWorld(t, etcd.New(admin), realPatience)
	handler, deliveries := manual()
	consumer := w.consume(delayqueue.ConsumeOptions{Concurrency: 1}, handler)
	first := w.enqueue(delayqueue.Request{})
	running := receive(w, deliveries)
	w.enqueue(delayqueue.Request{ID: "waiting"})

	w.overfill()
	running.result <- nil
	_, err := w.open(w.store, delayqueue.Options{}).Enqueue(w.ctx, delayqueue.Request{})
	w.wantRefusal(err, "quota", "compact")

	status, err := admin.Status(w.ctx, admin.Endpoints()[0])
	w.check(err)
	_, err = admin.Compact(w.ctx, status.Header.Revision, clientv3.WithCompactPhysical())
	w.check(err)
	_, err = admin.Defragment(w.ctx, admin.Endpoints()[0])
	w.check(err)
	_, err = admin.AlarmDisarm(w.ctx, &clientv3.AlarmMember{})
	w.check(err)

	next := receive(w, deliveries)
	equal(w, "the next task", next.ID, "waiting")
	// The first result is tried again at its own pace, and may be stored after that claim.
	done := w.await(status.Header.Revision+1, 1, delayqueue.EventDone)[0].Task
	equal(w, "the task that is done", done.ID, first.ID)
	equal(w, "its attempts", len(done.History), 1)
	next.result <- nil
	w.enqueueOnceThereIsRoom(0)
	receive(w, deliveries).result <- nil
	w.await(status.Header.Revision+1, 3, delayqueue.EventDone)

	idle := w.revision()
	receive(w, consumer.link.renewed)
	receive(w, consumer.link.renewed) // so a whole period has passed
	equal(w, "the revision after idling", w.revision(), idle)
}

func onSmallEmbedded(t *testing.T) *world {
	member, err := embedded.Start(t.Context(), embedded.Options{Dir: t.TempDir(), Quota: smallQuota})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = member.Close() })
	store, err := etcd.Open(t.Context(), member.URL())
	if err != nil {
		t.Fatal(err)
	}
	return newWorld(t, store, realPatience)
}

func TestAtScaleFinishedTasksGiveWayOnRealStores(t *testing.T) {
	race.SkipAtScale(t)
	test := func(w *world) {
		// With a slow clock, its tasks are old as soon as they finish.
		w.q = w.open(w.store, delayqueue.Options{Clock: ahead(-2 * time.Minute)})
		const size = 32 << 10
		accepted := w.fill(size)
		w.drain(accepted)
		w.check(w.q.Close())

		w.q = w.open(w.store, delayqueue.Options{})
		for int(w.stats().Done) == accepted { // the store may have dropped history since it refused
			w.enqueueOnceThereIsRoom(size)
		}
		for range accepted / 8 { // more than was left when the first tasks went
			w.enqueueOnceThereIsRoom(size)
		}
		if w.stats().Done == 0 {
			w.Errorf("all %d finished tasks went for a few new ones", accepted)
		}
	}
	t.Run("embedded", func(t *testing.T) { test(onSmallEmbedded(t)) })
	t.Run("redis", func(t *testing.T) { onRedis(t, server.DurableRedis(t, "--maxmemory", "16mb"), test) })
}

// It runs alone, since a server that is short of processor is late to free its pages.
func TestEmbeddedServerMakesRoomUnderAQueue(t *testing.T) {
	w := onSmallEmbedded(t)
	const size = 32 << 10
	accepted := w.fill(size)
	if accepted*size < smallQuota/2 {
		t.Errorf("%d tasks were accepted, want half of the quota's worth", accepted)
	}
	w.overfill()
	w.drain(accepted)
	equal(w, "the tasks that are done", int(w.stats().Done), accepted)
}

// gauge is a store that tells whatever size a test sets.
type gauge struct {
	backend.Store
	backend.Inspector
	quota, live, readings atomic.Int64
}

func (g *gauge) Space(context.Context) (backend.Space, error) {
	g.readings.Add(1)
	return backend.Space{Quota: g.quota.Load(), Live: g.live.Load()}, nil
}

func TestSpaceIsReadOnlyForNewTasks(t *testing.T) {
	onFakeTime(t, func(w *world) {
		store := &gauge{Store: w.store}
		store.live.Store(1 << 30)
		w.q = w.open(store, delayqueue.Options{})
		w.enqueueAll(make([]delayqueue.Request, 100))
		time.Sleep(time.Hour)
		equal(w, "the number of readings", store.readings.Load(), 1)

		store.quota.Store(1 << 30)
		task := w.enqueue(delayqueue.Request{}) // it does not wait for the reading that it starts
		time.Sleep(time.Second)
		_, err := w.q.Enqueue(w.ctx, delayqueue.Request{})
		w.wantRefusal(err, "1.0 GiB is in use")
		var export bytes.Buffer
		_, err = w.q.Export(w.ctx, &export, delayqueue.ExportOptions{})
		w.check(err)
		_, err = w.openNamed(store, "copy", delayqueue.Options{}).Import(w.ctx, &export, delayqueue.ImportOptions{})
		w.wantRefusal(err)
		w.check(w.q.Cancel(w.ctx, task.ID))

		store.live.Store(1 << 29) // history, which is no backlog
		time.Sleep(time.Second)
		w.enqueue(delayqueue.Request{})
	})
}

// fickle is a store that is full, and tells so only once.
type fickle struct {
	backend.Store
	backend.Inspector
	told atomic.Bool
}

func (f *fickle) Space(context.Context) (backend.Space, error) {
	if f.told.Swap(true) {
		return backend.Space{}, backend.ErrUnavailable
	}
	return backend.Space{Used: 99 << 20, Live: 99 << 20, Quota: 100 << 20}, nil
}

func TestAFailedReadingDoesNotOpenAFullStore(t *testing.T) {
	onFakeTime(t, func(w *world) {
		q := w.open(&fickle{Store: w.store}, delayqueue.Options{})
		for range 3 {
			_, err := q.Enqueue(w.ctx, delayqueue.Request{})
			w.wantError(err, delayqueue.ErrFull)
			time.Sleep(time.Minute)
		}
	})
}

// busyStore is slow to count, and its size includes extra bytes that it is about to free.
type busyStore struct {
	*smallStore
	countTime time.Duration
	extra     atomic.Int64
}

func (s *busyStore) Count(ctx context.Context, ranges ...backend.Range) ([]int64, error) {
	time.Sleep(s.countTime)
	return s.smallStore.Count(ctx, ranges...)
}

func (s *busyStore) Space(ctx context.Context) (backend.Space, error) {
	space, err := s.smallStore.Space(ctx)
	space.Live += s.extra.Load()
	return space, err
}

func onBusyStore(t *testing.T, countTime time.Duration, test func(*world, *busyStore)) {
	onSmallStore(t, func(w *world, small *smallStore) {
		store := &busyStore{smallStore: small, countTime: countTime}
		w.q = w.open(store, delayqueue.Options{})
		test(w, store)
	})
}

// measuredAfter returns a task so large that the next one waits for a new measurement of a smallStore.
func measuredAfter() delayqueue.Request { return delayqueue.Request{Payload: make([]byte, 32<<10)} }

func TestASlowCountDoesNotRefuseTasksThatFit(t *testing.T) {
	onBusyStore(t, 500*time.Millisecond, func(w *world, store *busyStore) {
		w.fill(2000)
		if space, err := store.Space(w.ctx); err != nil || space.Live < store.quota/10*6 {
			w.Errorf("a task was refused at %+v (%v), want nearly two thirds of the quota in use", space, err)
		}
	})
}

func TestATaskWaitsForTheStoreToFreeWhatTheLastWritesLeft(t *testing.T) {
	for _, countTime := range []time.Duration{0, 2 * time.Second} {
		t.Run(fmt.Sprint("counting takes ", countTime), func(t *testing.T) {
			onBusyStore(t, countTime, func(w *world, store *busyStore) {
				w.enqueue(measuredAfter())
				store.extra.Store(store.quota)
				time.AfterFunc(1500*time.Millisecond, func() { store.extra.Store(0) })
				w.enqueue(measuredAfter())
			})
		})
	}
}

func TestACallThatEndsWhileAFullStoreIsMeasuredAgainSaysThatItIsFull(t *testing.T) {
	onBusyStore(t, 500*time.Millisecond, func(w *world, store *busyStore) {
		w.enqueue(measuredAfter())
		store.extra.Store(store.quota)
		// The first reading refuses the task after 500 ms. The size then changes, so the next one counts again.
		time.AfterFunc(600*time.Millisecond, func() { store.extra.Store(2 * store.quota) })
		ctx, cancel := context.WithTimeout(w.ctx, time.Second)
		defer cancel()
		_, err := w.q.Enqueue(ctx, measuredAfter())
		w.wantError(err, delayqueue.ErrFull)
	})
}

func TestAStoreIsCountedAgainOnceItHasShrunk(t *testing.T) {
	onBusyStore(t, 500*time.Millisecond, func(w *world, store *busyStore) {
		w.enqueue(measuredAfter())
		store.extra.Store(store.quota)
		store.uncounted.Store(true)
		time.AfterFunc(time.Second, func() {
			store.extra.Store(store.quota / 2)
			store.uncounted.Store(false)
		})
		w.enqueue(measuredAfter())
	})
}

func TestAFullStoreRefusesAtOnceUnlessItMayBeFreeingSpace(t *testing.T) {
	onBusyStore(t, 0, func(w *world, store *busyStore) {
		timeToRefuse := func() time.Duration {
			began := time.Now()
			_, err := w.q.Enqueue(w.ctx, measuredAfter())
			w.wantError(err, delayqueue.ErrFull)
			return time.Since(began)
		}
		w.enqueue(measuredAfter())
		store.extra.Store(store.quota)
		equal(w, "the wait just after a write", timeToRefuse(), 2*time.Second)
		equal(w, "the wait after that", timeToRefuse(), 0)

		store.extra.Store(0)
		time.Sleep(time.Second)
		w.enqueue(measuredAfter())
		store.extra.Store(store.quota)
		equal(w, "the wait after a write to a store that was just found full", timeToRefuse(), 0)

		store.extra.Store(0)
		time.Sleep(time.Minute)
		w.enqueue(measuredAfter())
		store.extra.Store(store.quota)
		equal(w, "the wait after a write a minute later", timeToRefuse(), 2*time.Second)

		store.extra.Store(0)
		time.Sleep(time.Minute)
		w.enqueue(measuredAfter())
		store.stuck.Store(store.quota)
		equal(w, "the wait on a cluster", timeToRefuse(), 0)
	})
}
