// Export runs a long export across a deployment: the old replica stops half way,
// and the new one goes on from its checkpoint. export.go has the pattern.
package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/delayq/delayq/backend/memory"
	"github.com/delayq/delayq/delayqueue"
)

func main() {
	if err := run(context.Background(), os.Stdout); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, out io.Writer) error {
	dir, err := os.MkdirTemp("", "delayq-export-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	store := memory.New() // or etcd.Open, for a checkpoint that outlives the process
	defer store.Close()
	q, err := delayqueue.New(store, "exports", delayqueue.Options{})
	if err != nil {
		return err
	}
	defer q.Close()

	task, err := exportOrders.Enqueue(ctx, q, export{Path: filepath.Join(dir, "orders.csv")}, delayqueue.Request{})
	if err != nil {
		return err
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	service, ctx := errgroup.WithContext(ctx)
	service.Go(func() error { return deploy(ctx, q, out) })
	task, err = q.Wait(ctx, task.ID) // any process that has the ID could do this
	stop()
	if err := cmp.Or(service.Wait(), err); err != nil {
		return err
	}
	fmt.Fprintf(out, "the export is %s: %s\n", task.State, task.Result)
	return nil
}

// deploy runs one replica for a while, and then another in its place.
func deploy(ctx context.Context, q *delayqueue.Queue, out io.Writer) error {
	untilDeployment, cancel := context.WithTimeout(ctx, 2*queryTime+queryTime/2)
	defer cancel()
	if err := consume(untilDeployment, q, queryOrders, log.New(out, "old replica: ", 0)); err != nil {
		return err
	}
	return consume(ctx, q, queryOrders, log.New(out, "new replica: ", 0))
}

const orders, pageSize, queryTime = 500, 100, 200 * time.Millisecond

// queryOrders stands in for a slow database.
func queryOrders(_ context.Context, after int) (rows []string, _ error) {
	time.Sleep(queryTime)
	for row := after + 1; row <= min(after+pageSize, orders); row++ {
		rows = append(rows, fmt.Sprintf("order-%d,paid\n", row))
	}
	return rows, nil
}
