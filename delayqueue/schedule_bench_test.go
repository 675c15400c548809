package delayqueue_test

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/backend/etcd"
	"github.com/delayq/delayq/backend/etcd/embedded"
	"github.com/delayq/delayq/delayqueue"
)

// BenchmarkTicks measures a consumer beside schedules that are far off, on an etcd
// that syncs to disk: what it asks of the store while idle for four seconds, and
// how late its handler starts for one schedule and for 20 that tick together.
// Run it with -benchtime 1x.
func BenchmarkTicks(b *testing.B) {
	for _, stored := range []int{10, 10_000} {
		b.Run(fmt.Sprint("stored=", stored), func(b *testing.B) {
			bench := newTickBench(b)
			bench.put("far", stored, fmt.Sprintf("0 0 1 %d *", time.Now().AddDate(0, 6, 0).Month()))
			bench.consume()
			bench.reportIdle(4 * time.Second)
			bench.reportLateness(1, 5)
			bench.reportLateness(20, 3)
			b.ReportMetric(0, "ns/op")
		})
	}
}

// BenchmarkTicksInOneSecond measures how late the last handler starts when 10,000 schedules
// tick together. Run it with -benchtime 1x.
func BenchmarkTicksInOneSecond(b *testing.B) {
	const schedules = 10_000
	bench := newTickBench(b)
	at := time.Now().UTC().Add(10 * time.Second)
	bench.put("near", schedules, fmt.Sprintf("%d %d %d * * *", at.Second(), at.Minute(), at.Hour()))
	bench.consume()
	b.ReportMetric(slices.Max(bench.awaitTicks(schedules)).Seconds(), "worst-s")
	b.ReportMetric(0, "ns/op")
}

type tickBench struct {
	b     *testing.B
	q     *delayqueue.Queue
	store *tallied
	late  chan time.Duration
}

func newTickBench(b *testing.B) tickBench {
	b.Helper()
	server, err := embedded.Start(b.Context(), embedded.Options{Dir: b.TempDir()})
	if err != nil {
		b.Fatal(err)
	}
	b.Cleanup(func() { _ = server.Close() })
	opened, err := etcd.Open(b.Context(), server.URL())
	if err != nil {
		b.Fatal(err)
	}
	b.Cleanup(func() { _ = opened.Close() })
	store := &tallied{metered: metered{opened, new(atomic.Int64)}}
	q, err := delayqueue.New(store, "ticks", delayqueue.Options{})
	if err != nil {
		b.Fatal(err)
	}
	b.Cleanup(func() { _ = q.Close() })
	return tickBench{b, q, store, make(chan time.Duration, 1000)}
}

// put stores count schedules, numbered after a prefix.
func (t tickBench) put(prefix string, count int, expr string) {
	var puts errgroup.Group
	puts.SetLimit(128)
	for i := range count {
		puts.Go(func() error {
			return t.q.PutSchedule(t.b.Context(), delayqueue.Schedule{Name: fmt.Sprint(prefix, i), Expr: expr, Zone: "UTC"})
		})
	}
	if err := puts.Wait(); err != nil {
		t.b.Fatal(err)
	}
}

// consume starts a consumer, which runs until the benchmark ends.
func (t tickBench) consume() {
	handler := delayqueue.HandlerFunc(func(_ context.Context, task *delayqueue.Task) error {
		t.late <- time.Since(task.ScheduledFor)
		return nil
	})
	var consumer errgroup.Group
	consumer.Go(func() error { return t.q.Consume(t.b.Context(), handler, delayqueue.ConsumeOptions{}) })
	t.b.Cleanup(func() {
		if err := consumer.Wait(); err != nil {
			t.b.Error(err)
		}
	})
}

// reportIdle includes the consumer's start, so that a load of every schedule would show.
func (t tickBench) reportIdle(span time.Duration) {
	calls, bytes := t.store.calls.Load(), t.store.bytes.Load()
	time.Sleep(span)
	t.b.ReportMetric(float64(t.store.calls.Load()-calls), "idle-calls")
	t.b.ReportMetric(float64(t.store.bytes.Load()-bytes), "idle-bytes")
}

// reportLateness makes some schedules tick each second, those of an earlier call among them.
func (t tickBench) reportLateness(schedules, seconds int) {
	t.put("near", schedules, "* * * * * *")
	late := t.awaitTicks(schedules * seconds)
	slices.Sort(late)
	t.b.ReportMetric(late[len(late)/2].Seconds()*1000, fmt.Sprint("median-ms/", schedules, "-at-once"))
	t.b.ReportMetric(late[len(late)-1].Seconds()*1000, fmt.Sprint("worst-ms/", schedules, "-at-once"))
}

// awaitTicks returns the lateness of the next ticks that run.
func (t tickBench) awaitTicks(count int) []time.Duration {
	late := make([]time.Duration, count)
	for i := range late {
		select {
		case late[i] = <-t.late:
		case <-time.After(time.Minute):
			t.b.Fatalf("only %d of %d ticks ran", i, count)
		}
	}
	return late
}

// tallied is a store that counts the calls that a consumer repeats, and the bytes that it reads.
type tallied struct {
	metered
	calls atomic.Int64
}

func (s *tallied) Get(ctx context.Context, refs ...backend.Ref) ([]backend.Entry, int64, error) {
	s.calls.Add(1)
	return s.metered.Get(ctx, refs...)
}

func (s *tallied) List(ctx context.Context, query backend.Query) (backend.Page, error) {
	s.calls.Add(1)
	return s.metered.List(ctx, query)
}

func (s *tallied) Count(ctx context.Context, ranges ...backend.Range) ([]int64, error) {
	s.calls.Add(1)
	return s.Store.Count(ctx, ranges...)
}

func (s *tallied) Commit(ctx context.Context, changes ...backend.Change) ([]backend.Outcome, error) {
	s.calls.Add(1)
	outcomes, err := s.Store.Commit(ctx, changes...)
	for _, outcome := range outcomes {
		s.count(outcome.Entries)
	}
	return outcomes, err
}

func (s *tallied) Renew(ctx context.Context, lease backend.Lease) error {
	s.calls.Add(1)
	return s.Store.Renew(ctx, lease)
}

func (s *tallied) Watch(ctx context.Context, keys backend.Range, from int64) iter.Seq2[backend.Update, error] {
	s.calls.Add(1)
	return func(yield func(backend.Update, error) bool) {
		for update, err := range s.Store.Watch(ctx, keys, from) {
			s.count(update.Entries)
			if !yield(update, err) {
				return
			}
		}
	}
}
