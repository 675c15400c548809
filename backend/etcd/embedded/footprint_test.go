package embedded_test

import (
	"context"
	"sync/atomic"
	"testing"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"golang.org/x/sync/errgroup"

	"github.com/delayq/delayq/backend/etcd"
	"github.com/delayq/delayq/backend/etcd/embedded"
	"github.com/delayq/delayq/delayqueue"
)

// BenchmarkFootprint measures the bytes that a task takes in the database, for the
// manual's capacity table. Run it with -benchtime 5000x.
func BenchmarkFootprint(b *testing.B) {
	for name, size := range map[string]int{"100B": 100, "1KiB": 1 << 10} {
		b.Run(name, func(b *testing.B) { measureFootprint(b, make([]byte, size)) })
	}
}

func measureFootprint(b *testing.B, payload []byte) {
	ctx := b.Context()
	server, err := embedded.Start(ctx, embedded.Options{Dir: b.TempDir()})
	check(b, err)
	defer server.Close()
	store, err := etcd.Open(ctx, server.URL())
	check(b, err)
	defer store.Close()
	admin, err := clientv3.New(clientv3.Config{Endpoints: []string{address(server)}})
	check(b, err)
	defer admin.Close()
	q, err := delayqueue.New(store, "orders", delayqueue.Options{})
	check(b, err)
	defer q.Close()

	// A physical compaction also brings the size up to date.
	live := func(compactTo int64) float64 {
		_, err := admin.Compact(ctx, compactTo, clientv3.WithCompactPhysical())
		check(b, err)
		space, err := store.Space(ctx)
		check(b, err)
		return float64(space.Live)
	}
	empty := live(0)
	report := func(unit string, compactTo int64) { b.ReportMetric((live(compactTo)-empty)/float64(b.N), unit) }

	enqueueAll(b, q, payload)
	report("waiting-B/task", 1)
	consumeAll(b, q)
	report("history-B/task", 2)
	_, revision, err := store.Get(ctx)
	check(b, err)
	live(revision - 1)
	report("retained-B/task", revision)
}

func enqueueAll(b *testing.B, q *delayqueue.Queue, payload []byte) {
	var callers errgroup.Group
	callers.SetLimit(64)
	for range b.N {
		callers.Go(func() error {
			_, err := q.Enqueue(b.Context(), delayqueue.Request{Kind: "close", Payload: payload, Delay: time.Second})
			return err
		})
	}
	check(b, callers.Wait())
}

func consumeAll(b *testing.B, q *delayqueue.Queue) {
	ctx, stop := context.WithCancel(b.Context())
	defer stop()
	var handled atomic.Int64
	check(b, q.Consume(ctx, delayqueue.HandlerFunc(func(context.Context, *delayqueue.Task) error {
		if handled.Add(1) == int64(b.N) {
			stop()
		}
		return nil
	}), delayqueue.ConsumeOptions{Concurrency: 64}))
}
