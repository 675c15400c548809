// Package outbox_test tests the outbox on PostgreSQL, MariaDB and SQLite. It is in the module of
// the tests, so that users of delayq do not depend on SQLite.
package outbox_test

import (
	"fmt"
	"reflect"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/delayq/delayq/delayqueue"
	"github.com/delayq/delayq/delayqueue/outbox"
	"github.com/delayq/delayq/internal/testing/server"
)

// The cases share one server of each kind, since that takes seconds to start.
var (
	everywhere = []func(*world){
		onlyCommittedRowsTakeEffect, aRowKeepsAllOfItsRequest, aDelayCountsFromTheInsert, rowsKeepTheirOrder,
		largeRequestsAreMoved, badCallsInsertNothing, aMissingTableNamesTheRemedy,
		badRowsAreKeptAndBlockNothing, refusedRowsCanBeRetriedOrDeleted, aDeniedQueueBlocksNoOther,
		aCrashAfterTheQueuesCommitRepeatsNothing, aFrozenRelayRepeatsNothing, aFailureIsStoredBeforeTheNextRowOfItsTask,
		aLateSendRepeatsNothing, aContendedTaskBlocksNoOther, aRowWithNoTimeBlocksNothing, aFullStoreLeavesTheRows, twoDatabasesShareAStore, anIdleRelayWritesNothing,
		onceHoldsForOneTask, onceRecordsAreTrimmed,
	}
	onServers = []func(*world){aLateCommitIsMovedAndBlocksNothing, aWrongPasswordEndsTheRelay}
)

func TestSQLite(t *testing.T) {
	t.Parallel()
	runCases(t, &databases{dialect: outbox.SQLite}, everywhere)
}

func TestPostgres(t *testing.T) {
	t.Parallel()
	own := []func(*world){aPgxTransactionWakesTheRelay, aRowThatCannotBeDeletedIsNotRepeated}
	runCases(t, &databases{dialect: outbox.Postgres, server: server.Postgres(t)}, everywhere, onServers, own)
}

func TestMariaDB(t *testing.T) {
	t.Parallel()
	own := []func(*world){unsafeSessionsAreRefused}
	runCases(t, &databases{dialect: outbox.MySQL, server: server.MariaDB(t)}, everywhere, onServers, own)
}

func runCases(t *testing.T, d *databases, lists ...[]func(*world)) {
	for _, list := range lists {
		for _, test := range list {
			_, name, _ := strings.Cut(runtime.FuncForPC(reflect.ValueOf(test).Pointer()).Name(), "_test.")
			t.Run(name, func(t *testing.T) { test(newWorld(t, d)) })
		}
	}
}

func later(id string) delayqueue.Request { return delayqueue.Request{ID: id, Delay: time.Hour} }

func onlyCommittedRowsTakeEffect(w *world) {
	w.exec(w.dialect.Schema()...) // a second time
	w.relay(w.store)
	w.check(w.begin(later("rolled back")).Rollback())
	w.enqueue(later("a"))
	w.awaitMoved()
	w.exec(`INSERT INTO delayq_outbox (queue, request) VALUES ('orders', '{"id": "b", "delay": "30m"}')`)
	w.awaitMoved()
	w.exec(`INSERT INTO delayq_outbox (queue, action, request) VALUES ('orders', 'cancel', '{"id": "b"}')`)
	w.insert("orders", "cancel", `{"id": "b"}`)
	w.insert("orders", "cancel", `{"id": "absent"}`)
	w.awaitMoved()
	w.wantStory("enqueued a", "enqueued b", "cancelled b")
	equal(w, "the table", w.stats(), outbox.Stats{})
}

func aRowKeepsAllOfItsRequest(w *world) {
	at := time.Now().Add(time.Hour)
	r := delayqueue.Request{
		Kind: "it's ?", Payload: []byte{0, 0xff}, Headers: map[string]string{"name": "Zoë 😀 \x00"}, Group: "tenant:1", Priority: 7,
		At: at, NotAfter: at.Add(time.Hour), MaxAttempts: 3, Timeout: time.Minute,
	}
	tx := w.begin()
	id := must(outbox.Enqueue(w.ctx, w.dialect.Tx(tx), "orders", r))
	w.check(tx.Commit())
	w.relay(w.store)
	w.awaitMoved()

	got, want := w.get(id), must(w.q.Enqueue(w.ctx, r))
	want.ID, want.Revision, want.Reason = got.ID, got.Revision, got.Reason
	if !reflect.DeepEqual(got, want) {
		w.Errorf("the row gave %+v, and Enqueue gives %+v", got, want)
	}
}

func aDelayCountsFromTheInsert(w *world) {
	before := time.Now()
	tx := w.begin(later("a"))
	after := time.Now()
	w.check(tx.Commit())
	w.until("the row had aged", func() bool { return w.stats().OldestAge > 20*time.Millisecond })
	if age := w.stats().OldestAge; age > time.Since(before)+time.Millisecond {
		w.Errorf("the row is %v old, and was inserted %v ago", age, time.Since(before))
	}
	w.relay(w.store)
	w.awaitMoved()
	// SQLite's clock is rounded up to a millisecond.
	if inserted := w.get("a").Due.Add(-time.Hour); inserted.Before(before.Add(-time.Microsecond)) || inserted.After(after.Add(time.Millisecond)) {
		w.Errorf("the delay counts from %v, want from %v to %v", inserted, before, after)
	}
}

func rowsKeepTheirOrder(w *world) {
	w.check(w.q.SetGroup(w.ctx, delayqueue.GroupRule{Pattern: "order:*", Ordered: true}))
	tx := w.begin()
	var want []string
	for i := range 30 {
		id := fmt.Sprint("task", 100-i)
		r := delayqueue.Request{ID: id, Group: "order:1", IfExists: delayqueue.Replace}
		must(outbox.Enqueue(w.ctx, w.dialect.Tx(tx), "orders", r))
		w.check(outbox.Cancel(w.ctx, w.dialect.Tx(tx), "orders", id))
		must(outbox.Enqueue(w.ctx, w.dialect.Tx(tx), "orders", r))
		must(outbox.Enqueue(w.ctx, w.dialect.Tx(tx), "orders", r))
		want = append(want, "enqueued "+id, "cancelled "+id, "enqueued "+id, "replaced "+id)
	}
	w.check(tx.Commit())
	w.relay(w.store)
	w.awaitMoved()
	w.wantStory(want...)
}

func largeRequestsAreMoved(w *world) {
	payloads := map[string]string{"small": "x", "large": strings.Repeat("x", delayqueue.MaxPayload), "escaped": strings.Repeat("\x01", 20<<10)}
	for id, payload := range payloads {
		w.enqueue(delayqueue.Request{ID: id, Payload: []byte(payload)})
	}
	w.relay(w.store)
	w.awaitMoved()
	for id, payload := range payloads {
		equal(w, "that "+id+" has its payload", string(w.get(id).Payload) == payload, true)
	}
}

func badCallsInsertNothing(w *world) {
	open := w.begin()
	tx := w.dialect.Tx(open)
	enqueue := func(tx outbox.Tx, queue string, r delayqueue.Request) error {
		_, err := outbox.Enqueue(w.ctx, tx, queue, r)
		return err
	}
	_, onceErr := outbox.Once(w.ctx, tx, &delayqueue.Task{ID: "made by hand"})
	_, noTxErr := outbox.Once(w.ctx, w.dialect.Tx(w.db), &delayqueue.Task{Origin: "x"})
	_, newErr := outbox.New(w.db, "oracle")
	for _, err := range []error{
		enqueue(tx, "two words", later("a")),
		enqueue(tx, "orders", delayqueue.Request{Payload: make([]byte, delayqueue.MaxPayload+1)}),
		enqueue(outbox.Tx{}, "orders", later("a")),
		outbox.Cancel(w.ctx, tx, "orders", ""),
		w.table.Relay(w.ctx, nil, outbox.RelayOptions{}),
		w.table.Relay(w.ctx, w.store, outbox.RelayOptions{Lease: time.Millisecond}),
		onceErr, noTxErr, newErr,
	} {
		w.wantError(err, delayqueue.ErrInvalid)
	}
	w.check(open.Commit()) // which PostgreSQL would refuse after a failed statement
	equal(w, "the table", w.stats(), outbox.Stats{})
}

func aMissingTableNamesTheRemedy(w *world) {
	w.exec("DROP TABLE delayq_outbox", "DROP TABLE delayq_once")
	_, statsErr := w.table.Stats(w.ctx)
	_, onceErr := outbox.Once(w.ctx, w.dialect.Tx(w.begin()), &delayqueue.Task{Origin: "x"})
	for _, err := range []error{
		statsErr, onceErr, outbox.Cancel(w.ctx, w.dialect.Tx(w.db), "orders", "a"), w.table.Relay(w.ctx, w.store, outbox.RelayOptions{}),
	} {
		w.wantError(err, outbox.ErrNoTable)
		equal(w, "that the error names the command", strings.Contains(err.Error(), "outbox schema "+string(w.dialect)), true)
	}
}
