package delayqueue_test

import (
	"errors"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue"
)

func TestAnAtomicChangeHasOneRevision(t *testing.T) {
	onFakeTime(t, func(w *world) {
		w.write(puts("/shop/read", "/shop/gone", "/shop/cart/1", "/shop/cart/2")...)
		w.enqueueIDs("remind")
		before := w.revision()
		tasks := w.atomically(delayqueue.Atomic{
			Guards:  []backend.Guard{backend.Unchanged("/shop/read", w.entry("/shop/read").Modified)},
			Writes:  append(puts(shopKey), backend.Delete("/shop/gone"), backend.DeleteRange(backend.Prefix("/shop/cart/"))),
			Enqueue: []delayqueue.Request{{ID: "close", Delay: time.Hour}, {Kind: "unnamed"}},
			Cancel:  []string{"remind"},
		})
		equal(w, "the store's revision", w.revision(), before+1)
		equal(w, "the key's revision", w.entry(shopKey).Modified, before+1)
		equal(w, "whether a deleted key exists", w.entry("/shop/gone").Exists() || w.entry("/shop/cart/2").Exists(), false)
		equal(w, "the cancelled task's state", w.get("remind").State, delayqueue.StateCancelled)
		equal(w, "the number of tasks", len(tasks), 2)
		equal(w, "the first one's delay", time.Until(tasks[0].Due), time.Hour)
		equal(w, "the second one's kind", w.get(tasks[1].ID).Kind, "unnamed")
		for _, task := range tasks {
			equal(w, "a task's revision", task.Revision, before+1)
			w.wantStory(task, "enqueued")
		}
	})
}

func TestARefusedAtomicChangeChangesNothing(t *testing.T) {
	onFakeTime(t, func(w *world) {
		w.enqueue(delayqueue.Request{ID: "done"})
		w.drain(1)
		w.receiveOnly(w.enqueue(delayqueue.Request{ID: "running"}).ID)
		w.enqueue(delayqueue.Request{ID: "waiting", Delay: farOff})
		w.write(puts("/shop/present")...)
		guard := func(g backend.Guard) []backend.Guard { return []backend.Guard{g} }
		absent, duplicate := guard(backend.Absent("/shop/present")), []delayqueue.Request{{ID: "waiting"}}
		for _, row := range []struct {
			change delayqueue.Atomic
			want   error
			text   string
		}{
			{delayqueue.Atomic{Guards: absent}, delayqueue.ErrRefused, `"/shop/present" exists`},
			{delayqueue.Atomic{Guards: guard(backend.Present("/shop/absent"))}, delayqueue.ErrRefused, `"/shop/absent" is absent`},
			{delayqueue.Atomic{Guards: guard(backend.Unchanged("/shop/present", 1))}, delayqueue.ErrRefused, ", not 1"},
			{delayqueue.Atomic{Guards: absent, Cancel: []string{"waiting"}}, delayqueue.ErrRefused, "exists"},
			{delayqueue.Atomic{Guards: absent, Enqueue: duplicate}, delayqueue.ErrRefused, "exists"},
			{delayqueue.Atomic{Enqueue: duplicate}, delayqueue.ErrDuplicate, `task "waiting"`},
			{delayqueue.Atomic{Enqueue: []delayqueue.Request{{ID: "done", IfExists: delayqueue.RefuseAny}}}, delayqueue.ErrDuplicate, `task "done"`},
			{delayqueue.Atomic{Cancel: []string{"waiting", "running"}}, delayqueue.ErrRunning, `task "running"`},
		} {
			row.change.Writes = puts(shopKey)
			withNewTask := row.change
			withNewTask.Enqueue = slices.Concat(withTask(shopKey).Enqueue, row.change.Enqueue)
			for _, change := range []delayqueue.Atomic{row.change, withNewTask} {
				before := w.revision()
				_, err := w.q.Atomically(w.ctx, change)
				w.wantError(err, row.want)
				w.wantText(err.Error(), row.text)
				equal(w, "whether the outcome is unknown", errors.Is(err, delayqueue.ErrOutcomeUnknown), false)
				equal(w, "the revision after "+err.Error(), w.revision(), before)
			}
		}
	})
}

func TestAnAtomicCancelLeavesAnAbsentOrFinishedTaskAlone(t *testing.T) {
	onFakeTime(t, func(w *world) {
		w.enqueue(delayqueue.Request{ID: "done"})
		w.drain(1)
		w.enqueue(delayqueue.Request{ID: "dead", MaxAttempts: 1})
		w.check(w.q.Nack(w.ctx, w.receiveOnly("dead"), errors.New("no")))
		w.check(w.q.Cancel(w.ctx, w.enqueueIDs("cancelled").ID))
		for _, id := range []string{"absent", "done", "dead", "cancelled"} {
			before := w.entry(root + "task/" + id).Modified
			w.atomically(delayqueue.Atomic{Writes: puts("/shop/" + id), Cancel: []string{id}})
			equal(w, "the revision of "+id, w.entry(root+"task/"+id).Modified, before)
			equal(w, "whether the key was put", w.entry("/shop/"+id).Exists(), true)
		}
	})
}

func TestAnAtomicCancelSeesATaskThatCameAfterItsReading(t *testing.T) {
	onFakeTime(t, func(w *world) {
		other := w.q
		w.script(func(apply func() ([]backend.Outcome, error)) ([]backend.Outcome, error) {
			if _, err := other.Enqueue(w.ctx, delayqueue.Request{ID: "remind"}); err != nil {
				return nil, err
			}
			return apply()
		})
		w.atomically(delayqueue.Atomic{Writes: puts(shopKey), Cancel: []string{"remind"}})
		equal(w, "the task's state", w.get("remind").State, delayqueue.StateCancelled)
		equal(w, "its revision", w.get("remind").Revision, w.entry(shopKey).Created)
	})
}

// spoil changes all the memory that keptChange shares with its caller.
func spoil(a delayqueue.Atomic) {
	a.Writes[0].Value[0], a.Enqueue[0].Payload[0], a.Enqueue[0].Headers["h"] = 'x', 'x', "x"
	a.Guards[0], a.Writes[0].Key, a.Enqueue[0].ID, a.Cancel[0] = backend.Present("x"), "x", "x", ""
}

func keptChange() delayqueue.Atomic {
	a := withTask(shopKey)
	a.Guards, a.Cancel = []backend.Guard{backend.Absent(shopKey)}, []string{"absent"}
	a.Enqueue[0].Payload, a.Enqueue[0].Headers = []byte("v"), map[string]string{"h": "v"}
	return a
}

func (w *world) wantUnspoiled(task *delayqueue.Task) {
	w.Helper()
	equal(w, "the value, payload and header", string(w.entry(shopKey).Value)+string(task.Payload)+task.Headers["h"], "vvv")
}

func TestAtomicallyKeepsNoneOfTheCallersMemory(t *testing.T) {
	onFakeTime(t, func(w *world) {
		change := keptChange()
		tasks := w.atomically(change)
		spoil(change)
		w.wantUnspoiled(tasks[0])
		w.wantUnspoiled(w.get(shopKey))
	})
}

func TestTwoProcessesCountByCompareAndSwap(t *testing.T) {
	onFakeTime(t, func(w *world) {
		const callers = 40
		queues := [2]*delayqueue.Queue{}
		for i := range queues {
			queues[i] = w.open(&slowStore{Store: w.store, delay: time.Millisecond}, delayqueue.Options{})
		}
		errs := make(chan error)
		for i := range callers {
			go func() {
				err := delayqueue.ErrRefused
				for errors.Is(err, delayqueue.ErrRefused) {
					var change delayqueue.Atomic
					if change, err = w.increment(); err == nil {
						change.Enqueue = make([]delayqueue.Request, i/2%2) // half of them have a task
						_, err = queues[i%2].Atomically(w.ctx, change)
					}
				}
				errs <- err
			}()
		}
		for range callers {
			w.check(<-errs)
		}
		equal(w, "the counter", string(w.entry(shopKey).Value), strconv.Itoa(callers))
		equal(w, "the number of tasks", len(w.keysIn("task/")), callers/2)
	})
}

// increment returns the change that adds one to the counter in shopKey.
func (w *world) increment() (delayqueue.Atomic, error) {
	entries, _, err := w.store.Get(w.ctx, backend.Ref{Key: shopKey})
	if err != nil {
		return delayqueue.Atomic{}, err
	}
	count, _ := strconv.Atoi(string(entries[0].Value)) // zero if it is absent
	return delayqueue.Atomic{
		Guards: []backend.Guard{backend.Unchanged(shopKey, entries[0].Modified)},
		Writes: []backend.Write{backend.Put(shopKey, []byte(strconv.Itoa(count+1)), 0)},
	}, nil
}

func TestOriginLastsUntilTheIDIsUsedAgain(t *testing.T) {
	onFakeTime(t, func(w *world) {
		handle, deliveries := manual()
		w.consume(delayqueue.ConsumeOptions{}, handle)
		run := func(result error) (origin string) {
			d := receive(w, deliveries)
			equal(w, "the origin that Get gives", w.get("a").Origin, d.Origin)
			d.result <- result
			return d.Origin
		}
		task := w.enqueue(delayqueue.Request{ID: "a", MaxAttempts: 2})
		equal(w, "the origin of a task that waits", task.Origin, "")
		first := run(errors.New("no"))
		equal(w, "the second attempt's origin", run(errors.New("no")), first)
		w.awaitOne(task, delayqueue.EventDead)
		_, err := w.q.Retry(w.ctx, "a")
		w.check(err)
		equal(w, "the origin after Retry", run(delayqueue.Snooze(farOff)), first)

		w.enqueue(delayqueue.Request{ID: "a", IfExists: delayqueue.Replace})
		origins := []string{"", first, run(nil)}
		w.awaitOne(task, delayqueue.EventDone)
		w.atomically(delayqueue.Atomic{Enqueue: []delayqueue.Request{{ID: "a"}}})
		origins = append(origins, run(nil))
		equal(w, "the number of different origins", len(slices.Compact(slices.Sorted(slices.Values(origins)))), len(origins))
	})
}
