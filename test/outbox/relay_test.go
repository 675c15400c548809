package outbox_test

import (
	"context"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue"
	"github.com/delayq/delayq/delayqueue/outbox"
	"github.com/delayq/delayq/delayqueue/outbox/pgxoutbox"
)

// commit passes a commit on to the store.
type commit func() ([]backend.Outcome, error)

// hooked is a store whose commits go through a function.
type hooked struct {
	backend.Store
	hook func(commit, []backend.Change) ([]backend.Outcome, error)
}

func (h hooked) Commit(ctx context.Context, changes ...backend.Change) ([]backend.Outcome, error) {
	return h.hook(func() ([]backend.Outcome, error) { return h.Store.Commit(context.WithoutCancel(ctx), changes...) }, changes)
}

// writes reports whether some changes write a key that has a text in it.
func writes(changes []backend.Change, text string) bool {
	return slices.ContainsFunc(changes, func(c backend.Change) bool {
		return slices.ContainsFunc(c.Writes, func(w backend.Write) bool { return strings.Contains(w.Key, text) })
	})
}

func (w *world) await(event <-chan struct{}) {
	w.Helper()
	select {
	case <-event:
	case <-w.ctx.Done():
		w.Fatal("nothing came")
	}
}

// crashAfter runs a relay until it has committed a write of a key with a text in it. The relay does nothing after that.
func (w *world) crashAfter(text string) {
	ctx, crash := context.WithCancel(w.ctx)
	defer crash()
	w.check(w.table.Relay(ctx, hooked{w.store, func(commit commit, changes []backend.Change) ([]backend.Outcome, error) {
		if writes(changes, text) {
			defer crash()
		}
		return commit()
	}}, outbox.RelayOptions{}))
}

func aCrashAfterTheQueuesCommitRepeatsNothing(w *world) {
	w.enqueue(later("a"))
	w.crashAfter("/task/a")
	equal(w, "the number of rows left", w.stats().Waiting, 1)
	w.erase("/delayq/v1/q/") // so that only the marker knows
	w.relay(w.store)
	w.awaitMoved()
	w.wantStory("enqueued a")
}

func aFrozenRelayRepeatsNothing(w *world) {
	w.enqueue(later("a"))
	frozen, thaw, answered := make(chan struct{}), make(chan struct{}), make(chan struct{})
	var first sync.Once
	stopFirst := w.relay(hooked{w.store, func(commit commit, changes []backend.Change) (outcomes []backend.Outcome, err error) {
		held := false
		if writes(changes, "/task/a") {
			first.Do(func() { held = true })
		}
		if held {
			close(frozen)
			defer close(answered)
			<-thaw
		}
		return commit()
	}})
	w.await(frozen)
	w.erase("/delayq/v1/lock/")
	w.relay(w.store)
	w.awaitMoved()
	w.erase("/delayq/v1/q/") // so that only the lock can refuse it

	close(thaw)
	w.await(answered)
	stopFirst()
	w.wantStory("enqueued a")
}

func aLateSendRepeatsNothing(w *world) {
	w.enqueue(later("a"))
	delayed := make(chan commit, 1)
	w.relay(hooked{w.store, func(commit commit, changes []backend.Change) ([]backend.Outcome, error) {
		if writes(changes, "/task/a") && len(delayed) == 0 {
			delayed <- commit
			return nil, backend.ErrOutcomeUnknown
		}
		return commit()
	}})
	w.awaitMoved() // by a second send, with the same lock
	w.erase("/delayq/v1/q/")
	equal(w, "that the first send was applied", must((<-delayed)())[0].Applied, false)
}

func aContendedTaskBlocksNoOther(w *world) {
	edit := delayqueue.Request{ID: "doc", Delay: time.Hour, IfExists: delayqueue.Replace}
	var calm atomic.Bool
	var conflicts atomic.Int64
	w.enqueue(edit)
	w.insert("orders", "cancel", `{"id": "doc"}`)
	w.relay(hooked{w.store, func(commit commit, changes []backend.Change) ([]backend.Outcome, error) {
		if writes(changes, "/task/doc") && !calm.Load() {
			must(w.q.Enqueue(w.ctx, edit))
			conflicts.Add(1)
		}
		return commit()
	}})
	w.until("the relay had lost", func() bool { return conflicts.Load() > 0 })
	w.insert("mail", "enqueue", `{}`)
	w.until("the other row was moved", func() bool { return w.stats().Waiting == 2 })
	calm.Store(true)
	w.awaitMoved()
	equal(w, "the task's state", w.get("doc").State, delayqueue.StateCancelled)
	equal(w, "the table", w.stats(), outbox.Stats{})
}

func aRowThatCannotBeDeletedIsNotRepeated(w *world) {
	w.exec("CREATE ROLE reader", "GRANT ALL ON ALL TABLES IN SCHEMA public TO reader",
		"ALTER TABLE delayq_outbox ENABLE ROW LEVEL SECURITY", "CREATE POLICY only_read ON delayq_outbox FOR SELECT USING (true)")
	w.enqueue(delayqueue.Request{ID: "a", IfExists: delayqueue.Replace})
	reader := *w
	reader.table = must(outbox.New(w.connect(w.driver, w.source+"&role=reader"), w.dialect))
	var locks atomic.Int64
	stop := reader.relay(hooked{w.store, func(commit commit, changes []backend.Change) ([]backend.Outcome, error) {
		if writes(changes, "/lock/") {
			locks.Add(1)
		}
		return commit()
	}})
	w.until("the relay had started again", func() bool { return locks.Load() >= 3 || len(w.story()) > 1 })
	stop()
	w.relay(w.store)
	w.awaitMoved()
	w.wantStory("enqueued a")
}

func aFailureIsStoredBeforeTheNextRowOfItsTask(w *world) {
	must(w.q.Enqueue(w.ctx, later("a")))
	w.enqueue(later("a")) // a duplicate, which would be good after the cancel
	w.insert("orders", "cancel", `{"id": "a"}`)
	w.crashAfter("/cancelled/")
	w.relay(w.store)
	w.awaitMoved()
	w.wantStory("enqueued a", "cancelled a")
	equal(w, "the table", w.stats(), outbox.Stats{Failed: 1})
}

func aFullStoreLeavesTheRows(w *world) {
	w.enqueue(later("a"))
	for _, fault := range []error{backend.ErrFull, backend.ErrUnavailable} {
		var refusals atomic.Int64
		stop := w.relay(hooked{w.store, func(commit commit, changes []backend.Change) ([]backend.Outcome, error) {
			if writes(changes, "/task/") {
				refusals.Add(1)
				return nil, fault
			}
			return commit()
		}})
		w.until("the relay had tried again", func() bool { return refusals.Load() >= 3 })
		stop()
		equal(w, "the number of waiting rows", w.stats().Waiting, 1)
	}
	w.relay(w.store)
	w.awaitMoved()
	w.wantStory("enqueued a")
}

func twoDatabasesShareAStore(w *world) {
	w.enqueue(later("a"))
	w.crashAfter("/task/a")
	w.erase("/delayq/v1/q/")

	other := *w
	other.openDatabase()
	other.enqueue(later("b")) // with the same row number
	other.relay(w.store)
	w.until("the other outbox was moved", func() bool { return other.stats().Waiting == 0 && w.keys("/delayq/v1/outbox/") <= 1 })
	w.relay(w.store)
	w.awaitMoved()
	w.wantStory("enqueued a", "enqueued b")
}

func anIdleRelayWritesNothing(w *world) {
	w.relayWith(w.store, outbox.RelayOptions{Listen: func(ctx context.Context, wake func()) error {
		for ctx.Err() == nil {
			wake()
			time.Sleep(time.Millisecond)
		}
		return nil
	}})
	w.enqueue(later("a"))
	w.awaitMoved()
	revision := func() int64 {
		_, revision, err := w.store.Get(w.ctx)
		w.check(err)
		return revision
	}
	// From here on each query closes its connection, so the pool counts the relay's queries.
	w.db.SetMaxIdleConns(0)
	before, enough := revision(), w.db.Stats().MaxIdleClosed+10
	w.until("the relay had looked many times", func() bool { return w.db.Stats().MaxIdleClosed > enough })
	equal(w, "the store's revision", revision(), before)
}

func aLateCommitIsMovedAndBlocksNothing(w *world) {
	slow := w.begin(later("slow"))
	w.enqueue(slices.Repeat([]delayqueue.Request{later("a")}, 51)...)
	w.relay(w.store)
	w.awaitMoved()
	var numbers []int64
	for _, row := range w.failed() {
		numbers = append(numbers, row.Number)
	}
	equal(w, "the number of rows deleted", must(w.table.Delete(w.ctx, numbers...)), 50)
	w.wantStory("enqueued a")

	w.check(slow.Commit())
	w.awaitMoved()
	w.wantStory("enqueued a", "enqueued slow")
}

func aWrongPasswordEndsTheRelay(w *world) {
	const wrong = "not-the-password"
	db := w.connect(w.driver, strings.Replace(w.source, w.server.Password, wrong, 1))
	err := must(outbox.New(db, w.dialect)).Relay(w.ctx, w.store, outbox.RelayOptions{})
	w.wantError(err, delayqueue.ErrDenied)
	equal(w, "that the error has the password", strings.Contains(err.Error(), wrong), false)
}

func unsafeSessionsAreRefused(w *world) {
	for _, setting := range []string{"&autocommit=0", "&tx_isolation=%27READ-UNCOMMITTED%27"} {
		table := must(outbox.New(w.connect(w.driver, w.source+setting), w.dialect))
		w.wantError(table.Relay(w.ctx, w.store, outbox.RelayOptions{}), delayqueue.ErrInvalid)
	}
}

func aPgxTransactionWakesTheRelay(w *world) {
	conn := must(pgx.Connect(w.ctx, w.source))
	defer func() { w.check(conn.Close(w.ctx)) }()
	enqueue := func(id string) {
		w.check(pgx.BeginFunc(w.ctx, conn, func(tx pgx.Tx) error {
			_, err := outbox.Enqueue(w.ctx, pgxoutbox.Tx(tx), "orders", later(id))
			return err
		}))
		w.awaitMoved()
	}
	w.db.SetMaxOpenConns(1) // the listener needs none of them
	w.relayWith(w.store, outbox.RelayOptions{Poll: time.Hour, Listen: pgxoutbox.Listen(w.db)})
	enqueue("a")
	enqueue("b")
	w.exec("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE query = 'LISTEN delayq_outbox'")
	enqueue("c")
	enqueue("d")
	w.wantStory("enqueued a", "enqueued b", "enqueued c", "enqueued d")
}
