package outbox_test

import (
	"context"
	"database/sql"
	"fmt"
	"log"
	"time"

	_ "modernc.org/sqlite"

	"github.com/delayq/delayq/backend/memory"
	"github.com/delayq/delayq/delayqueue"
	"github.com/delayq/delayq/delayqueue/outbox"
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

// Only the task of the transaction that commits is ever run.
func Example() {
	ctx, stop := context.WithCancel(context.Background())
	db := must(sql.Open("sqlite", ":memory:"))
	defer db.Close()
	db.SetMaxOpenConns(1) // each connection would have a database of its own
	for _, statement := range outbox.SQLite.Schema() {
		must(db.ExecContext(ctx, statement))
	}

	tx := must(db.BeginTx(ctx, nil))
	must(outbox.Enqueue(ctx, outbox.SQLite.Tx(tx), "orders", delayqueue.Request{ID: "close-41"}))
	_ = tx.Rollback()

	tx = must(db.BeginTx(ctx, nil))
	must(outbox.Enqueue(ctx, outbox.SQLite.Tx(tx), "orders", delayqueue.Request{ID: "close-42", Delay: 10 * time.Millisecond}))
	if err := tx.Commit(); err != nil {
		log.Print(err)
	}

	store := memory.New()
	defer store.Close()
	relayed := make(chan error)
	go func() { relayed <- must(outbox.New(db, outbox.SQLite)).Relay(ctx, store, outbox.RelayOptions{}) }()

	q := must(delayqueue.New(store, "orders", delayqueue.Options{}))
	defer q.Close()
	err := q.Consume(ctx, delayqueue.HandlerFunc(func(_ context.Context, task *delayqueue.Task) error {
		fmt.Println("running", task.ID)
		return nil
	}), delayqueue.ConsumeOptions{Count: 1})

	stop()
	fmt.Println(err, <-relayed)
	// Output:
	// running close-42
	// <nil> <nil>
}
