//go:build linux

package e2e_test

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/backend/etcd"
	"github.com/delayq/delayq/delayqueue"
)

const incidentTasks = 100_000

// BenchmarkUndo cancels 100,000 tasks and undoes that, on a durable server, while other tasks of
// the same queue fall due. It then kills an undo and runs it again. Run it with -benchtime 1x.
func BenchmarkUndo(b *testing.B) {
	for b.Loop() {
		url := durableServer(b)
		_, q := openBenchQueue(b, url)
		runMeasured(b, []string{"--store", url, "enqueue", "--file", writeTasks(b, incidentTasks), "--in", "24h", "--kind", "mistake"})
		want := func(waiting int64) {
			if count, err := q.Count(b.Context(), delayqueue.Filter{State: delayqueue.StateScheduled, Since: time.Now().Add(time.Hour)}); err != nil || count.Count != waiting {
				b.Fatalf("%d tasks wait, want %d; the error is %v", count.Count, waiting, err)
			}
		}
		measure := func(name string, args ...string) {
			stop := startOtherTasks(b, q)
			took, peak := runMeasured(b, append([]string{"--store", url}, args...))
			late := stop()
			b.ReportMetric(took.Seconds(), name+"-s")
			b.ReportMetric(peak, name+"-MiB")
			b.ReportMetric(late[len(late)*99/100], name+"-p99-late-ms")
			b.ReportMetric(late[len(late)-1], name+"-max-late-ms")
		}
		measure("cancel", "cancel", "--kind", "mistake")
		want(0)
		measure("undo", "undo", latestUndoToken(b, url))
		want(incidentTasks)

		runMeasured(b, []string{"--store", url, "cancel", "--kind", "mistake"})
		token := latestUndoToken(b, url)
		killAtFirstOutput(b, "--store", url, "undo", token)
		runMeasured(b, []string{"--store", url, "undo", token})
		want(incidentTasks)
	}
}

func openBenchQueue(b *testing.B, url string) (backend.Store, *delayqueue.Queue) {
	store, err := etcd.Open(b.Context(), url)
	if err != nil {
		b.Fatal(err)
	}
	b.Cleanup(func() { _ = store.Close() })
	q, err := delayqueue.New(store, "default", delayqueue.Options{})
	if err != nil {
		b.Fatal(err)
	}
	b.Cleanup(func() { _ = q.Close() })
	return store, q
}

const benchRoot = "/delayq/v1/q/default/"

// firstEntry returns the first key in one of the queue's folders.
func firstEntry(b *testing.B, store backend.Store, folder string) backend.Entry {
	page, err := store.List(b.Context(), backend.Query{Range: backend.Prefix(benchRoot + folder), Limit: 1})
	if err != nil || len(page.Entries) == 0 {
		b.Fatalf("no key in %s; the error is %v", folder, err)
	}
	return page.Entries[0]
}

// latestUndoToken reads the token off the marks, since runMeasured keeps no output.
func latestUndoToken(b *testing.B, url string) string {
	store, _ := openBenchQueue(b, url)
	call, _, _ := strings.Cut(strings.TrimPrefix(firstEntry(b, store, "undo/").Key, benchRoot+"undo/"), "/")
	return call + ".default"
}

func killAtFirstOutput(b *testing.B, args ...string) {
	cmd := exec.Command(filepath.Join(binDir, "delayq"), args...)
	out, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err == nil {
		_, err = out.Read(make([]byte, 1))
		_ = cmd.Process.Kill()
	}
	if cmd.Wait() == nil || err != nil {
		b.Fatalf("the command was not killed at its work: %v", err)
	}
}

// startOtherTasks enqueues and runs 50 tasks a second, each due a second later. It returns once
// the first has run. Stop waits for the rest, and returns how late each was in milliseconds, sorted.
func startOtherTasks(b *testing.B, q *delayqueue.Queue) (stop func() []float64) {
	ran := make(chan float64, 1<<16)
	consuming, stopConsuming := context.WithCancel(b.Context())
	var consumer, producer sync.WaitGroup
	consumer.Go(func() {
		_ = q.Consume(consuming, delayqueue.HandlerFunc(func(_ context.Context, t *delayqueue.Task) error {
			ran <- time.Since(t.Due).Seconds() * 1000
			return nil
		}), delayqueue.ConsumeOptions{})
	})
	producing, stopProducing := context.WithCancel(b.Context())
	enqueued := 0
	producer.Go(func() {
		for tick := time.Tick(20 * time.Millisecond); producing.Err() == nil; <-tick {
			if _, err := q.Enqueue(b.Context(), delayqueue.Request{Delay: time.Second}); err != nil {
				b.Error(err)
				return
			}
			enqueued++
		}
	})
	<-ran
	return func() (late []float64) {
		stopProducing()
		producer.Wait()
		for range enqueued - 1 {
			late = append(late, <-ran)
		}
		stopConsuming()
		consumer.Wait()
		slices.Sort(late)
		return late
	}
}

// BenchmarkErrors counts the errors of 100,000 dead tasks on a durable server. They are copies of
// one that has failed once, or ten times, which fills its history. Run it with -benchtime 1x.
func BenchmarkErrors(b *testing.B) {
	for _, attempts := range []int{1, 10} {
		b.Run(fmt.Sprint("attempts=", attempts), func(b *testing.B) {
			for b.Loop() {
				url := durableServer(b)
				store, q := openBenchQueue(b, url)
				failOneTask(b, q, attempts)
				copyDeadTask(b, store)
				took, peak := runMeasured(b, []string{"--store", url, "errors"})
				b.ReportMetric(took.Seconds(), "errors-s")
				b.ReportMetric(peak, "errors-MiB")
				if counts, err := q.Errors(b.Context(), delayqueue.ErrorsOptions{}); err != nil || counts.Errors[0].Dead != incidentTasks {
					b.Fatalf("the counts are %+v, and the error is %v", counts, err)
				}
			}
		})
	}
}

func failOneTask(b *testing.B, q *delayqueue.Queue, attempts int) {
	if _, err := q.Enqueue(b.Context(), delayqueue.Request{ID: "x", Payload: []byte(benchPayload), MaxAttempts: attempts}); err != nil {
		b.Fatal(err)
	}
	ctx, stop := context.WithCancel(b.Context())
	var consumer sync.WaitGroup
	defer consumer.Wait()
	defer stop()
	consumer.Go(func() {
		_ = q.Consume(ctx, delayqueue.HandlerFunc(func(_ context.Context, t *delayqueue.Task) error {
			return delayqueue.RetryAfter(time.Millisecond, fmt.Errorf(`Post "https://pay.test/orders/%d": dial tcp 10.0.3.7:443: connect: connection refused`, t.Token))
		}), delayqueue.ConsumeOptions{})
	})
	if _, err := q.Wait(ctx, "x"); err != nil {
		b.Fatal(err)
	}
}

func copyDeadTask(b *testing.B, store backend.Store) {
	record, index := firstEntry(b, store, "task/"), firstEntry(b, store, "dead/")
	var writes []backend.Write
	for i := range incidentTasks - 1 {
		writes = append(writes, backend.Put(fmt.Sprint(record.Key, i), record.Value, 0), backend.Put(fmt.Sprint(index.Key, i), nil, 0))
	}
	for some := range slices.Chunk(writes, backend.MaxOperations) {
		if _, err := store.Commit(b.Context(), backend.Change{Writes: some}); err != nil {
			b.Fatal(err)
		}
	}
}
