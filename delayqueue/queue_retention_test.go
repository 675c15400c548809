package delayqueue_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue"
	"github.com/delayq/delayq/delayqueue/internal/retry"
)

// finish enqueues tasks and runs them.
func (w *world) finish(requests []delayqueue.Request) {
	w.Helper()
	w.enqueueAll(requests)
	w.drain(len(requests))
}

// keepConsuming runs a consumer on fake time until its queue is closed.
func (w *world) keepConsuming(q *delayqueue.Queue, options delayqueue.ConsumeOptions, handle delayqueue.HandlerFunc) {
	go func() {
		if err := q.Consume(context.WithoutCancel(w.ctx), handle, options); err != nil {
			w.Error(err)
		}
	}()
	synctest.Wait()
}

// kept returns how many of the requests' tasks the queue has.
func (w *world) kept(requests []delayqueue.Request) (n int) {
	w.Helper()
	for _, r := range requests {
		if _, err := w.q.Get(w.ctx, r.ID); !errors.Is(err, delayqueue.ErrNotFound) {
			w.check(err)
			n++
		}
	}
	return n
}

func (w *world) wantDropped(tasks int) {
	w.Helper()
	if report := string(w.stored("dropped").Value); !strings.HasPrefix(report, fmt.Sprintf(`{"tasks":%d,`, tasks)) {
		w.Errorf("the store says %q of %d dropped tasks", report, tasks)
	}
}

func TestTheCapIsTheQueuesAndSurvivesRestarts(t *testing.T) {
	onFakeTime(t, func(w *world) {
		for round := range 5 {
			var options delayqueue.Options
			if round == 0 {
				options.MaxRetained = 50
			}
			w.q = w.open(w.store, options)
			w.finish(numbered(50, delayqueue.Request{ID: fmt.Sprint(round)}))
			w.check(w.q.Close()) // before any of its tasks is a minute old
			time.Sleep(2 * time.Minute)
		}
		w.q = w.open(w.store, delayqueue.Options{})
		w.keepConsuming(w.q, delayqueue.ConsumeOptions{}, succeed)
		time.Sleep(time.Second)
		equal(w, "the tasks that are done", w.stats().Done, 50)
		equal(w, "those of the last round", w.kept(numbered(50, delayqueue.Request{ID: "4"})), 50)
	})
}

func TestTheCapTakesOnlyDoneAndCancelledTasksAfterAMinute(t *testing.T) {
	onFakeTime(t, func(w *world) {
		w.q = w.open(w.store, delayqueue.Options{MaxRetained: 2})
		w.keepConsuming(w.q, delayqueue.ConsumeOptions{}, func(_ context.Context, task *delayqueue.Task) error {
			switch task.ID {
			case "dead":
				return errors.New("no")
			case "snoozed":
				return delayqueue.Snooze(time.Hour)
			}
			return nil
		})
		w.awaitOne(w.enqueue(delayqueue.Request{ID: "dead", MaxAttempts: 1}), delayqueue.EventDead)
		w.awaitOne(w.enqueue(delayqueue.Request{ID: "snoozed"}), delayqueue.EventSnoozed)
		w.enqueue(delayqueue.Request{ID: "z-cancelled", Delay: time.Hour})
		w.check(w.q.Cancel(w.ctx, "z-cancelled"))
		for _, id := range []string{"y", "b", "a"} {
			w.awaitOne(w.enqueue(delayqueue.Request{ID: id}), delayqueue.EventDone)
		}
		from := w.revision() + 1

		time.Sleep(time.Minute - time.Millisecond)
		equal(w, "the revision within the minute", w.revision()+1, from)
		time.Sleep(15 * time.Second)
		page, err := w.q.List(w.ctx, delayqueue.ListOptions{})
		w.check(err)
		var ids []string
		for _, task := range page.Tasks {
			ids = append(ids, task.ID)
		}
		equal(w, "the list of tasks", strings.Join(ids, " "), "a b dead snoozed")
		equal(w, "the number of events", len(w.history(from)), 0)
	})
}

func TestProducersHoldTheCapWithNoConsumer(t *testing.T) {
	onFakeTime(t, func(w *world) {
		requests := numbered(300, delayqueue.Request{})
		w.enqueueAll(requests)
		var producers [4]*delayqueue.Queue // which all trim at the same moment
		for i := range producers {
			producers[i] = w.open(w.store, delayqueue.Options{MaxRetained: 100})
		}
		for i, r := range requests {
			w.check(producers[i%len(producers)].Cancel(w.ctx, r.ID))
		}
		time.Sleep(5 * time.Minute)
		equal(w, "the tasks that are cancelled", w.stats().Cancelled, 100)
		equal(w, "those of the last hundred", w.kept(requests[200:]), 100)
	})
}

func TestStandbysAndShortLivedProcessesStoreTheirCap(t *testing.T) {
	onFakeTime(t, func(w *world) {
		w.keepConsuming(w.q, delayqueue.ConsumeOptions{}, succeed)
		w.keepConsuming(w.open(w.store, delayqueue.Options{MaxRetained: 5}), delayqueue.ConsumeOptions{}, succeed)
		equal(w, "what a standby stored", string(w.stored("settings").Value), `{"max_retained":5}`)

		task := w.enqueue(delayqueue.Request{Delay: time.Hour})
		brief := w.open(slowAnswers{w.store}, delayqueue.Options{MaxRetained: 7})
		w.check(brief.Cancel(w.ctx, task.ID))
		w.check(brief.Close())
		equal(w, "what a short-lived process stored", string(w.stored("settings").Value), `{"max_retained":7}`)
	})
}

// slowAnswers is a store whose answer to a commit takes a moment to come back.
type slowAnswers struct{ backend.Store }

func (d slowAnswers) Commit(ctx context.Context, changes ...backend.Change) ([]backend.Outcome, error) {
	outcomes, err := d.Store.Commit(ctx, changes...)
	if !retry.Sleep(ctx, 10*time.Millisecond) {
		return nil, backend.ErrOutcomeUnknown
	}
	return outcomes, err
}

// crowded is a store that counts as many more records as the default cap allows.
type crowded struct{ backend.Store }

func (c crowded) Count(ctx context.Context, ranges ...backend.Range) ([]int64, error) {
	counts, err := c.Store.Count(ctx, ranges...)
	for i := range counts {
		if ranges[i] == backend.Prefix(root+"task/") {
			counts[i] += 200_000
		}
	}
	return counts, err
}

func TestTheDefaultCapWaitsUntilRelease1HasLeft(t *testing.T) {
	onFakeTime(t, func(w *world) {
		requests := numbered(3, delayqueue.Request{})
		w.finish(requests)
		w.keepConsuming(w.open(crowded{w.store}, delayqueue.Options{}), delayqueue.ConsumeOptions{}, succeed)
		w.put("consumer/old", `{"host":"h","concurrency":1}`)
		time.Sleep(5 * time.Minute)
		equal(w, "the tasks kept beside release 1", w.kept(requests), 3)

		_, err := w.store.Commit(w.ctx, backend.Change{Writes: []backend.Write{backend.Delete(root + "consumer/old")}})
		w.check(err)
		time.Sleep(time.Minute)
		equal(w, "the tasks kept after it left", w.kept(requests), 0)
	})
}

func TestATaskFromAFastClockDoesNotHoldUpTheCap(t *testing.T) {
	onFakeTime(t, func(w *world) {
		requests := numbered(10, delayqueue.Request{})
		w.enqueueAll(requests)
		fast := w.open(w.store, delayqueue.Options{Clock: func() time.Time { return time.Now().Add(time.Hour) }})
		w.check(fast.Cancel(w.ctx, requests[0].ID))
		w.check(fast.Close())
		w.q = w.open(w.store, delayqueue.Options{MaxRetained: 3})
		w.drain(9)
		time.Sleep(2 * time.Minute)
		equal(w, "the tasks that are kept", w.kept(requests), 3)
	})
}

// smallStore has a quota. It is as large as its keys and values, as if it compacted at once.
type smallStore struct {
	backend.Store
	backend.Inspector
	quota int64
	// stuck, if set, is the size that it tells instead, as a cluster that nobody compacts.
	stuck atomic.Int64
	// silent keeps it from telling its size, uncounted from counting, and full makes it refuse puts.
	silent, uncounted, full atomic.Bool
	// asked says that a commit has asked for space.
	asked atomic.Bool
}

func (s *smallStore) Commit(ctx context.Context, changes ...backend.Change) ([]backend.Outcome, error) {
	if changes[0].NeedsSpace {
		s.asked.Store(true)
	}
	if s.full.Load() && changes[0].Writes[0].Op == backend.OpPut {
		return nil, backend.ErrFull
	}
	return s.Store.Commit(ctx, changes...)
}

func (s *smallStore) Count(ctx context.Context, ranges ...backend.Range) ([]int64, error) {
	if s.uncounted.Load() {
		return nil, backend.ErrUnavailable
	}
	return s.Store.Count(ctx, ranges...)
}

func (s *smallStore) Space(ctx context.Context) (backend.Space, error) {
	if s.silent.Load() {
		return backend.Space{}, backend.ErrUnavailable
	}
	if live := s.stuck.Load(); live != 0 {
		return backend.Space{Used: live, Live: live, Quota: s.quota}, nil
	}
	page, err := s.List(ctx, backend.Query{Range: backend.Prefix("/")})
	var live int64
	for _, entry := range page.Entries {
		live += int64(len(entry.Key) + len(entry.Value) + 100)
	}
	return backend.Space{Used: live, Live: live, Quota: s.quota, SelfCompacting: true}, err
}

func onSmallStore(t *testing.T, test func(*world, *smallStore)) {
	onFakeTime(t, func(w *world) {
		store := &smallStore{Store: w.store, quota: 1 << 20}
		w.q = w.open(store, delayqueue.Options{})
		test(w, store)
	})
}

// fillWithDone runs tasks of 8 KB, one after the other, until a new one is refused.
func (w *world) fillWithDone() []delayqueue.Request {
	w.Helper()
	requests := numbered(200, delayqueue.Request{Payload: make([]byte, 8000)})
	for i, r := range requests {
		if _, err := w.q.Enqueue(w.ctx, r); err != nil {
			w.wantRefusal(err, "a minute after they finish")
			return requests[:i]
		}
		w.drain(1)
	}
	w.Fatal("more than the quota was admitted")
	return nil
}

func TestFinishedTasksGiveWayOldestFirstAfterAMinute(t *testing.T) {
	onSmallStore(t, func(w *world, store *smallStore) {
		w.enqueue(delayqueue.Request{ID: "dead", NotAfter: time.Now().Add(time.Second)})
		time.Sleep(2 * time.Second) // it expires when it is claimed
		began := time.Now()
		old := w.fillWithDone()
		time.Sleep(time.Until(began.Add(time.Minute - time.Second)))
		_, err := w.q.Enqueue(w.ctx, delayqueue.Request{Payload: make([]byte, 8000)})
		w.wantError(err, delayqueue.ErrFull)
		equal(w, "the tasks kept within the minute", w.kept(old), len(old))
		equal(w, "whether the store was asked to drop its history", store.asked.Load(), true)

		time.Sleep(time.Minute)
		other := w.openNamed(store, "other", delayqueue.Options{}) // a new process, and another queue
		_, err = other.Enqueue(w.ctx, delayqueue.Request{Payload: make([]byte, 8000)})
		w.check(err)
		dropped := len(old) - w.kept(old)
		if dropped == 0 || dropped > len(old)/4 || w.kept(old[:dropped]) != 0 {
			w.Errorf("%d of %d tasks were dropped, and %d of as many oldest ones were kept", dropped, len(old), w.kept(old[:dropped]))
		}
		w.wantDropped(dropped)
		equal(w, "the state of the oldest task", w.get("dead").State, delayqueue.StateDead)
		w.enqueue(delayqueue.Request{ID: old[0].ID, IfExists: delayqueue.RefuseAny}) // no longer a duplicate
	})
}

func TestALargeTaskGetsAllTheRoomThatItNeeds(t *testing.T) {
	onSmallStore(t, func(w *world, _ *smallStore) {
		old := w.fillWithDone()
		time.Sleep(2 * time.Minute)
		_, err := w.q.Enqueue(w.ctx, delayqueue.Request{Payload: make([]byte, delayqueue.MaxPayload)})
		w.wantError(err, delayqueue.ErrFull)
		time.Sleep(time.Minute)
		if kept := w.kept(old); kept < len(old)*3/4 {
			w.Errorf("%d of %d tasks are left after one that could never fit", kept, len(old))
		}
		w.enqueue(delayqueue.Request{Payload: make([]byte, 200<<10)})
	})
}

func TestABatchIsNotRefusedWhileOldTasksCanGiveWay(t *testing.T) {
	onSmallStore(t, func(w *world, _ *smallStore) {
		old := w.fillWithDone()
		time.Sleep(2 * time.Minute)
		w.enqueueAll(numbered(len(old)*3/4, delayqueue.Request{ID: "new", Payload: make([]byte, 8000)}))
	})
}

func TestManyProcessesDropForOneShortageOnlyOnce(t *testing.T) {
	onSmallStore(t, func(w *world, store *smallStore) {
		old := w.fillWithDone()
		time.Sleep(2 * time.Minute)
		store.stuck.Store(store.quota / 8 * 7)
		enqueue := func() {
			q := w.open(store, delayqueue.Options{})
			defer q.Close()
			if _, err := q.Enqueue(w.ctx, delayqueue.Request{}); !errors.Is(err, delayqueue.ErrFull) {
				w.Errorf("got %v, want ErrFull", err)
			}
		}
		var processes sync.WaitGroup
		for range 10 {
			processes.Go(enqueue)
		}
		processes.Wait()
		kept := w.kept(old)
		if kept == len(old) || kept < len(old)*3/4 {
			w.Fatalf("%d of %d tasks are left", kept, len(old))
		}

		time.Sleep(30 * time.Second)
		enqueue()
		equal(w, "the tasks kept until the store compacts", w.kept(old), kept)
		w.compact()
		enqueue()
		if w.kept(old) == kept {
			w.Error("no more were dropped, although a compaction left too little room")
		}
	})
}

func TestAStoreAtItsQuotaLosesFinishedTasksOnlyOnceAndCountsThemLater(t *testing.T) {
	onSmallStore(t, func(w *world, store *smallStore) {
		old := w.fillWithDone()
		time.Sleep(2 * time.Minute)
		store.stuck.Store(store.quota)
		store.full.Store(true)
		_, err := w.q.Enqueue(w.ctx, delayqueue.Request{})
		w.wantError(err, delayqueue.ErrFull)
		if kept := w.kept(old); kept == len(old) || kept < len(old)*3/4 {
			w.Fatalf("%d of %d tasks are left", kept, len(old))
		}

		store.full.Store(false)
		time.Sleep(2 * time.Minute)
		_, err = w.q.Enqueue(w.ctx, delayqueue.Request{})
		w.wantError(err, delayqueue.ErrFull)
		w.wantDropped(len(old) - w.kept(old))
	})
}

func TestNothingIsDroppedOnAnOutdatedMeasurement(t *testing.T) {
	onSmallStore(t, func(w *world, store *smallStore) {
		old := w.fillWithDone()
		store.silent.Store(true)
		time.Sleep(2 * time.Minute)
		_, err := w.q.Enqueue(w.ctx, delayqueue.Request{Payload: make([]byte, 8000)})
		w.wantError(err, delayqueue.ErrFull)
		equal(w, "the tasks that are kept", w.kept(old), len(old))
	})
}

func TestAFailedCountKeepsTheReserveAndDropsNothing(t *testing.T) {
	onSmallStore(t, func(w *world, store *smallStore) {
		old := w.fillWithDone()
		time.Sleep(2 * time.Minute)
		store.stuck.Store(store.quota / 2)
		store.uncounted.Store(true)
		q := w.open(store, delayqueue.Options{})
		_, err := q.Enqueue(w.ctx, delayqueue.Request{})
		w.wantRefusal(err, "reserved")
		equal(w, "the tasks that are kept", w.kept(old), len(old))

		store.uncounted.Store(false)
		time.Sleep(time.Second)
		_, err = q.Enqueue(w.ctx, delayqueue.Request{})
		w.check(err)
	})
}

func TestAClusterDropsNoMoreWhileNothingIsRefused(t *testing.T) {
	onSmallStore(t, func(w *world, store *smallStore) {
		w.enqueue(delayqueue.Request{ID: "snoozer", Delay: time.Hour})
		old := w.fillWithDone()
		time.Sleep(time.Hour)
		store.stuck.Store(store.quota / 16 * 15)
		w.keepConsuming(w.q, delayqueue.ConsumeOptions{}, func(context.Context, *delayqueue.Task) error {
			return delayqueue.Snooze(10 * time.Second)
		})
		time.Sleep(30 * time.Second)
		kept := w.kept(old)
		if kept == len(old) {
			w.Fatal("no room was made")
		}
		time.Sleep(5 * time.Minute)
		equal(w, "the tasks kept until the store compacts", w.kept(old), kept)
	})
}

// stopsAtItsTurn closes a queue while the commit that takes the turn to clean up is under way.
type stopsAtItsTurn struct {
	*smallStore
	stop func()
}

func (s stopsAtItsTurn) Commit(ctx context.Context, changes ...backend.Change) ([]backend.Outcome, error) {
	if strings.HasSuffix(changes[0].Writes[0].Key, "cleanup") && !changes[0].NeedsSpace {
		go s.stop()
	}
	return slowAnswers{s.smallStore}.Commit(ctx, changes...)
}

func TestAProcessThatStopsDoesNotHoldUpTheNextCleanup(t *testing.T) {
	onSmallStore(t, func(w *world, store *smallStore) {
		old := w.fillWithDone()
		time.Sleep(2 * time.Minute)
		var brief *delayqueue.Queue
		brief = w.open(stopsAtItsTurn{store, func() { _ = brief.Close() }}, delayqueue.Options{})
		_, _ = brief.Enqueue(w.ctx, delayqueue.Request{Payload: make([]byte, 8000)})
		w.check(brief.Close())
		equal(w, "the tasks kept by the process that stopped", w.kept(old), len(old))
		w.enqueue(delayqueue.Request{Payload: make([]byte, 8000)})
	})
}

func TestNothingIsReservedForAnotherQueuesDeadTasks(t *testing.T) {
	onSmallStore(t, func(w *world, store *smallStore) {
		store.quota = 256 << 10
		w.keepConsuming(w.q, delayqueue.ConsumeOptions{}, func(context.Context, *delayqueue.Task) error { return errors.New("no") })
		for space := (backend.Space{}); space.Live < store.quota/10*6; space, _ = store.Space(w.ctx) {
			w.enqueueAll(slices.Repeat([]delayqueue.Request{{MaxAttempts: 1}}, 10))
			time.Sleep(time.Second)
		}
		_, err := w.openNamed(store, "other", delayqueue.Options{}).Enqueue(w.ctx, delayqueue.Request{})
		w.check(err)
	})
}

// confined is a login that may use only the keys of the queue "orders".
type confined struct{ *smallStore }

func (c confined) Get(ctx context.Context, refs ...backend.Ref) ([]backend.Entry, int64, error) {
	if len(refs) > 0 && !strings.HasPrefix(refs[0].Key, root) {
		return nil, 0, backend.ErrDenied
	}
	return c.Store.Get(ctx, refs...)
}

func (c confined) List(ctx context.Context, query backend.Query) (backend.Page, error) {
	if !strings.HasPrefix(query.Range.Start, root) {
		return backend.Page{}, backend.ErrDenied
	}
	return c.Store.List(ctx, query)
}

func (c confined) Count(ctx context.Context, ranges ...backend.Range) ([]int64, error) {
	if !strings.HasPrefix(ranges[0].Start, root) {
		return nil, backend.ErrDenied
	}
	return c.Store.Count(ctx, ranges...)
}

func TestAConfinedLoginMakesRoomInItsOwnQueue(t *testing.T) {
	onSmallStore(t, func(w *world, store *smallStore) {
		w.q = w.open(confined{store}, delayqueue.Options{})
		old := w.fillWithDone()
		time.Sleep(2 * time.Minute)
		w.enqueue(delayqueue.Request{Payload: make([]byte, 8000)})
		equal(w, "the oldest task's copies", w.kept(old[:1]), 0)
	})
}

func TestScheduledTasksMakeRoomForThemselves(t *testing.T) {
	onSmallStore(t, func(w *world, store *smallStore) {
		w.check(w.q.PutSchedule(w.ctx, delayqueue.Schedule{Name: "s", Expr: "@every 10s", Task: delayqueue.Request{Payload: make([]byte, 20_000)}}))
		w.keepConsuming(w.q, delayqueue.ConsumeOptions{}, succeed)
		time.Sleep(30 * time.Minute) // more than three times the quota
		space, err := store.Space(w.ctx)
		w.check(err)
		if space.Live < space.Quota/2 || space.Live > space.Quota/4*3 {
			w.Errorf("%d bytes are in use, want about two thirds of %d", space.Live, space.Quota)
		}
	})
}

func TestAKindWithNoHandlerWaitsLongWhileSpaceIsShort(t *testing.T) {
	onSmallStore(t, func(w *world, store *smallStore) {
		task := w.enqueue(delayqueue.Request{Kind: "mistyped"})
		store.stuck.Store(store.quota)
		w.keepConsuming(w.q, delayqueue.ConsumeOptions{}, new(delayqueue.Mux).Handle)
		time.Sleep(5 * time.Minute)
		var snoozes int
		for _, event := range w.history(task.Revision) {
			if event.Type == delayqueue.EventSnoozed {
				snoozes++
			}
		}
		if attempts := len(w.get(task.ID).History); snoozes > 10 || attempts != 1 {
			w.Errorf("the task was rewritten %d times in five minutes, and remembers %d attempts", snoozes, attempts)
		}
	})
}

func TestExpiryIsTheSameWhileSpaceIsShort(t *testing.T) {
	onSmallStore(t, func(w *world, store *smallStore) {
		notAfter := time.Now().Add(40 * time.Second)
		w.enqueue(delayqueue.Request{ID: "fails", Delay: 10 * time.Second, NotAfter: notAfter})
		w.enqueue(delayqueue.Request{ID: "deploying", Delay: 10 * time.Second, NotAfter: notAfter})
		store.stuck.Store(store.quota)
		w.keepConsuming(w.q, delayqueue.ConsumeOptions{}, func(ctx context.Context, task *delayqueue.Task) error {
			switch left := time.Until(notAfter); {
			case task.ID == "fails" && left > 20*time.Second:
				return delayqueue.RetryAfter(10*time.Second, errors.New("not yet"))
			case task.ID == "fails":
				return delayqueue.RetryAfter(time.Hour, errors.New("the cause"))
			case left > 10*time.Second:
				return new(delayqueue.Mux).Handle(ctx, task)
			}
			return nil
		})
		time.Sleep(2 * time.Minute)
		equal(w, "the state of the task whose handler came in time", w.get("deploying").State, delayqueue.StateDone)
		if history := w.get("fails").History; len(history) != 2 || history[0].Error != "the cause" || history[1].Outcome != delayqueue.OutcomeExpired {
			w.Errorf("the expired task remembers %+v, want its last failure and the expiry", history)
		}
	})
}

func TestAdmittedTasksCanAllKeepFailing(t *testing.T) {
	for name, text := range map[string]string{
		"short errors": strings.Repeat("x", 200), "long errors": strings.Repeat("x", 5000), "errors that JSON escapes": strings.Repeat("<", 200),
	} {
		t.Run(name, func(t *testing.T) {
			onSmallStore(t, func(w *world, store *smallStore) {
				store.quota = 256 << 10
				var admitted int
				for ; ; admitted++ {
					if _, err := w.q.Enqueue(w.ctx, delayqueue.Request{MaxAttempts: 12}); err != nil {
						w.wantError(err, delayqueue.ErrFull)
						break
					}
				}
				from := w.revision()
				w.keepConsuming(w.q, delayqueue.ConsumeOptions{Concurrency: 1}, func(context.Context, *delayqueue.Task) error {
					time.Sleep(time.Millisecond) // so that a measurement ends in between
					return errors.New(text)
				})
				for w.stats().Dead < int64(admitted) {
					time.Sleep(10 * time.Second)
					if space, _ := store.Space(w.ctx); space.Live > store.quota/16*15 {
						w.Fatalf("%d tasks take %d bytes of %d", admitted, space.Live, store.quota)
					}
				}
				last := w.await(from, admitted, delayqueue.EventDead)[admitted-1].Task
				equal(w, "the attempts of a dead task", last.Attempt, 12)
				equal(w, "the start of its last error", last.History[len(last.History)-1].Error[:30], text[:30])
			})
		})
	}
}

// countsOfTasks counts the calls that count a queue's records.
type countsOfTasks struct {
	backend.Store
	calls *atomic.Int64
}

func (s countsOfTasks) Count(ctx context.Context, ranges ...backend.Range) ([]int64, error) {
	if slices.Contains(ranges, backend.Prefix(root+"task/")) {
		s.calls.Add(1)
	}
	return s.Store.Count(ctx, ranges...)
}

func TestALeaderCountsTheTasksOnlyWhenTheyMayBeOverTheCap(t *testing.T) {
	onFakeTime(t, func(w *world) {
		var calls atomic.Int64
		w.keepConsuming(w.open(countsOfTasks{w.store, &calls}, delayqueue.Options{MaxRetained: 100}), delayqueue.ConsumeOptions{}, succeed)
		runFor := func(seconds int) {
			for range seconds {
				time.Sleep(time.Second)
				w.enqueue(delayqueue.Request{})
			}
		}
		runFor(95)
		equal(w, "the counts while too few tasks have run", calls.Load(), 1)
		runFor(55)
		time.Sleep(15 * time.Second)
		equal(w, "the finished tasks", w.stats().Done, 100)
	})
}
