package delayqueue_test

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue"
)

func (w *world) setDefaults(attempts int, timeout, retention time.Duration) {
	w.Helper()
	w.check(w.q.SetDefaults(w.ctx, delayqueue.DefaultsChange{MaxAttempts: &attempts, Timeout: &timeout, Retention: &retention}))
}

func (w *world) settings() delayqueue.Settings {
	w.Helper()
	settings, err := w.q.Settings(w.ctx)
	w.check(err)
	return settings
}

func (w *world) wantLimits(task *delayqueue.Task, want string) {
	w.Helper()
	equal(w, "the attempts and timeout of "+task.ID, fmt.Sprint(task.MaxAttempts, " ", task.Timeout), want)
}

func (w *world) enqueueOn(q *delayqueue.Queue) *delayqueue.Task {
	w.Helper()
	task, err := q.Enqueue(w.ctx, delayqueue.Request{})
	w.check(err)
	return task
}

// defaultsReads counts the reads of the defaults, and can leave them without an answer.
type defaultsReads struct {
	backend.Store
	count atomic.Int64
	hang  atomic.Bool
}

func (s *defaultsReads) Get(ctx context.Context, refs ...backend.Ref) ([]backend.Entry, int64, error) {
	if len(refs) == 1 && refs[0].Key == root+"defaults" {
		if s.count.Add(1); s.hang.Load() {
			<-ctx.Done()
			return nil, 0, backend.ErrUnavailable
		}
	}
	return s.Store.Get(ctx, refs...)
}

func TestStoredDefaultsHoldForEveryWayIn(t *testing.T) {
	onFakeTime(t, func(w *world) {
		w.schedule(delayqueue.Schedule{Expr: "@every 1m"})
		w.consume(delayqueue.ConsumeOptions{}, func(ctx context.Context, task *delayqueue.Task) error {
			if task.ID != "first" {
				return nil
			}
			return delayqueue.OnSuccess(ctx, delayqueue.Atomic{Enqueue: []delayqueue.Request{{ID: "follow-up"}}})
		})
		w.setDefaults(7, time.Minute, 0)

		w.enqueue(delayqueue.Request{ID: "first", Delay: 10 * time.Second})
		w.enqueueAll([]delayqueue.Request{{ID: "batch"}})
		w.atomically(delayqueue.Atomic{Enqueue: []delayqueue.Request{{ID: "atomic"}}})
		w.enqueue(delayqueue.Request{ID: "replaced", Delay: time.Hour, MaxAttempts: 2})
		w.enqueue(delayqueue.Request{ID: "replaced", IfExists: delayqueue.Replace, MaxDelay: time.Minute})
		time.Sleep(90 * time.Second)
		for _, id := range []string{"first", "follow-up", "batch", "atomic", "replaced"} {
			w.wantLimits(w.get(id), "7 1m0s")
		}
		info := w.scheduleInfo()
		w.wantLimits(info.LastTask, "7 1m0s")
		equal(w, "the schedule's attempts", info.Task.MaxAttempts, 7)

		w.wantLimits(w.enqueue(delayqueue.Request{MaxAttempts: 25}), "25 1m0s")
		w.wantLimits(w.enqueue(delayqueue.Request{Timeout: 30 * time.Minute}), "7 30m0s")
		w.schedule(delayqueue.Schedule{Expr: "@every 1m", Task: delayqueue.Request{MaxAttempts: 3}}) // which is also the built-in value
		time.Sleep(time.Minute)
		w.wantLimits(w.scheduleInfo().LastTask, "3 1m0s")
	})
}

func TestAnOptionWinsOverTheStoredRetention(t *testing.T) {
	onFakeTime(t, func(w *world) {
		w.setDefaults(0, 0, time.Hour)
		w.consume(delayqueue.ConsumeOptions{}, succeed)
		w.enqueue(delayqueue.Request{ID: "done"})
		for id, retention := range map[string]time.Duration{"cancelled": 0, "option": 24 * time.Hour} {
			w.enqueue(delayqueue.Request{ID: id, Delay: time.Hour})
			w.check(w.open(w.store, delayqueue.Options{Retention: retention}).Cancel(w.ctx, id))
		}
		time.Sleep(59 * time.Minute)
		equal(w, "the tasks kept", fmt.Sprint(w.list(delayqueue.Filter{})), "[cancelled done option]")
		time.Sleep(2 * time.Minute)
		equal(w, "the tasks kept", fmt.Sprint(w.list(delayqueue.Filter{})), "[option]")
	})
}

func TestDefaultsAreReadOnlyOnUseAndSeldom(t *testing.T) {
	onFakeTime(t, func(w *world) {
		store := &defaultsReads{Store: w.store}
		other := w.open(store, delayqueue.Options{})
		w.setDefaults(2, 0, 0)
		for _, result := range other.EnqueueBatch(w.ctx, make([]delayqueue.Request, 100)) {
			w.check(result.Err)
			w.wantLimits(result.Task, "2 30m0s")
		}
		w.setDefaults(3, 0, 0)
		w.wantLimits(w.enqueueOn(w.q), "3 30m0s")
		time.Sleep(5 * time.Second)
		w.wantLimits(w.enqueueOn(other), "3 30m0s")
		time.Sleep(time.Hour)
		equal(w, "the reads", store.count.Load(), 2)
	})
}

func TestTheLastDefaultsHoldWhileTheyCannotBeRead(t *testing.T) {
	onFakeTime(t, func(w *world) {
		link := newLink(w.store)
		store := &defaultsReads{Store: link}
		other := w.open(store, delayqueue.Options{})
		w.setDefaults(2, 0, 0)
		w.enqueueOn(other)
		store.hang.Store(true)

		time.Sleep(time.Minute)
		start := time.Now()
		w.wantLimits(w.enqueueOn(other), "2 30m0s")
		w.wantLimits(w.enqueueOn(other), "2 30m0s")
		equal(w, "the time of two enqueues", time.Since(start), time.Second)

		time.Sleep(time.Minute)
		link.cut()
		start = time.Now()
		_, err := other.Enqueue(w.ctx, delayqueue.Request{})
		w.wantError(err, delayqueue.ErrUnavailable)
		equal(w, "the time to give up", time.Since(start), 15*time.Second)
	})
}

func TestConcurrentChangesOfDefaultsKeepEachOther(t *testing.T) {
	onFakeTime(t, func(w *world) {
		var sets sync.WaitGroup
		commits := make(chan struct{})
		for _, change := range []delayqueue.DefaultsChange{{MaxAttempts: new(2)}, {Timeout: new(time.Second)}, {Retention: new(time.Hour)}} {
			q := w.open(beforeCommit{w.store, func([]backend.Change) error { <-commits; return nil }}, delayqueue.Options{})
			sets.Go(func() {
				if err := q.SetDefaults(w.ctx, change); err != nil {
					w.Error(err)
				}
			})
		}
		synctest.Wait() // until all have read
		close(commits)
		sets.Wait()
		equal(w, "what is stored", w.settings().Stored, delayqueue.StoredSettings{MaxAttempts: true, Timeout: true, Retention: true})
	})
}

func TestBuiltInDefaultsLeaveNoKey(t *testing.T) {
	onFakeTime(t, func(w *world) {
		w.setDefaults(2, time.Second, time.Hour)
		before := w.revision()
		w.setDefaults(2, time.Second, time.Hour)
		equal(w, "the revision after the same change", w.revision(), before)
		w.setDefaults(0, 0, 0)
		equal(w, "the keys", w.keysUnder(root), 0)
		w.wantLimits(w.enqueueOn(w.q), "25 30m0s")

		for stored, want := range map[string]string{`{"max":2,"later":1}`: `{"later":1}`, `{"max":-1}`: "", "damaged": ""} {
			w.put("defaults", stored)
			w.setDefaults(0, 0, 0)
			equal(w, "what is left of "+stored, string(w.entry(root+"defaults").Value), want)
		}
	})
}

func TestBadDefaultsAreRefused(t *testing.T) {
	onFakeTime(t, func(w *world) {
		for mention, change := range map[string]delayqueue.DefaultsChange{
			"give the attempts": {},
			"attempts is -1":    {MaxAttempts: new(-1)},
			"timeout is -1s":    {Timeout: new(-time.Second)},
			"least is 1m":       {MaxAttempts: new(2), Retention: new(time.Second)},
			"100 years":         {Retention: new(101 * 366 * 24 * time.Hour)},
		} {
			err := w.q.SetDefaults(w.ctx, change)
			w.wantError(err, delayqueue.ErrInvalid)
			w.wantText(err.Error(), mention)
		}
		equal(w, "the keys", w.keysUnder(root), 0)
	})
}

func TestAnImportBringsTheDefaultsThatTheQueueLacks(t *testing.T) {
	onFakeTime(t, func(w *world) {
		old := w.openNamed(w.store, "old", delayqueue.Options{})
		task := w.enqueueOn(old)
		w.check(old.SetDefaults(w.ctx, delayqueue.DefaultsChange{MaxAttempts: new(2), Timeout: new(time.Second)}))
		w.setDefaults(9, 0, 0)
		_, err := w.q.Import(w.ctx, strings.NewReader(w.export(old, delayqueue.ExportOptions{})), delayqueue.ImportOptions{})
		w.check(err)
		w.wantLimits(w.get(task.ID), "25 30m0s")
		w.wantLimits(w.enqueueOn(w.q), "9 1s")
	})
}
