//go:build linux

package e2e_test

import (
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
)

// BenchmarkHTTP measures the built serve on a durable store. Run it with -benchtime 1x.
func BenchmarkHTTP(b *testing.B) {
	start := func(b *testing.B) replica { return shell{t: b, store: durableServer(b)}.replica() }
	b.Run("enqueue", func(b *testing.B) {
		const n = 20_000
		for b.Loop() {
			overHTTP, inGo := httpRate(b, start(b), n), callersRate(b, n)
			b.ReportMetric(overHTTP, "http/s")
			b.ReportMetric(inGo, "go/s")
			b.ReportMetric(overHTTP/inGo, "ratio")
		}
	})
	b.Run("receive", func(b *testing.B) {
		for b.Loop() {
			late := receiveSteadily(b, start(b), 2000)
			b.ReportMetric(late[0], "least-ms")
			b.ReportMetric(late[len(late)/2], "median-ms")
			b.ReportMetric(late[len(late)*99/100], "p99-ms")
		}
	})
	b.Run("idle", func(b *testing.B) {
		for b.Loop() {
			r := start(b)
			var polls sync.WaitGroup
			for range 1000 {
				polls.Go(func() {
					if status, body := r.post("/receive", `{"wait":"10s"}`); status != 200 {
						b.Errorf("got %d %s", status, body)
					}
				})
			}
			polls.Wait()
			b.ReportMetric(peakMiB(r.cmd.Process.Pid), "MiB")
		}
	})
}

func httpRate(b *testing.B, r replica, n int) float64 {
	var callers errgroup.Group
	callers.SetLimit(64)
	start := time.Now()
	for i := range n {
		callers.Go(func() error {
			if status, body := r.post("/tasks", fmt.Sprintf(`{"id":"%08d","payload":"%s"}`, i, benchPayload)); status != 201 {
				return fmt.Errorf("got %d %s", status, body)
			}
			return nil
		})
	}
	if err := callers.Wait(); err != nil {
		b.Fatal(err)
	}
	return float64(n) / time.Since(start).Seconds()
}

// receiveSteadily enqueues 200 tasks a second, each 3 s ahead, for eight workers. It
// returns how late each reached its worker, in milliseconds and in order of that.
func receiveSteadily(b *testing.B, r replica, n int) []float64 {
	lateness := make(chan float64, n)
	for range 8 {
		go func() {
			for b.Context().Err() == nil {
				for _, task := range r.receive(`{"wait":"20s"}`) {
					lateness <- float64(time.Since(task.Due)) / 1e6
					r.post("/ack", `{"receipt":"`+task.Receipt+`"}`)
				}
			}
		}()
	}
	pace := time.Tick(5 * time.Millisecond)
	for range n {
		<-pace
		go r.post("/tasks", `{"delay":"3s","payload":"`+benchPayload+`"}`)
	}
	late := make([]float64, n)
	for i := range late {
		select {
		case late[i] = <-lateness:
		case <-time.After(patience):
			b.Fatalf("only %d tasks came", i)
		}
	}
	slices.Sort(late)
	return late
}
