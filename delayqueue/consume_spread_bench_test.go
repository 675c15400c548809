package delayqueue_test

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/backend/etcd"
	"github.com/delayq/delayq/backend/etcd/embedded"
	"github.com/delayq/delayq/delayqueue"
)

// refereed is a store that counts claims, and those of them that are refused.
type refereed struct {
	backend.Store
	claims, refused *atomic.Int64
}

func (r refereed) Commit(ctx context.Context, changes ...backend.Change) ([]backend.Outcome, error) {
	outcomes, err := r.Store.Commit(ctx, changes...)
	for i, outcome := range outcomes {
		if writes := changes[i].Writes; strings.HasPrefix(writes[len(writes)-1].Key, root+"run/") {
			if r.claims.Add(1); !outcome.Applied {
				r.refused.Add(1)
			}
		}
	}
	return outcomes, err
}

// BenchmarkSpread times a backlog of 50 ms tasks, on one consumer and on three
// that each have the default 16 handlers. Run it with -benchtime 1x.
func BenchmarkSpread(b *testing.B) {
	for _, consumers := range []int{1, 3} {
		b.Run(fmt.Sprint("consumers=", consumers), func(b *testing.B) {
			for b.Loop() {
				drainSpread(b, consumers, 2000*consumers)
			}
		})
	}
}

func drainSpread(b *testing.B, consumers, tasks int) {
	check := func(err error) {
		if err != nil {
			b.Fatal(err)
		}
	}
	server, err := embedded.Start(b.Context(), embedded.Options{Dir: b.TempDir()})
	check(err)
	defer server.Close()
	var claims, refused atomic.Int64
	var left sync.WaitGroup
	left.Add(tasks)
	handler := delayqueue.HandlerFunc(func(context.Context, *delayqueue.Task) error {
		time.Sleep(50 * time.Millisecond)
		left.Done()
		return nil
	})
	var q *delayqueue.Queue
	for range consumers {
		store, err := etcd.Open(b.Context(), server.URL())
		check(err)
		defer store.Close()
		q, err = delayqueue.New(refereed{store, &claims, &refused}, "orders", delayqueue.Options{})
		check(err)
		defer q.Close()
		go func(q *delayqueue.Queue) {
			_ = q.Consume(b.Context(), handler, delayqueue.ConsumeOptions{Spread: true})
		}(q) // Close joins it
	}
	due := time.Now().Add(3 * time.Second)
	for _, result := range q.EnqueueBatch(b.Context(), numbered(tasks, delayqueue.Request{At: due})) {
		check(result.Err)
	}
	left.Wait()
	b.ReportMetric(float64(tasks)/time.Since(due).Seconds(), "tasks/s")
	b.ReportMetric(100*float64(refused.Load())/float64(claims.Load()), "%-lost-races")
}
