package outbox_test

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue"
	"github.com/delayq/delayq/delayqueue/outbox"
)

// once calls Once in a transaction of its own.
func (w *world) once(task *delayqueue.Task) bool {
	w.Helper()
	tx := w.begin()
	first, err := outbox.Once(w.ctx, w.dialect.Tx(tx), task)
	w.check(err)
	w.check(tx.Commit())
	return first
}

// deliver enqueues some tasks in one change, and returns them as they are delivered.
func (w *world) deliver(ids ...string) []delayqueue.Delivery {
	var change delayqueue.Atomic
	for _, id := range ids {
		change.Enqueue = append(change.Enqueue, delayqueue.Request{ID: id})
	}
	must(w.q.Atomically(w.ctx, change))
	return w.receive(len(ids))
}

func (w *world) receive(count int) (deliveries []delayqueue.Delivery) {
	for len(deliveries) < count {
		deliveries = append(deliveries, must(w.q.Receive(w.ctx, delayqueue.ReceiveOptions{Wait: time.Minute}))...)
	}
	return deliveries
}

func onceHoldsForOneTask(w *world) {
	task := w.deliver("a")[0].Task
	failed := w.begin()
	equal(w, "first, before a rollback", must(outbox.Once(w.ctx, w.dialect.Tx(failed), task)), true)
	w.check(failed.Rollback())
	equal(w, "first, after a rollback", w.once(task), true)

	w.check(w.q.Abort(w.ctx, "a"))
	must(w.q.Retry(w.ctx, "a"))
	equal(w, "first, for a second delivery", w.once(w.receive(1)[0].Task), false)

	w.check(w.q.Abort(w.ctx, "a"))
	equal(w, "first, for a new task with the ID", w.once(w.deliver("a")[0].Task), true)
	for _, delivery := range w.deliver("b", "B", "b ") {
		equal(w, "first, for each task of one change", w.once(delivery.Task), true)
	}
}

// withoutSecret is a store whose login may not read the queue "secret".
type withoutSecret struct{ backend.Store }

func (s withoutSecret) Get(ctx context.Context, refs ...backend.Ref) ([]backend.Entry, int64, error) {
	if len(refs) > 0 && strings.Contains(refs[0].Key, "/q/secret/") {
		return nil, 0, backend.ErrDenied
	}
	return s.Store.Get(ctx, refs...)
}

func onceRecordsAreTrimmed(w *world) {
	stored, replaced := w.deliver("stored")[0].Task, w.deliver("replaced")[0].Task
	w.once(stored)
	w.once(replaced)
	must(w.q.Enqueue(w.ctx, delayqueue.Request{ID: "replaced", IfExists: delayqueue.Replace}))
	gone := []string{"('secret', 'kept', 'x')"}
	for i := range 600 { // more than a page
		gone = append(gone, fmt.Sprintf("('orders', 'gone', '%d')", i))
	}
	w.exec("INSERT INTO delayq_once (queue, task_id, origin) VALUES "+strings.Join(gone, ", "),
		"UPDATE delayq_once SET inserted_at = '2020-01-01 00:00:00'")
	young := &delayqueue.Task{Queue: "orders", ID: "young", Origin: "x"}
	w.once(young)

	w.relayWith(withoutSecret{w.store}, outbox.RelayOptions{KeepOnce: time.Hour})
	w.until("the records were trimmed", func() bool {
		var count int
		w.check(w.db.QueryRowContext(w.ctx, "SELECT COUNT(*) FROM delayq_once").Scan(&count))
		return count <= 3
	})
	equal(w, "first, for a task that is still stored", w.once(stored), false)
	equal(w, "first, for a young record", w.once(young), false)
}
