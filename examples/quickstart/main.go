// Quickstart shows delayq on an etcd of its own: it enqueues three orders,
// cancels one, lets the elected one of two consumers run the others, and then
// replays what fired.
package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"os"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/delayq/delayq/backend/etcd"
	"github.com/delayq/delayq/backend/etcd/embedded"
	"github.com/delayq/delayq/delayqueue"
)

func main() {
	if err := run(context.Background(), os.Stdout); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, w io.Writer) error {
	dir, err := os.MkdirTemp("", "delayq-quickstart-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	server, err := embedded.Start(ctx, embedded.Options{Dir: dir})
	if err != nil {
		return err
	}
	defer server.Close()
	store, err := etcd.Open(ctx, server.URL()) // or your cluster's URL
	if err != nil {
		return err
	}
	defer store.Close()
	q, err := delayqueue.New(store, "orders", delayqueue.Options{})
	if err != nil {
		return err
	}
	defer q.Close()

	out := log.New(w, "", 0) // safe for the consumers to share
	if err := produce(ctx, q, out); err != nil {
		return err
	}
	if err := consume(ctx, q, out); err != nil {
		return err
	}
	return replay(ctx, q, out)
}

func produce(ctx context.Context, q *delayqueue.Queue, out *log.Logger) error {
	for i, item := range []string{"tea", "cake", "jam"} {
		id, delay := fmt.Sprint("order-", i+1), time.Duration(i+1)*time.Second
		if _, err := q.Enqueue(ctx, delayqueue.Request{ID: id, Payload: []byte(item), Delay: delay}); err != nil {
			return err
		}
		out.Printf("enqueued %s (%s), due in %v", id, item, delay)
	}
	if err := q.Cancel(ctx, "order-2"); err != nil {
		return err
	}
	out.Print("cancelled order-2")
	return nil
}

// consume runs two consumers, as two replicas of a service would, until the
// last order has run.
func consume(ctx context.Context, q *delayqueue.Queue, out *log.Logger) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	consumers, ctx := errgroup.WithContext(ctx)
	for _, name := range []string{"A", "B"} {
		handler := delayqueue.HandlerFunc(func(_ context.Context, task *delayqueue.Task) error {
			out.Printf("consumer %s ran %s, %v late", name, task.ID, time.Since(task.Due).Round(100*time.Microsecond))
			if task.ID == "order-3" {
				stop()
			}
			return nil
		})
		report := func(status delayqueue.ConsumerStatus) {
			if ctx.Err() == nil {
				out.Printf("consumer %s is %s", name, status)
			}
		}
		consumers.Go(func() error {
			return q.Consume(ctx, handler, delayqueue.ConsumeOptions{Concurrency: 1, OnStatus: report})
		})
	}
	return consumers.Wait()
}

func replay(ctx context.Context, q *delayqueue.Queue, out *log.Logger) error {
	fired := delayqueue.WatchOptions{From: 1, Types: []delayqueue.EventType{delayqueue.EventDue}, NoFollow: true}
	for event, err := range q.Watch(ctx, fired) {
		if err != nil {
			return err
		}
		out.Printf("replay: %s (%s) fired at revision %d", event.Task.ID, event.Task.Payload, event.Revision)
	}
	return nil
}
