package delayqueue_test

import (
	"context"
	"errors"
	"strconv"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue"
)

// end has a handler return, and gives its task as the result left it.
func (w *world) end(d delivery, result error) *delayqueue.Task {
	w.Helper()
	d.result <- result
	for event, err := range w.q.Watch(w.ctx, delayqueue.WatchOptions{From: d.Token + 1}) {
		if w.check(err); event.Task.ID == d.ID {
			return event.Task
		}
	}
	w.Fatal("no result was stored")
	return nil
}

func (w *world) wantRefusedAttempt(task *delayqueue.Task, reason string) {
	w.Helper()
	equal(w, "the attempt's outcome", lastAttempt(task).Outcome, delayqueue.OutcomeFailed)
	w.wantText(lastAttempt(task).Error, "OnSuccess was not applied", reason)
}

// start enqueues a task, and runs it on the world's queue with a manual handler.
func (w *world) start(r delayqueue.Request) (first delivery, later <-chan delivery) {
	w.Helper()
	handle, deliveries := manual()
	w.keepConsuming(w.q, delayqueue.ConsumeOptions{}, handle)
	w.enqueue(r)
	return receive(w, deliveries), deliveries
}

func TestOnSuccessIsStoredWithTheSuccess(t *testing.T) {
	onFakeTime(t, func(w *world) {
		w.enqueue(delayqueue.Request{ID: "remind", Delay: farOff})
		d, _ := w.start(delayqueue.Request{})
		for _, part := range []delayqueue.Atomic{
			{Guards: []backend.Guard{backend.Absent(shopKey)}}, withTask(shopKey), {Cancel: []string{"remind"}}, writing(puts("/shop/other")...),
		} {
			w.check(delayqueue.OnSuccess(d.ctx, part))
		}
		time.Sleep(time.Second)
		w.wantAppliedAt(shopKey, 0)

		done := w.end(d, nil)
		equal(w, "the task's state", done.State, delayqueue.StateDone)
		w.wantAppliedAt(shopKey, done.Revision)
		equal(w, "the revision of the cancel", w.get("remind").Revision, done.Revision)
		equal(w, "that of the other key", w.entry("/shop/other").Modified, done.Revision)
		equal(w, "the follow-up's delay", time.Until(w.get(shopKey).Due), farOff)
	})
}

func TestOnSuccessKeepsNoneOfTheCallersMemory(t *testing.T) {
	onFakeTime(t, func(w *world) {
		d, _ := w.start(delayqueue.Request{})
		change := keptChange()
		w.check(delayqueue.OnSuccess(d.ctx, change))
		spoil(change)
		w.end(d, nil)
		w.wantUnspoiled(w.get(shopKey))
	})
}

func TestOnSuccessIsDroppedUnlessTheHandlerSucceeds(t *testing.T) {
	for name, first := range map[string]func() error{
		"error":  func() error { return errors.New("no") },
		"snooze": func() error { return delayqueue.Snooze(time.Second) },
		"panic":  func() error { panic("no") },
	} {
		t.Run(name, func(t *testing.T) {
			onFakeTime(t, func(w *world) {
				w.consume(delayqueue.ConsumeOptions{}, func(ctx context.Context, task *delayqueue.Task) error {
					if len(task.History) > 0 {
						return nil
					}
					if err := delayqueue.OnSuccess(ctx, withTask(shopKey)); err != nil {
						w.Error(err)
					}
					return first()
				})
				equal(w, "the number of attempts", len(w.awaitOne(w.enqueue(delayqueue.Request{}), delayqueue.EventDone).History), 2)
				w.wantAppliedAt(shopKey, 0)
			})
		})
	}
}

func TestOnSuccessIsDroppedWithItsClaim(t *testing.T) {
	// Each ends the claim just as the result is on its way to the store.
	for name, row := range map[string]struct {
		endClaim func(*world, *delayqueue.Queue) error
		want     delayqueue.State
	}{
		"replace": {func(w *world, q *delayqueue.Queue) error {
			_, err := q.Enqueue(w.ctx, delayqueue.Request{ID: "a", Delay: farOff, IfExists: delayqueue.Replace})
			return err
		}, delayqueue.StateScheduled},
		"abort": {func(w *world, q *delayqueue.Queue) error { return q.Abort(w.ctx, "a") }, delayqueue.StateCancelled},
		"another consumer": {func(w *world, q *delayqueue.Queue) error {
			w.revokeLeases("consumer/")
			return q.Consume(w.ctx, delayqueue.HandlerFunc(succeed), delayqueue.ConsumeOptions{Count: 1})
		}, delayqueue.StateDone},
	} {
		t.Run(name, func(t *testing.T) {
			onFakeTime(t, func(w *world) {
				other, sent, arrive := w.q, make(chan bool), make(chan bool)
				w.rule(delayqueue.GroupRule{Pattern: "g", Concurrency: 1})
				w.script(func(apply func() ([]backend.Outcome, error)) ([]backend.Outcome, error) {
					sent <- true
					<-arrive
					return apply()
				})
				handle, deliveries := manual()
				ctx, stop := context.WithCancel(w.ctx)
				stopped := make(chan error)
				go func() { stopped <- w.q.Consume(ctx, handle, delayqueue.ConsumeOptions{}) }()
				w.enqueue(delayqueue.Request{ID: "a", Group: "g"})
				d := receive(w, deliveries)
				w.check(delayqueue.OnSuccess(d.ctx, withTask(shopKey)))
				d.result <- nil
				receive(w, sent)
				stop()
				w.check(row.endClaim(w, other))
				close(arrive)
				w.check(receive(w, stopped))
				synctest.Wait()
				w.wantAppliedAt(shopKey, 0)
				equal(w, "the task's state", w.get("a").State, row.want)
				equal(w, "the number of permits", len(w.keysIn("permit/")), 0)
			})
		})
	}
}

func TestARefusedChangeFailsItsAttempt(t *testing.T) {
	for reason, refused := range map[string]delayqueue.Atomic{
		`the key "/shop/absent" is absent`:           {Guards: []backend.Guard{backend.Present("/shop/absent")}},
		`task "running": a task with this ID exists`: enqueuing(delayqueue.Request{ID: "running"}),
		`task "running": task is running`:            {Cancel: []string{"running"}},
	} {
		onFakeTime(t, func(w *world) {
			_, deliveries := w.start(delayqueue.Request{ID: "running"})
			w.enqueue(delayqueue.Request{MaxAttempts: 3})
			var task *delayqueue.Task
			for _, backoff := range []time.Duration{time.Second, 2 * time.Second, 0} {
				d := receive(w, deliveries)
				w.check(errors.Join(delayqueue.OnSuccess(d.ctx, withTask(shopKey)), delayqueue.OnSuccess(d.ctx, refused)))
				task = w.end(d, nil)
				w.wantRefusedAttempt(task, reason)
				if wait := time.Until(task.Due); wait < backoff/2 || wait > backoff {
					w.Errorf("after attempt %d it waits %v, want the upper half of %v", task.Attempt, wait, backoff)
				}
			}
			equal(w, "the task's state", task.State, delayqueue.StateDead)
			w.wantAppliedAt(shopKey, 0)
		})
	}
}

func TestOnSuccessRefusesAnInvalidChangeAtOnce(t *testing.T) {
	onFakeTime(t, func(w *world) {
		refused := func(ctx context.Context, change delayqueue.Atomic, text string) {
			w.Helper()
			err := delayqueue.OnSuccess(ctx, change)
			w.wantError(err, delayqueue.ErrInvalid)
			w.wantText(err.Error(), text)
		}
		refused(w.ctx, delayqueue.Atomic{}, "not a handler's")
		large := delayqueue.Request{ID: "a", Payload: make([]byte, delayqueue.MaxPayload)}
		d, _ := w.start(large)
		w.check(delayqueue.OnSuccess(d.ctx, withTask(shopKey)))
		refused(d.ctx, enqueuing(make([]delayqueue.Request, 2)...), "19 operations, and the limit is 18")
		refused(d.ctx, writing(backend.Put("/shop/large", make([]byte, 900<<10), 0)), "the limit is 1400 KiB")
		refused(d.ctx, delayqueue.Atomic{Cancel: []string{shopKey}}, "twice")
		refused(d.ctx, writing(backend.Delete(shopKey)), "a key twice")
		refused(d.ctx, delayqueue.Atomic{Cancel: []string{"a"}}, "the running task")
		refused(d.ctx, enqueuing(delayqueue.Request{ID: "a", IfExists: delayqueue.Replace}), "the running task")
		refused(d.ctx, writing(puts(root+"paused")...), "inside delayq's prefix")

		w.wantAppliedAt(shopKey, w.end(d, nil).Revision) // and nothing of the refused calls
		equal(w, "the number of tasks", len(w.keysIn("task/")), 2)
		refused(d.ctx, delayqueue.Atomic{}, "the handler has returned")
	})
}

func TestOnSuccessIsAppliedOnceThoughAnswersAreLost(t *testing.T) {
	for name, row := range lostAnswers {
		t.Run(name, func(t *testing.T) {
			onFakeTime(t, func(w *world) {
				store, change := w.script(row.script...), withTask(shopKey)
				change.Guards = []backend.Guard{backend.Absent(shopKey)}
				w.enqueue(delayqueue.Request{ID: "a"})
				w.consumeUntil(1, func(ctx context.Context, _ *delayqueue.Task) error { return delayqueue.OnSuccess(ctx, change) })
				w.wantAppliedAt(shopKey, w.get("a").Revision)
				equal(w, "the number of attempts", w.get("a").Attempt, 1)
				equal(w, "the number of sends", store.sent(), row.sends)
			})
		})
	}
}

// consumeUntil returns once a consumer has counted some tasks as done.
func (w *world) consumeUntil(count int, handle delayqueue.HandlerFunc) {
	w.Helper()
	w.check(w.q.Consume(w.ctx, handle, delayqueue.ConsumeOptions{Count: count}))
	w.check(w.ctx.Err())
}

func TestALateSuccessIsRefusedOnceItsAttemptHasFailed(t *testing.T) {
	onFakeTime(t, func(w *world) {
		first, arrive := w.held(puts("/shop/guarded")...)
		w.script(first)
		d, _ := w.start(delayqueue.Request{})
		change := withTask(shopKey)
		change.Guards = []backend.Guard{backend.Absent("/shop/guarded")}
		w.check(delayqueue.OnSuccess(d.ctx, change))
		w.wantRefusedAttempt(w.end(d, nil), "exists")
		w.write(backend.Delete("/shop/guarded"))
		equal(w, "whether the late send was applied", arrive(), false)
	})
}

func TestOnSuccessIsAppliedThoughThePermitHasGoneToAnother(t *testing.T) {
	onFakeTime(t, func(w *world) {
		w.rule(delayqueue.GroupRule{Pattern: "g", Concurrency: 1})
		d, _ := w.start(delayqueue.Request{Group: "g"})
		permit := w.keysIn("permit/")[0]
		w.write(backend.Put(permit.Key, permit.Value, permit.Lease))
		w.check(delayqueue.OnSuccess(d.ctx, withTask(shopKey)))
		w.wantAppliedAt(shopKey, w.end(d, nil).Revision)
		equal(w, "whether the other's permit is kept", w.entry(permit.Key).Exists(), true)
	})
}

func TestOnSuccessReplacesAnEndedLeaseOfTheQueuesOwn(t *testing.T) {
	onFakeTime(t, func(w *world) {
		store := w.script()
		d, _ := w.start(delayqueue.Request{})
		w.enqueue(delayqueue.Request{Delay: farOff}) // whose timer's lease the follow-up would share
		w.revokeLeases("timer/")
		w.check(delayqueue.OnSuccess(d.ctx, withTask(shopKey)))
		w.wantAppliedAt(shopKey, w.end(d, nil).Revision)
		equal(w, "the number of sends", store.sent(), 2)
	})
}

func TestAFullStoreTakesOnlyAFollowUpThatTakesItsTasksPlace(t *testing.T) {
	same := delayqueue.Request{Payload: make([]byte, 8<<10), Delay: farOff}
	for name, row := range map[string]struct {
		change delayqueue.Atomic
		fits   bool
	}{
		"as large":      {delayqueue.Atomic{Enqueue: []delayqueue.Request{same}, Writes: puts(shopKey)}, true},
		"only a delete": {writing(backend.Delete(shopKey)), true},
		"larger":        {enqueuing(delayqueue.Request{Payload: make([]byte, 10<<10)}), false},
		"two":           {enqueuing(delayqueue.Request{}, delayqueue.Request{}), false},
		"a large value": {padded(delayqueue.Atomic{}, 10<<10), false},
	} {
		t.Run(name, func(t *testing.T) {
			onFakeTime(t, func(w *world) {
				store := &gauge{Store: w.store}
				store.quota.Store(1 << 30)
				w.q = w.open(store, delayqueue.Options{})
				d, _ := w.start(delayqueue.Request{Payload: same.Payload})
				store.live.Store(1 << 30)
				var err error
				for ; err == nil; time.Sleep(time.Second) { // until the store is measured again
					_, err = w.q.Atomically(w.ctx, writing(puts(shopKey)...))
				}
				w.wantError(err, delayqueue.ErrFull)
				w.check(delayqueue.OnSuccess(d.ctx, row.change))
				if task := w.end(d, nil); row.fits {
					equal(w, "the task's state", task.State, delayqueue.StateDone)
				} else {
					w.wantRefusedAttempt(task, "store is full")
				}
			})
		})
	}
}

func TestCountAndACounterKeptByOnSuccessAgree(t *testing.T) {
	onFakeTime(t, func(w *world) {
		const tasks, count = 12, 10
		w.enqueueAll(numbered(tasks, delayqueue.Request{MaxAttempts: 100}))
		var attempts atomic.Int64
		w.consumeUntil(count, func(ctx context.Context, _ *delayqueue.Task) error {
			attempts.Add(1)
			change, err := w.increment()
			time.Sleep(time.Millisecond) // so that the first attempts all read the same count
			return errors.Join(err, delayqueue.OnSuccess(ctx, change))
		})
		equal(w, "the counter", string(w.entry(shopKey).Value), strconv.Itoa(count))
		equal(w, "the number of tasks left", len(w.keysIn("due/")), tasks-count)
		equal(w, "whether some attempts were refused", attempts.Load() > count, true)
	})
}
