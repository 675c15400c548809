// Replay shows an audit service that is stopped and catches up: its watcher has a
// name, so the store remembers how far it got.
package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"os"
	"time"

	"github.com/delayq/delayq/backend/memory"
	"github.com/delayq/delayq/delayqueue"
)

func main() {
	if err := run(context.Background(), os.Stdout); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, out io.Writer) error {
	store := memory.New() // or etcd.Open, for a position that outlives the process
	defer store.Close()
	q, err := delayqueue.New(store, "orders", delayqueue.Options{})
	if err != nil {
		return err
	}
	defer q.Close()

	for _, orders := range [][]string{{"order-1"}, {"order-2", "order-3"}} {
		for _, id := range orders {
			if _, err := q.Enqueue(ctx, delayqueue.Request{ID: id, Delay: time.Hour}); err != nil {
				return err
			}
			fmt.Fprintln(out, "shop: placed", id)
		}
		if err := audit(ctx, q, out); err != nil {
			return err
		}
	}
	return nil
}

// audit is one life of the service. A real one would leave out NoFollow, and run
// until its context ends.
func audit(ctx context.Context, q *delayqueue.Queue, out io.Writer) error {
	fmt.Fprintln(out, "audit: started")
	defer fmt.Fprintln(out, "audit: stopped")
	for event, err := range q.Watch(ctx, delayqueue.WatchOptions{Name: "audit", From: 1, NoFollow: true}) {
		if err != nil {
			return err
		}
		if _, err := fmt.Fprintln(out, "audit:", event.Task.ID, "was", event.Type); err != nil {
			return err // the event is not handled, and comes again at the next start
		}
	}
	return nil
}
