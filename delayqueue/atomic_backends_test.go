package delayqueue_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/backend/etcd"
	"github.com/delayq/delayq/backend/etcd/etcdtest"
	"github.com/delayq/delayq/delayqueue"
)

// The cases share their servers, which take longer to start than the cases take to run.
func TestAtomicChangesOnEachBackend(t *testing.T) {
	onEachBackend(t, func(w *world) {
		equal(w, "the number of tasks of an empty change", len(w.atomically(delayqueue.Atomic{})), 0)
		_, err := w.q.Atomically(w.ctx, delayqueue.Atomic{Guards: []backend.Guard{backend.Present(shopKey)}})
		w.wantError(err, delayqueue.ErrRefused)

		handle, deliveries := manual()
		w.consume(delayqueue.ConsumeOptions{Backoff: farOff, MaxBackoff: farOff}, handle)
		w.wantLargestChangesToCommit(deliveries)
		w.wantToFailAlone(deliveries, backend.Put(shopKey, nil, w.endedLease()), backend.ErrLeaseLost)
	})
}

func TestAKeyThatTheLoginMayNotUseFailsAlone(t *testing.T) {
	t.Parallel()
	server := etcdtest.Start(t, etcdtest.Options{})
	server.RequireLogin("me", "secret", delayqueue.DefaultPrefix) // which covers /delayq-shop/ too
	w := worldAt(t, server.URL(), etcd.WithLogin("me", "secret"))
	handle, deliveries := manual()
	w.consume(delayqueue.ConsumeOptions{Backoff: farOff, MaxBackoff: farOff}, handle)
	w.wantToFailAlone(deliveries, backend.Put(shopKey, nil, 0), delayqueue.ErrDenied)
}

// wantLargestChangesToCommit makes the changes that the limits promise to fit, to tasks that need the most operations.
func (w *world) wantLargestChangesToCommit(deliveries <-chan delivery) {
	w.rule(delayqueue.GroupRule{Pattern: "ordered-*", Ordered: true, Concurrency: 1})
	start := func(id string) delivery {
		w.enqueueIn("ordered-"+id, 0, id)
		return receive(w, deliveries)
	}
	// replacing has four operations of the caller's, and replaces tasks that wait and hold their groups.
	replacing := func(ids ...string) delayqueue.Atomic {
		a := delayqueue.Atomic{Guards: []backend.Guard{backend.Absent("/shop/" + ids[0])}, Writes: puts("/shop/"+ids[0], "/shop/x", "/shop/y")}
		for _, id := range ids {
			w.end(start(id), errors.New("not yet"))
			a.Enqueue = append(a.Enqueue, delayqueue.Request{ID: id, Group: "ordered-new", Delay: farOff, IfExists: delayqueue.Replace})
		}
		return a
	}
	for _, task := range w.atomically(replacing("a", "b")) {
		equal(w, "the task's revision", w.get(task.ID).Revision, w.entry("/shop/a").Modified)
	}

	change, d := replacing("c"), start("d")
	equal(w, "the number of holds and permits", len(w.keysIn("hold/"))+len(w.keysIn("permit/")), 3)
	w.check(delayqueue.OnSuccess(d.ctx, change))
	done := w.end(d, nil)
	equal(w, "the task's state", done.State, delayqueue.StateDone)
	equal(w, "the follow-up's revision", w.get("c").Revision, done.Revision)
	equal(w, "the key's revision", w.entry("/shop/c").Modified, done.Revision)
	equal(w, "the number of holds and permits", len(w.keysIn("hold/"))+len(w.keysIn("permit/")), 0)
}

// gathering is a store whose commits are slow until a write to shopKey has shared one with another change.
type gathering struct {
	backend.Store
	shared atomic.Bool
}

func (g *gathering) Commit(ctx context.Context, changes ...backend.Change) ([]backend.Outcome, error) {
	if len(changes) > 1 && writesShopKey(changes) {
		g.shared.Store(true)
	}
	if !g.shared.Load() {
		time.Sleep(10 * time.Millisecond) // so that changes pile up
	}
	return g.Store.Commit(ctx, changes...)
}

// wantToFailAlone checks that a write to shopKey fails only its own call or attempt.
func (w *world) wantToFailAlone(deliveries <-chan delivery, bad backend.Write, want error) {
	store := &gathering{Store: w.store}
	q := w.open(store, delayqueue.Options{})
	for round := 0; !store.shared.Load(); round++ {
		const calls, badCall = 16, 8
		key := func(i int) string { return fmt.Sprintf("/delayq-shop/%d/%d", round, i) }
		errs := make([]error, calls)
		var running sync.WaitGroup
		for i := range calls {
			change := withTask(key(i))
			if i == badCall {
				change.Writes = slices.Insert(change.Writes, 0, bad)
			}
			running.Go(func() { _, errs[i] = q.Atomically(w.ctx, change) })
		}
		running.Wait()
		w.wantError(errs[badCall], want)
		w.wantAppliedAt(key(badCall), 0)
		w.check(errors.Join(slices.Delete(errs, badCall, badCall+1)...))
	}

	w.enqueue(delayqueue.Request{})
	d := receive(w, deliveries)
	w.check(delayqueue.OnSuccess(d.ctx, writing(bad)))
	w.wantRefusedAttempt(w.end(d, nil), want.Error())
}
