// Orders closes unpaid orders the way that a service should; shop.go has the
// pattern. It places two orders on an etcd of its own and pays for one.
package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"log/slog"
	"os"
	"time"

	"github.com/delayq/delayq/backend/etcd"
	"github.com/delayq/delayq/backend/etcd/embedded"
	"github.com/delayq/delayq/delayqueue"
)

func main() {
	if err := run(context.Background(), os.Stdout); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, out io.Writer) error {
	dir, err := os.MkdirTemp("", "delayq-orders-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	server, err := embedded.Start(ctx, embedded.Options{Dir: dir})
	if err != nil {
		return err
	}
	defer server.Close()
	store, err := etcd.Open(ctx, server.URL())
	if err != nil {
		return err
	}
	defer store.Close()
	q, err := delayqueue.New(store, "orders", delayqueue.Options{})
	if err != nil {
		return err
	}
	defer q.Close()

	return trade(ctx, &shop{queue: q, orders: newTable(), payWithin: time.Second, logger: slog.Default()}, out)
}

func trade(ctx context.Context, s *shop, out io.Writer) error {
	ids := []string{"1001", "1002"}
	for _, id := range ids {
		if err := s.place(ctx, id); err != nil {
			return err
		}
		fmt.Fprintf(out, "order %s placed, to be paid within %v\n", id, s.payWithin)
	}
	if err := s.pay(ctx, ids[0]); err != nil {
		return err
	}
	// A service would leave Count out, and consume until it is told to stop.
	if err := s.consume(ctx, delayqueue.ConsumeOptions{Count: 1}); err != nil {
		return err
	}
	for _, id := range ids {
		fmt.Fprintf(out, "order %s is %s\n", id, s.orders.status(id))
	}
	return nil
}
