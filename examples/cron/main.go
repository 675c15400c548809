// Cron runs a nightly reconciliation on three replicas. Each night is reconciled
// once and in order, including those on which the whole service was down. So
// that it ends soon, a night here lasts one second.
package main

import (
	"context"
	"io"
	"log"
	"os"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/backend/memory"
	"github.com/delayq/delayq/delayqueue"
)

const night = time.Second

var reconciliation = delayqueue.Schedule{
	Name:   "reconcile",
	Expr:   "* * * * * *", // "30 2 * * *" for real nights
	Zone:   "Europe/Berlin",
	Missed: delayqueue.MissedEach, // every night has its own books
}

func main() {
	if err := run(context.Background(), os.Stdout); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, w io.Writer) error {
	store := memory.New() // or etcd.Open(ctx, "etcd://127.0.0.1:2379")
	defer store.Close()
	out := log.New(w, "", 0) // safe for the replicas to share

	if err := serve(ctx, store, out, 2*night+night/2); err != nil {
		return err
	}
	out.Print("every replica is down")
	time.Sleep(2 * night)
	return serve(ctx, store, out, night)
}

// serve keeps three replicas up for a while.
func serve(ctx context.Context, store backend.Store, out *log.Logger, uptime time.Duration) error {
	out.Print("three replicas start")
	ctx, stop := context.WithTimeout(ctx, uptime)
	defer stop()
	replicas, ctx := errgroup.WithContext(ctx)
	for _, name := range []string{"A", "B", "C"} {
		replicas.Go(func() error { return replica(ctx, store, out, name) })
	}
	return replicas.Wait()
}

// replica is what each copy of the service does, from start to shutdown.
func replica(ctx context.Context, store backend.Store, out *log.Logger, name string) error {
	q, err := delayqueue.New(store, "ledger", delayqueue.Options{})
	if err != nil {
		return err
	}
	defer q.Close()
	if err := q.PutSchedule(ctx, reconciliation); err != nil {
		return err
	}
	reconcile := delayqueue.HandlerFunc(func(_ context.Context, task *delayqueue.Task) error {
		// The tick says which books to reconcile; the clock would be wrong when catching up.
		tick := task.ScheduledFor
		out.Printf("replica %s reconciled %s, %v late", name, tick.UTC().Format(time.TimeOnly), time.Since(tick).Round(time.Millisecond))
		return nil
	})
	return q.Consume(ctx, reconcile, delayqueue.ConsumeOptions{})
}
