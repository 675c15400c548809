package outbox_test

import (
	"fmt"
	"slices"
	"strings"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue"
	"github.com/delayq/delayq/delayqueue/outbox"
)

func badRowsAreKeptAndBlockNothing(w *world) {
	bad := []struct{ queue, action, request, want string }{
		{"orders", "enqueue", `{"id": "a"`, "JSON"},
		{"orders", "enqueue", ``, "JSON"},
		{"orders", "enqueue", `{"id": "a", "dealy": "1h"}`, "dealy"},
		{"orders", "enqueue", `{"id": "a", "priority": 1000}`, "priority"},
		{"orders", "explode", `{"id": "a"}`, `the action is "explode"`},
		{"orders", "cancel", `{}`, "needs the task's ID"},
		{"two words", "enqueue", `{"id": "a"}`, "a queue name is"},
		{strings.Repeat("q", 5000), "enqueue", `{"id": "a"}`, "a queue name is"},
		{"orders", "enqueue", `{"id": "a", "payload": "` + strings.Repeat("x", delayqueue.MaxPayload+1) + `"}`, "512 KiB"},
		{"orders", "enqueue", strings.Repeat("x", 4<<20+1), "the limit is 4194304"},
	}
	for _, row := range bad {
		w.insert(row.queue, row.action, row.request)
	}
	const many = 600 // more than a page
	w.exec("INSERT INTO delayq_outbox (queue, request) VALUES ('orders', '?')" + strings.Repeat(", ('orders', '?')", many-1))
	w.enqueue(later("a"))
	w.relay(w.store)
	w.awaitMoved()

	w.wantStory("enqueued a")
	failed := w.failed()
	equal(w, "the table", w.stats(), outbox.Stats{Failed: int64(len(bad) + many)})
	equal(w, "the number of rows listed", len(failed), len(bad)+many)
	for i, row := range bad {
		if got := failed[i]; !strings.Contains(got.Error, row.want) || got.Action != row.action || !strings.HasPrefix(row.request, got.Request) {
			w.Errorf("row %d is kept as %.300v, want an error with %q", i, got, row.want)
		}
	}
}

func refusedRowsCanBeRetriedOrDeleted(w *world) {
	must(w.q.Enqueue(w.ctx, delayqueue.Request{ID: "running"}))
	deliveries := must(w.q.Receive(w.ctx, delayqueue.ReceiveOptions{}))
	equal(w, "the number of tasks received", len(deliveries), 1)
	w.enqueue(later("a"), later("a"))
	w.insert("orders", "cancel", `{"id": "running"}`)
	stop := w.relay(w.store)
	w.awaitMoved()
	stop()
	failed := w.failed()
	equal(w, "the number of failed rows", len(failed), 2)
	equal(w, "the first error", failed[0].Error, `task "a": a task with this ID exists`)
	equal(w, "the second error", failed[1].Error, `task "running": task is running`)

	w.check(w.q.Cancel(w.ctx, "a"))
	equal(w, "the number of rows retried", must(w.table.Retry(w.ctx, failed[0].Number, 999)), 1)
	equal(w, "the number of rows deleted", must(w.table.Delete(w.ctx, failed[0].Number, failed[1].Number)), 1)
	w.relay(w.store)
	w.awaitMoved()
	w.wantStory("enqueued running", "enqueued a", "cancelled a", "enqueued a")
	equal(w, "the table", w.stats(), outbox.Stats{})
}

func aDeniedQueueBlocksNoOther(w *world) {
	w.insert("secret", "enqueue", `{}`)
	w.enqueue(later("a"))
	w.relay(hooked{w.store, func(commit commit, changes []backend.Change) ([]backend.Outcome, error) {
		if writes(changes, "/q/secret/") {
			return nil, fmt.Errorf("%w: not this queue", backend.ErrDenied)
		}
		return commit()
	}})
	w.awaitMoved()
	w.wantStory("enqueued a")
	equal(w, "that the row is kept", slices.ContainsFunc(w.failed(), func(r outbox.FailedRow) bool { return r.Queue == "secret" }), true)
}

// A library that fills in every column can write such a row.
func aRowWithNoTimeBlocksNothing(w *world) {
	values := map[outbox.Dialect]string{
		outbox.Postgres: "'orders', '{}', '-infinity'", outbox.MySQL: "'orders', '{}', '0000-00-00'", outbox.SQLite: "x'', x'', ''",
	}
	w.exec("INSERT INTO delayq_outbox (queue, request, inserted_at) VALUES (" + values[w.dialect] + "), ('orders', '{}', '0001-01-01 00:00:00')")
	w.enqueue(later("a"))
	w.relay(w.store)
	w.awaitMoved()
	w.wantStory("enqueued a")
	equal(w, "the number of failed rows", len(w.failed()), 2)
}
