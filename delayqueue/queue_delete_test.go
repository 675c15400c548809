package delayqueue_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue"
)

// beforeCommit calls a function before each commit, which fails with its error.
type beforeCommit struct {
	backend.Store
	call func([]backend.Change) error
}

func (s beforeCommit) Commit(ctx context.Context, changes ...backend.Change) ([]backend.Outcome, error) {
	if err := s.call(changes); err != nil {
		return nil, err
	}
	return s.Store.Commit(ctx, changes...)
}

func (w *world) keysUnder(prefix string) int64 {
	w.Helper()
	counts, err := w.store.Count(w.ctx, backend.Prefix(prefix))
	w.check(err)
	return counts[0]
}

func (w *world) tryDelete() error {
	_, err := w.q.Delete(w.ctx, delayqueue.DeleteOptions{})
	return err
}

// deleteWith deletes the queue from another process, and calls a function before its commit of a number, from 1.
func (w *world) deleteWith(number int64, call func() error) error {
	var commits atomic.Int64
	_, err := w.open(beforeCommit{w.store, func([]backend.Change) error {
		if commits.Add(1) != number {
			return nil
		}
		return call()
	}}, delayqueue.Options{}).Delete(w.ctx, delayqueue.DeleteOptions{})
	return err
}

// The commits of a delete: two close the queue, and this one is the second that deletes tasks.
const firstCommitOfDelete, commitAmidDelete = 1, 4

func TestDeleteLeavesNoKeyAndNoEvent(t *testing.T) {
	onEachBackend(t, func(w *world) {
		w.enqueue(delayqueue.Request{ID: "done"})
		w.drain(1)
		w.enqueue(delayqueue.Request{ID: "dead", MaxAttempts: 1})
		consumer := w.consume(delayqueue.ConsumeOptions{}, func(context.Context, *delayqueue.Task) error { return errors.New("no") })
		w.await(1, 1, delayqueue.EventDead)
		consumer.stop()
		w.enqueueAll(numbered(150, delayqueue.Request{Delay: time.Hour, Group: "g"}))
		w.check(w.q.Cancel(w.ctx, "00000"))
		w.schedule(delayqueue.Schedule{Expr: "@every 24h", Jitter: time.Minute})
		w.check(w.q.SetGroup(w.ctx, delayqueue.GroupRule{Pattern: "g", Ordered: true}))
		w.setDefaults(2, 0, 0)
		for _, key := range []string{"", "cursor/c", "later/x", "\xff", "timer/odd", "consumer/stray"} {
			w.put(key, "{}")
		}
		neighbours := []string{"orders-b", "orders0", "ordersb", "order"}
		for _, name := range neighbours {
			w.check(w.openNamed(w.store, name, delayqueue.Options{}).Pause(w.ctx))
		}

		before := w.revision()
		dry, err := w.q.Delete(w.ctx, delayqueue.DeleteOptions{DryRun: true})
		w.check(err)
		equal(w, "the revision after a dry run", w.revision(), before)
		var progress string
		result, err := w.q.Delete(w.ctx, delayqueue.DeleteOptions{OnProgress: func(done, total int) { progress = fmt.Sprint(done, total) }})
		w.check(err)
		equal(w, "the result", result, delayqueue.DeleteResult{Queue: "orders", Tasks: 152, Unfinished: 149, Schedules: 1, GroupRules: 1, Cursors: 1})
		equal(w, "the dry run's result", dry, result)
		equal(w, "the last progress", progress, "152 152")
		equal(w, "the queue's keys", w.keysUnder(root), 0)
		equal(w, "the other keys", w.keysUnder("/"), int64(len(neighbours)))
		equal(w, "the events", len(w.history(before+1)), 0)
		w.wantError(w.tryDelete(), delayqueue.ErrNoQueue)

		w.wantLimits(w.enqueue(delayqueue.Request{ID: "done", IfExists: delayqueue.RefuseAny}), "25 30m0s")
		w.drain(1)
	})
}

func TestDeleteIsRefusedWhileAConsumerRuns(t *testing.T) {
	onFakeTime(t, func(w *world) {
		w.enqueue(delayqueue.Request{ID: "a", Delay: time.Minute})
		// It joins after the first look, and before the queue is closed.
		err := w.deleteWith(firstCommitOfDelete, func() error {
			w.consume(delayqueue.ConsumeOptions{Host: "billing"}, succeed)
			return nil
		})
		w.wantError(err, delayqueue.ErrQueueInUse)
		equal(w, "deleting", w.settings().Deleting, false)

		before := w.revision()
		err = w.tryDelete()
		w.wantError(err, delayqueue.ErrQueueInUse)
		w.wantText(err.Error(), "consumer billing-")
		equal(w, "the revision", w.revision(), before)
		w.await(1, 1, delayqueue.EventDone)
	})
}

func TestDeleteWaitsOnlyForAReceiverThatIsIdle(t *testing.T) {
	onFakeTime(t, func(w *world) {
		server := w.open(w.store, delayqueue.Options{StayJoined: true})
		poll := func(wait time.Duration) []delayqueue.Delivery {
			deliveries, err := server.Receive(w.ctx, delayqueue.ReceiveOptions{Wait: wait, Visibility: time.Hour})
			if err != nil {
				w.Error(err)
			}
			return deliveries
		}
		go poll(time.Minute)
		synctest.Wait()
		w.wantError(w.tryDelete(), delayqueue.ErrQueueInUse)
		time.Sleep(time.Minute)

		w.enqueue(delayqueue.Request{ID: "held"})
		delivery := poll(time.Second)[0]
		err := w.tryDelete()
		w.wantError(err, delayqueue.ErrQueueInUse)
		w.wantText(err.Error(), `"held"`)

		w.check(server.Ack(w.ctx, delivery.Receipt))
		w.check(w.tryDelete())
		time.Sleep(time.Hour)
		equal(w, "the keys", w.keysUnder(root), 0)
	})
}

func TestAnInterruptedDeleteRunsNoTaskUntilItIsFinished(t *testing.T) {
	onFakeTime(t, func(w *world) {
		w.enqueueAll(numbered(300, delayqueue.Request{Delay: time.Minute}))
		w.wantError(w.deleteWith(commitAmidDelete, func() error { return backend.ErrDenied }), delayqueue.ErrDenied)
		handle, deliveries := manual()
		w.consume(delayqueue.ConsumeOptions{}, handle)
		time.Sleep(2 * time.Minute)
		equal(w, "the tasks that ran", len(deliveries), 0)
		equal(w, "deleting", w.settings().Deleting, true)

		w.check(w.tryDelete())
		w.enqueue(delayqueue.Request{ID: "new"})
		d := receive(w, deliveries)
		d.result <- nil
		equal(w, "the first task to run", d.ID, "new")
		equal(w, "the tasks", fmt.Sprint(w.list(delayqueue.Filter{})), "[new]")
	})
}

func TestTasksThatComeDuringADeleteGoToo(t *testing.T) {
	onFakeTime(t, func(w *world) {
		w.enqueueAll(numbered(300, delayqueue.Request{Delay: time.Hour}))
		from := w.revision()
		w.check(w.deleteWith(commitAmidDelete, func() error {
			w.enqueueAll(numbered(300, delayqueue.Request{ID: "late", Delay: time.Minute}))
			return nil
		}))
		equal(w, "the keys", w.keysUnder(root), 0)
		equal(w, "a task fell due", slices.ContainsFunc(w.history(from), func(e delayqueue.Event) bool { return e.Type == delayqueue.EventDue }), false)
	})
}

func TestASlowDeleteSparesTheNextQueueOfTheName(t *testing.T) {
	onFakeTime(t, func(w *world) {
		requests := numbered(300, delayqueue.Request{Delay: time.Hour})
		w.enqueueAll(requests)
		w.check(w.deleteWith(commitAmidDelete, func() error {
			w.check(w.tryDelete())
			w.enqueueAll(requests)
			return nil
		}))
		equal(w, "the tasks", w.stats().Scheduled, 300)
	})
}

func TestAQueueCanBeDeletedFromAFullStore(t *testing.T) {
	onFakeTime(t, func(w *world) {
		w.enqueueAll(numbered(300, delayqueue.Request{Delay: time.Hour}))
		var closedOnceThereWasRoom bool
		full := beforeCommit{w.store, func(changes []backend.Change) error {
			closedOnceThereWasRoom = closedOnceThereWasRoom || w.entry(root+"deleting").Exists()
			if changes[0].Writes[0].Op == backend.OpPut && w.keysUnder(root) > 500 {
				return backend.ErrFull
			}
			return nil
		}}
		_, err := w.open(full, delayqueue.Options{}).Delete(w.ctx, delayqueue.DeleteOptions{})
		w.check(err)
		equal(w, "the keys", w.keysUnder(root), 0)
		equal(w, "closed once there was room", closedOnceThereWasRoom, true)
	})
}

func TestADeleteInAFullStoreStopsForAConsumerThatJoinsOnceThereIsRoom(t *testing.T) {
	onFakeTime(t, func(w *world) {
		w.enqueueAll(numbered(1000, delayqueue.Request{}))
		full := true
		join := sync.OnceFunc(func() { receive(w, w.startsOf(0)) })
		store := beforeCommit{w.store, func(changes []backend.Change) error {
			switch puts := changes[0].Writes[0].Op == backend.OpPut; {
			case puts && full:
				return backend.ErrFull
			case puts:
				join()
			}
			full = false
			return nil
		}}
		_, err := w.open(store, delayqueue.Options{}).Delete(w.ctx, delayqueue.DeleteOptions{})
		w.wantError(err, delayqueue.ErrQueueInUse)
	})
}
