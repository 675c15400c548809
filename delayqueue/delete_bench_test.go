package delayqueue_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/delayq/delayq/backend/etcd"
	"github.com/delayq/delayq/backend/etcd/embedded"
	"github.com/delayq/delayq/delayqueue"
)

// BenchmarkDelete deletes a queue of waiting tasks, on an etcd that syncs to disk. Run it with -benchtime 1x.
func BenchmarkDelete(b *testing.B) {
	check := func(b *testing.B, err error) {
		b.Helper()
		if err != nil {
			b.Fatal(err)
		}
	}
	for _, tasks := range []int{2000, 100_000} {
		b.Run(fmt.Sprint("tasks=", tasks), func(b *testing.B) {
			member, err := embedded.Start(b.Context(), embedded.Options{Dir: b.TempDir()})
			check(b, err)
			defer member.Close()
			store, err := etcd.Open(b.Context(), member.URL())
			check(b, err)
			defer store.Close()
			q, err := delayqueue.New(store, "orders", delayqueue.Options{})
			check(b, err)
			defer q.Close()
			for b.Loop() {
				b.StopTimer()
				for _, result := range q.EnqueueBatch(b.Context(), numbered(tasks, delayqueue.Request{Delay: time.Hour})) {
					check(b, result.Err)
				}
				b.StartTimer()
				_, err := q.Delete(b.Context(), delayqueue.DeleteOptions{})
				check(b, err)
			}
		})
	}
}
