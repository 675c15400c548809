package outbox_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	_ "github.com/go-sql-driver/mysql"
	_ "github.com/jackc/pgx/v5/stdlib"
	"go.uber.org/goleak"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/backend/memory"
	"github.com/delayq/delayq/delayqueue"
	"github.com/delayq/delayq/delayqueue/outbox"
	"github.com/delayq/delayq/internal/testing/server"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// databases makes empty databases of one dialect. Their sessions are in a zone far from UTC.
type databases struct {
	dialect outbox.Dialect
	server  server.Server
	count   atomic.Int64
}

// address returns the driver, and the name of a database as that takes it.
func (d *databases) address(name string) (driver, source string) {
	s := d.server
	s.Database = name
	if d.dialect == outbox.Postgres {
		return "pgx", s.URL() + "?timezone=Asia/Tokyo"
	}
	return "mysql", fmt.Sprintf("%s:%s@tcp(%s)/%s?time_zone=%%27%%2B09%%3A00%%27", s.User, s.Password, s.Addr, name)
}

func (d *databases) create(w *world) (driver, source string) {
	if d.dialect == outbox.SQLite {
		return "sqlite", filepath.Join(w.TempDir(), "db") + "?_pragma=busy_timeout(60000)&_pragma=journal_mode(WAL)&_pragma=synchronous(OFF)"
	}
	name := fmt.Sprint("db", d.count.Add(1))
	admin := w.connect(d.address(d.server.Database))
	_, err := admin.ExecContext(w.ctx, "CREATE DATABASE "+name)
	w.check(errors.Join(err, admin.Close()))
	return d.address(name)
}

// world is one test's outbox, and a store with the queue "orders".
type world struct {
	*testing.T
	*databases
	// ctx ends when the test has waited too long.
	ctx            context.Context
	driver, source string
	db             *sql.DB
	table          *outbox.Table
	store          backend.Store
	q              *delayqueue.Queue
}

func newWorld(t *testing.T, d *databases) *world {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(t.Context()), 3*time.Minute)
	t.Cleanup(cancel)
	w := &world{T: t, databases: d, ctx: ctx, store: memory.New()}
	t.Cleanup(func() { w.check(w.store.Close()) })
	w.q = w.queue("orders")
	w.openDatabase()
	return w
}

func (w *world) openDatabase() {
	w.driver, w.source = w.create(w)
	w.db = w.connect(w.driver, w.source)
	w.table = must(outbox.New(w.db, w.dialect))
	w.exec(w.dialect.Schema()...)
}

func (w *world) connect(driver, source string) *sql.DB {
	db := must(sql.Open(driver, source))
	w.Cleanup(func() { w.check(db.Close()) })
	return db
}

func (w *world) queue(name string) *delayqueue.Queue {
	q := must(delayqueue.New(w.store, name, delayqueue.Options{}))
	w.Cleanup(func() { w.check(q.Close()) })
	return q
}

func (w *world) check(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w *world) wantError(err, want error) {
	w.Helper()
	if !errors.Is(err, want) {
		w.Fatalf("got error %v, want %v", err, want)
	}
}

func equal[T comparable](w *world, what string, got, want T) {
	w.Helper()
	if got != want {
		w.Fatalf("%s is %v, want %v", what, got, want)
	}
}

func (w *world) exec(statements ...string) {
	w.Helper()
	for _, statement := range statements {
		_, err := w.db.ExecContext(w.ctx, statement)
		w.check(err)
	}
}

// insert adds a row as a program in another language would.
func (w *world) insert(queue, action, request string) {
	w.Helper()
	values := "(?, ?, ?)"
	if w.dialect == outbox.Postgres {
		values = "($1, $2, $3)"
	}
	_, err := w.db.ExecContext(w.ctx, "INSERT INTO delayq_outbox (queue, action, request) VALUES "+values, queue, action, request)
	w.check(err)
}

// begin enqueues some tasks in a transaction, and leaves that open.
func (w *world) begin(requests ...delayqueue.Request) *sql.Tx {
	w.Helper()
	tx, err := w.db.BeginTx(w.ctx, nil)
	w.check(err)
	w.Cleanup(func() { _ = tx.Rollback() })
	for _, r := range requests {
		_, err := outbox.Enqueue(w.ctx, w.dialect.Tx(tx), "orders", r)
		w.check(err)
	}
	return tx
}

func (w *world) enqueue(requests ...delayqueue.Request) {
	w.Helper()
	w.check(w.begin(requests...).Commit())
}

// relay runs a relay that polls often, until it is stopped or the test ends.
func (w *world) relay(store backend.Store) (stop func()) {
	return w.relayWith(store, outbox.RelayOptions{Poll: 5 * time.Millisecond})
}

func (w *world) relayWith(store backend.Store, options outbox.RelayOptions) (stop func()) {
	ctx, cancel := context.WithCancel(w.ctx)
	ended, table := make(chan error), w.table
	go func() { ended <- table.Relay(ctx, store, options) }()
	stop = sync.OnceFunc(func() {
		cancel()
		w.check(<-ended)
	})
	w.Cleanup(stop)
	return stop
}

// until asks again and again, since a database has no events to wait for.
func (w *world) until(what string, holds func() bool) {
	w.Helper()
	for !holds() {
		select {
		case <-time.After(5 * time.Millisecond):
		case <-w.ctx.Done():
			w.Fatalf("waited in vain until %s", what)
		}
	}
}

func (w *world) stats() outbox.Stats {
	w.Helper()
	stats, err := w.table.Stats(w.ctx)
	w.check(err)
	return stats
}

// awaitMoved returns once no row is waiting and no marker is left.
func (w *world) awaitMoved() {
	w.Helper()
	w.until("the rows were moved", func() bool { return w.stats().Waiting == 0 && w.keys("/delayq/v1/outbox/") == 0 })
}

func (w *world) keys(prefix string) int64 {
	return must(w.store.Count(w.ctx, backend.Prefix(prefix)))[0]
}

// erase deletes keys, as the end of a retention or of a lease would.
func (w *world) erase(prefix string) {
	must(w.store.Commit(w.ctx, backend.Change{Writes: []backend.Write{backend.DeleteRange(backend.Prefix(prefix))}}))
}

func (w *world) get(id string) *delayqueue.Task {
	w.Helper()
	task, err := w.q.Get(w.ctx, id)
	w.check(err)
	return task
}

// story returns each enqueue, replace and cancel that the queue has seen, as the event's type and the task's ID.
func (w *world) story() (story []string) {
	w.Helper()
	types := []delayqueue.EventType{delayqueue.EventEnqueued, delayqueue.EventReplaced, delayqueue.EventCancelled}
	for event, err := range w.q.Watch(w.ctx, delayqueue.WatchOptions{From: 1, NoFollow: true, Types: types}) {
		w.check(err)
		story = append(story, string(event.Type)+" "+event.Task.ID)
	}
	return story
}

func (w *world) wantStory(want ...string) {
	w.Helper()
	if got := w.story(); !slices.Equal(got, want) {
		w.Fatalf("the queue saw %q, want %q", got, want)
	}
}

func (w *world) failed() (rows []outbox.FailedRow) {
	w.Helper()
	for row, err := range w.table.Failed(w.ctx) {
		w.check(err)
		rows = append(rows, row)
	}
	return rows
}
