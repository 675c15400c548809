//go:build linux

package e2e_test

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
)

// BenchmarkHTTP measures the built serve on a durable store, with a scoped token. Run it with -benchtime 1x.
func BenchmarkHTTP(b *testing.B) {
	start := func(b *testing.B) replica {
		r := shell{t: b, store: durableServer(b)}.replica("--token-file", tokenFile(b, "name=bench", "queues=mail-*,default", "can=enqueue,work"))
		r.token = token
		return r
	}
	b.Run("enqueue", func(b *testing.B) {
		const n = 20_000
		for b.Loop() {
			single, inGo, batched := httpRate(b, start(b), n, 1), callersRate(b, n), httpRate(b, start(b), n, 10)
			b.ReportMetric(inGo, "go/s")
			b.ReportMetric(single, "http/s")
			b.ReportMetric(single/inGo, "ratio")
			b.ReportMetric(batched/inGo, "ratio-by-ten")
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

// httpRate is how fast 64 callers enqueue. Each writes to a connection of its own, as
// load generators do, to leave the servers more of the cores than an http.Client would.
func httpRate(b *testing.B, r replica, n, perRequest int) float64 {
	var callers errgroup.Group
	start := time.Now()
	for caller := range 64 {
		callers.Go(func() error {
			conn, err := net.Dial("tcp", strings.TrimPrefix(r.url, "http://"))
			if err != nil {
				return err
			}
			defer conn.Close()
			answers := bufio.NewReader(conn)
			for i := caller * perRequest; i < n && err == nil; i += 64 * perRequest {
				route, body := enqueueRequest(i, perRequest)
				fmt.Fprintf(conn, "POST /v1/queues/default%s HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer %s\r\nContent-Length: %d\r\n\r\n%s",
					route, r.token, len(body), body)
				err = readStored(answers)
			}
			return err
		})
	}
	if err := callers.Wait(); err != nil {
		b.Fatal(err)
	}
	return float64(n) / time.Since(start).Seconds()
}

func enqueueRequest(first, count int) (route, body string) {
	tasks := make([]string, count)
	for i := range tasks {
		tasks[i] = fmt.Sprintf(`{"id":"%08d","payload":"%s"}`, first+i, benchPayload)
	}
	if count == 1 {
		return "/tasks", tasks[0]
	}
	return "/tasks/batch", `{"tasks":[` + strings.Join(tasks, ",") + `]}`
}

func readStored(answers *bufio.Reader) error {
	response, err := http.ReadResponse(answers, nil)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if response.StatusCode >= 300 || bytes.Contains(body, []byte(`"error"`)) {
		return fmt.Errorf("got %s %s", response.Status, body)
	}
	return err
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
