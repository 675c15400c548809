// Orders closes unpaid orders the way that a service should, with an outbox in
// its SQL database; shop.go has the pattern. It places two orders and pays for
// one, on an etcd and a SQLite file of its own.
//
// With -database it uses PostgreSQL, MySQL or MariaDB. Give it an empty database.
package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"log"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/delayq/delayq/backend/etcd"
	"github.com/delayq/delayq/backend/etcd/embedded"
	"github.com/delayq/delayq/delayqueue"
)

func main() {
	address := flag.String("database", "", "the postgres:// or mysql:// `URL` of an empty database (default: a temporary SQLite file)")
	flag.Parse()
	if flag.NArg() > 0 {
		flag.Usage()
		os.Exit(2)
	}
	if err := run(context.Background(), *address, os.Stdout); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, address string, out io.Writer) error {
	dir, err := os.MkdirTemp("", "delayq-orders-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	db, err := connect(address, dir)
	if err != nil {
		return err
	}
	defer db.Close()
	if err := db.makeTables(ctx); err != nil {
		return err
	}
	server, err := embedded.Start(ctx, embedded.Options{Dir: filepath.Join(dir, "etcd")})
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

	return trade(ctx, &shop{db: db, store: store, queue: q, payWithin: time.Second}, out)
}

func trade(ctx context.Context, s *shop, out io.Writer) error {
	const item = "teapot"
	orders := []string{"1001", "1002"}
	for _, order := range orders {
		if err := s.place(ctx, order, item); err != nil {
			return err
		}
		fmt.Fprintf(out, "order %s placed, to be paid within %v\n", order, s.payWithin)
	}
	if err := s.pay(ctx, orders[0]); err != nil {
		return err
	}
	if err := workUntilDone(ctx, s, taskID(kindRestock, orders[1])); err != nil {
		return err
	}
	for _, order := range orders {
		status, err := s.db.status(ctx, order)
		if err != nil {
			return err
		}
		fmt.Fprintf(out, "order %s is %s\n", order, status)
	}
	units, err := s.db.stock(ctx, item)
	if err == nil {
		fmt.Fprintf(out, "teapots in stock: %d\n", units)
	}
	return err
}

// workUntilDone lets the shop work until one task is done. A service would work until it is told to stop.
func workUntilDone(ctx context.Context, s *shop, id string) error {
	group, ctx := errgroup.WithContext(ctx)
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	warnings := slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelWarn}))
	group.Go(func() error { return s.work(ctx, warnings) })
	group.Go(func() error {
		defer stop()
		for event, err := range s.queue.Watch(ctx, delayqueue.WatchOptions{From: 1, Types: []delayqueue.EventType{delayqueue.EventDone}}) {
			if err != nil || event.Task.ID == id {
				return err
			}
		}
		return ctx.Err()
	})
	return group.Wait()
}
