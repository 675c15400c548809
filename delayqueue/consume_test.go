package delayqueue_test

import (
	"context"
	"iter"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue"
	"github.com/delayq/delayq/internal/testing/race"
)

func TestNoTaskStartsEarly(t *testing.T) {
	onEachBackend(t, func(w *world) {
		handle, deliveries := manual()
		w.consume(delayqueue.ConsumeOptions{}, handle)
		second := time.Now().Truncate(time.Second).Add(time.Second)
		times := make(map[string]time.Time)
		for i := range 21 {
			at := second.Add(time.Duration(50+i%3*450) * time.Millisecond)
			times[w.enqueue(delayqueue.Request{At: at}).ID] = at
		}
		for range times {
			d := receive(w, deliveries)
			d.result <- nil
			if d.at.Before(times[d.ID]) || !d.ScheduledFor.Equal(times[d.ID]) {
				w.Errorf("a task for %v was stored for %v and ran at %v", times[d.ID], d.ScheduledFor, d.at)
			}
		}
	})
}

func TestOnFakeTimeATaskRunsExactlyWhenDue(t *testing.T) {
	onFakeTime(t, func(w *world) {
		handle, deliveries := manual()
		w.consume(delayqueue.ConsumeOptions{}, handle)
		for _, delay := range []time.Duration{0, time.Nanosecond, 7 * time.Second, 30 * time.Minute} {
			task := w.enqueue(delayqueue.Request{Delay: delay})
			d := receive(w, deliveries)
			d.result <- nil
			equal(w, "the lateness", d.at.Sub(task.Due), 0)
			w.awaitOne(task, delayqueue.EventDone)
			w.wantStory(task, "enqueued", "due", "started", "done")
		}
	})
}

func TestATimerThatEndsEarlyDoesNotRunItsTaskEarly(t *testing.T) {
	onEachBackend(t, func(w *world) {
		handle, deliveries := manual()
		w.consume(delayqueue.ConsumeOptions{Concurrency: 1}, handle)
		w.enqueue(delayqueue.Request{ID: "far", Delay: time.Hour}) // its timer ends early on the slowest machine too
		task := w.enqueue(delayqueue.Request{ID: "near", Delay: 2 * time.Second})
		w.revokeLeases("timer/")
		d := receive(w, deliveries)
		d.result <- nil
		if late := d.at.Sub(task.Due); d.ID != "near" || late < 0 || w.fakeTime && late > 0 {
			w.Errorf("%s ran %v after the near task was due", d.ID, late)
		}
		w.awaitOne(task, delayqueue.EventDone)
		w.enqueue(delayqueue.Request{ID: "next"})
		d = receive(w, deliveries)
		d.result <- nil
		equal(w, "the next task", d.ID, "next")
	})
}

// timersOnly is a store whose watches tell of nothing but the deletes of timers.
type timersOnly struct{ backend.Store }

func (s timersOnly) Watch(ctx context.Context, keys backend.Range, from int64) iter.Seq2[backend.Update, error] {
	return func(yield func(backend.Update, error) bool) {
		for update, err := range s.Store.Watch(ctx, keys, from) {
			update.Entries = slices.DeleteFunc(slices.Clone(update.Entries), func(entry backend.Entry) bool {
				return entry.Exists() || !backend.Prefix(root+"timer/").Contains(entry.Key)
			})
			if !yield(update, err) {
				return
			}
		}
	}
}

func TestTheEndOfATimersLeaseRunsItsTaskThoughNoAlarmRings(t *testing.T) {
	onFakeTime(t, func(w *world) {
		handle, deliveries := manual()
		w.keepConsuming(w.open(timersOnly{w.store}, delayqueue.Options{}), delayqueue.ConsumeOptions{}, handle)
		task := w.enqueue(delayqueue.Request{Delay: 1500 * time.Millisecond})
		equal(w, "its lateness, which is that of the lease", receive(w, deliveries).at.Sub(task.Due), 500*time.Millisecond)
	})
}

func TestABacklogLargerThanTheWindowRunsOnceInDueOrder(t *testing.T) {
	onFakeTime(t, func(w *world) {
		requests := numbered(9000, delayqueue.Request{})
		for i := range requests {
			requests[i].Delay = time.Duration(len(requests)-i) * time.Millisecond
		}
		w.enqueueAll(requests)
		time.Sleep(6 * time.Second) // some timers have ended, and some have not

		var ran []string
		w.check(w.q.Consume(w.ctx, delayqueue.HandlerFunc(func(_ context.Context, task *delayqueue.Task) error {
			ran = append(ran, task.ID)
			return nil
		}), delayqueue.ConsumeOptions{Concurrency: 1, Count: len(requests)}))
		slices.Reverse(ran)
		if !slices.EqualFunc(ran, requests, func(id string, r delayqueue.Request) bool { return id == r.ID }) {
			w.Fatalf("%d tasks ran, or they ran out of order", len(ran))
		}
	})
}

func TestConcurrencyBoundsClaims(t *testing.T) {
	onFakeTime(t, func(w *world) {
		w.enqueueAll(numbered(10, delayqueue.Request{}))
		handle, deliveries := manual()
		w.consume(delayqueue.ConsumeOptions{Concurrency: 3}, handle)
		synctest.Wait()
		equal(w, "the number running", w.stats().Running, 3)
		receive(w, deliveries).result <- nil
		synctest.Wait()
		s := w.stats()
		equal(w, "done, running and ready", [...]int64{s.Done, s.Running, s.Ready}, [...]int64{1, 3, 6})
	})
}

func TestCountStartsNoMoreThanItNeeds(t *testing.T) {
	onEachBackend(t, func(w *world) {
		w.enqueueAll(numbered(10, delayqueue.Request{}))
		var calls atomic.Int32
		w.check(w.q.Consume(w.ctx, delayqueue.HandlerFunc(func(context.Context, *delayqueue.Task) error {
			calls.Add(1)
			return nil
		}), delayqueue.ConsumeOptions{Count: 4}))
		equal(w, "the number of calls", calls.Load(), 4)
		equal(w, "the number done", w.stats().Done, 4)
		equal(w, "the number of consumers", len(w.stats().Consumers), 0)
	})
}

func TestAHandlerCanReplaceItsOwnTask(t *testing.T) {
	onEachBackend(t, func(w *world) {
		const tasks, rounds = 500, 5
		from := w.revision() + 1
		w.enqueueAll(numbered(tasks, delayqueue.Request{Payload: []byte("1")}))
		var calls atomic.Int32
		w.consume(delayqueue.ConsumeOptions{Concurrency: 64}, func(ctx context.Context, task *delayqueue.Task) error {
			calls.Add(1)
			round, err := strconv.Atoi(string(task.Payload))
			if err == nil && round < rounds {
				_, err = w.q.Enqueue(ctx, delayqueue.Request{
					ID: task.ID, Payload: []byte(strconv.Itoa(round + 1)), Delay: time.Second, IfExists: delayqueue.Replace,
				})
			}
			return err
		})
		for _, event := range w.await(from, tasks, delayqueue.EventDone) {
			equal(w, "the round that finished", string(event.Task.Payload), "5")
		}
		equal(w, "the number of deliveries", calls.Load(), tasks*rounds)
	})
}

func TestAReplacementWaitsForTheOldHandler(t *testing.T) {
	onFakeTime(t, func(w *world) {
		handle, deliveries := manual()
		w.consume(delayqueue.ConsumeOptions{}, handle)
		task := w.enqueue(delayqueue.Request{ID: "a", Kind: "old"})
		old := receive(w, deliveries)
		w.enqueue(delayqueue.Request{ID: "a", Kind: "new", IfExists: delayqueue.Replace})
		time.Sleep(time.Minute)
		equal(w, "the number of handlers started meanwhile", len(deliveries), 0)
		w.check(old.ctx.Err())

		old.result <- nil
		next := receive(w, deliveries)
		equal(w, "the kind", next.Kind, "new")
		if next.Token <= old.Token {
			w.Errorf("token %d follows %d", next.Token, old.Token)
		}
		w.wantStory(task, "enqueued", "due", "started", "replaced", "due", "started")
	})
}

func TestADamagedRecordIsSetAsideWithItsBytes(t *testing.T) {
	onEachBackend(t, func(w *world) {
		task := w.enqueue(delayqueue.Request{ID: "a"})
		w.put("task/a", "{\xffnot JSON")
		w.enqueue(delayqueue.Request{ID: "b"})
		w.consume(delayqueue.ConsumeOptions{Concurrency: 1}, succeed)

		equal(w, "the task that ran", w.awaitOne(task, delayqueue.EventDone).ID, "b")
		dead := w.awaitOne(task, delayqueue.EventDead)
		equal(w, "the payload", string(dead.Payload), "{\xffnot JSON")
		if reason := dead.History[0].Error; !strings.Contains(reason, "cannot be decoded") {
			w.Errorf("the reason is %q", reason)
		}
	})
}

func TestStrayIndexEntriesDoNotBlockTheQueue(t *testing.T) {
	onEachBackend(t, func(w *world) {
		w.put("due/0000000000000000001/ghost", "")
		w.put("due/0", "")
		w.put("run/phantom", "?")
		task := w.enqueue(delayqueue.Request{ID: "a"})
		w.consume(delayqueue.ConsumeOptions{Concurrency: 1}, succeed)
		w.awaitOne(task, delayqueue.EventDone)
		w.awaitGone("run/phantom", "run/ghost", "due/0000000000000000001/ghost")
	})
}

func TestAStaleOfferDoesNotDisplaceTheTrueOne(t *testing.T) {
	for _, moves := range []int{1, 40} {
		onFakeTime(t, func(w *world) {
			handle, deliveries := manual()
			w.consume(delayqueue.ConsumeOptions{}, handle)
			w.enqueue(delayqueue.Request{ID: "a"})
			old := receive(w, deliveries)
			for range moves {
				time.Sleep(time.Millisecond)
				w.enqueue(delayqueue.Request{ID: "a", IfExists: delayqueue.Replace})
			}
			w.enqueue(delayqueue.Request{ID: "a", Delay: 2 * time.Second, IfExists: delayqueue.Replace})
			_, err := w.q.Reschedule(w.ctx, "a", time.Now().Add(time.Second))
			w.check(err)
			time.Sleep(30 * time.Second)

			old.result <- nil
			returned := time.Now()
			equal(w, "the wait after the old handler", receive(w, deliveries).at.Sub(returned), 0)
		})
	}
}

// grantless is a store that takes claims, but no results since those need leases.
type grantless struct{ backend.Store }

func (g grantless) Grant(ctx context.Context, ttl time.Duration) (backend.Lease, error) {
	if ttl > time.Hour {
		return 0, backend.ErrUnavailable
	}
	return g.Store.Grant(ctx, ttl)
}

func TestUnstoredResultsHoldBackClaims(t *testing.T) {
	onFakeTime(t, func(w *world) {
		w.enqueueAll(numbered(100, delayqueue.Request{}))
		w.store = grantless{w.store}
		w.consume(delayqueue.ConsumeOptions{Concurrency: 2}, succeed)
		time.Sleep(time.Minute)
		equal(w, "the number running", w.stats().Running, 6)
	})
}

// metered is a store that counts what a consumer reads in bulk.
type metered struct {
	backend.Store
	bytes *atomic.Int64
}

func (m metered) count(entries []backend.Entry) {
	for _, entry := range entries {
		m.bytes.Add(int64(len(entry.Key) + len(entry.Value)))
	}
}

func (m metered) List(ctx context.Context, query backend.Query) (backend.Page, error) {
	page, err := m.Store.List(ctx, query)
	m.count(page.Entries)
	return page, err
}

func (m metered) Get(ctx context.Context, refs ...backend.Ref) ([]backend.Entry, int64, error) {
	entries, revision, err := m.Store.Get(ctx, refs...)
	m.count(entries)
	return entries, revision, err
}

func TestAtScaleAConsumerReadsNothingOfTasksThatAreFarOff(t *testing.T) {
	race.SkipAtScale(t)
	onFakeTime(t, func(w *world) {
		w.enqueueAll(numbered(5000, delayqueue.Request{Payload: make([]byte, 10<<10), Delay: 30 * 24 * time.Hour}))
		near := w.enqueue(delayqueue.Request{Delay: 2 * time.Second})
		var read atomic.Int64
		w.store = metered{w.store, &read}
		handle, deliveries := manual()
		w.consume(delayqueue.ConsumeOptions{}, handle)
		equal(w, "the near task's lateness", receive(w, deliveries).at.Sub(near.Due), 0)
		if n := read.Load(); n > 10<<10 {
			w.Errorf("the consumer read %d bytes, more than one payload", n)
		}
	})
}
