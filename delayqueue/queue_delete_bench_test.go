package delayqueue_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/delayq/delayq/delayqueue"
)

// BenchmarkDelete deletes a queue of waiting tasks, on an etcd that syncs to disk. Run it with -benchtime 1x.
func BenchmarkDelete(b *testing.B) {
	for _, tasks := range []int{2000, 100_000} {
		b.Run(fmt.Sprint("tasks=", tasks), func(b *testing.B) {
			q := newTickBench(b).q
			for b.Loop() {
				b.StopTimer()
				for _, result := range q.EnqueueBatch(b.Context(), numbered(tasks, delayqueue.Request{Delay: time.Hour})) {
					if result.Err != nil {
						b.Fatal(result.Err)
					}
				}
				b.StartTimer()
				if _, err := q.Delete(b.Context(), delayqueue.DeleteOptions{}); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
