package metrics_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/backend/etcd/etcdtest"
	"github.com/delayq/delayq/backend/memory"
	"github.com/delayq/delayq/delayqueue"
	"github.com/delayq/delayq/delayqueue/lock"
	"github.com/delayq/delayq/delayqueue/metrics"
	"github.com/delayq/delayq/internal/testing/program"
)

type monitor struct {
	t *testing.T
	*metrics.Collector
}

func newMonitor(t *testing.T, store backend.Store) monitor {
	t.Cleanup(func() { _ = store.Close() })
	return monitor{t, must(metrics.New(store, metrics.Options{}))}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (m monitor) queue(name string) *delayqueue.Queue {
	q := must(delayqueue.New(m.Store(), name, delayqueue.Options{}))
	m.t.Cleanup(func() { _ = q.Close() })
	return q
}

// shows scrapes the collector, and expects lines that start with delayq_ and then each text.
func (m monitor) shows(texts ...string) string {
	m.t.Helper()
	return contains(m.t, scrape(m.Collector), texts...)
}

func scrape(collectors ...prometheus.Collector) string {
	registry, w := prometheus.NewPedanticRegistry(), httptest.NewRecorder()
	registry.MustRegister(collectors...)
	promhttp.HandlerFor(registry, promhttp.HandlerOpts{}).ServeHTTP(w, httptest.NewRequest(http.MethodGet, "/", nil))
	return w.Body.String()
}

// contains expects a scrape to have lines that start with delayq_ and then each text, and returns it.
func contains(t *testing.T, scraped string, texts ...string) string {
	t.Helper()
	for _, text := range texts {
		if !strings.Contains(scraped, "\ndelayq_"+text) {
			t.Fatalf("no %s in:\n%s", text, scraped)
		}
	}
	return scraped
}

func TestAttemptsAreCountedHoweverTheyRun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := newMonitor(t, memory.New())
		q := m.queue("q")
		must(q.Enqueue(t.Context(), delayqueue.Request{MaxAttempts: 1}))
		time.Sleep(90 * time.Second)
		m.shows(`oldest_ready_seconds{queue="q"} 90`, `tasks{queue="q",state="ready"} 1`, `consumers{queue="q"} 0`, "store_up 1")

		receipt := must(q.Receive(t.Context(), delayqueue.ReceiveOptions{}))[0].Receipt
		m.shows(`consumers{queue="q"} 1`, `leader_changes_total{queue="q"} 0`)
		must(q.Extend(t.Context(), receipt, time.Minute))
		time.Sleep(40 * time.Second)
		_ = q.Nack(t.Context(), receipt, errors.New("no"))

		must(q.Enqueue(t.Context(), delayqueue.Request{Delay: time.Minute}))
		_ = q.Consume(t.Context(), delayqueue.HandlerFunc(func(context.Context, *delayqueue.Task) error {
			time.Sleep(2 * time.Second)
			m.shows(`leader_changes_total{queue="q"} 1`, `tasks{queue="q",state="running"} 1`)
			return nil
		}), delayqueue.ConsumeOptions{Count: 1})
		m.shows(`lateness_seconds_sum{queue="q"} 90`, `lateness_seconds_count{queue="q"} 2`, `run_seconds_sum{queue="q"} 42`,
			`attempts_total{outcome="failed",queue="q"} 1`, `attempts_total{outcome="succeeded",queue="q"} 1`, `tasks{queue="q",state="dead"} 1`)
	})
}

func TestSchedulesWatchersAndLocks(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := newMonitor(t, memory.New())
		q := m.queue("q")
		_ = q.PutSchedule(t.Context(), delayqueue.Schedule{Name: "s", Expr: "@hourly"})
		for _, err := range q.Watch(t.Context(), delayqueue.WatchOptions{Name: "audit", From: 1, NoFollow: true}) {
			t.Fatal("the queue has an event, or an error:", err)
		}
		time.Sleep(3*time.Hour + time.Minute)
		m.shows(`schedule_overdue_seconds{queue="q",schedule="s"} 7260`)
		_ = q.Consume(t.Context(), delayqueue.HandlerFunc(func(context.Context, *delayqueue.Task) error { return nil }), delayqueue.ConsumeOptions{Count: 1})

		held := must(lock.Try(t.Context(), m.Store(), "job", lock.Options{}))
		for range 2 {
			_, _ = lock.Try(t.Context(), m.Store(), "job", lock.Options{})
		}
		_ = held.Release(t.Context())
		m.shows(`schedule_ticks_not_run_total{queue="q",schedule="s"} 2`, `schedule_overdue_seconds{queue="q",schedule="s"} 0`,
			`schedule_last_missed_timestamp_seconds{queue="q",schedule="s"} 9.46692e+08`,
			fmt.Sprintf(`cursor_behind_revisions{cursor="audit",queue="q"} %d`, must(q.Cursors(t.Context()))[0].Behind),
			`lock_tries_total{result="held"} 2`, `lock_tries_total{result="taken"} 1`)
	})
}

func TestLabelsAreBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := newMonitor(t, memory.New())
		for i := range 103 {
			q := m.queue(fmt.Sprint("q", i))
			must(q.Enqueue(t.Context(), delayqueue.Request{}))
			must(q.Receive(t.Context(), delayqueue.ReceiveOptions{}))
		}
		text := m.shows(`unreported{what="queues"} 3`, `lateness_seconds_count{queue="(other)"} 3`)
		if n := strings.Count(text, "\ndelayq_paused{"); n != 100 {
			t.Errorf("%d queues are reported", n)
		}
	})
}

type downStore struct{ backend.Store }

func (downStore) List(context.Context, backend.Query) (backend.Page, error) {
	return backend.Page{}, backend.ErrUnavailable
}

func TestAStoreThatIsDownStillScrapes(t *testing.T) {
	newMonitor(t, downStore{memory.New()}).shows("store_up 0", `store_errors_total{cause="unavailable"} 1`)
}

// frozenStore never answers a read.
type frozenStore struct{ backend.Store }

func (frozenStore) Get(ctx context.Context, _ ...backend.Ref) ([]backend.Entry, int64, error) {
	<-ctx.Done()
	return nil, 0, fmt.Errorf("%w: %w", backend.ErrUnavailable, ctx.Err())
}

func (s frozenStore) List(ctx context.Context, _ backend.Query) (backend.Page, error) {
	_, _, err := s.Get(ctx)
	return backend.Page{}, err
}

func TestAFrozenStoreIsReportedInTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		newMonitor(t, frozenStore{memory.New()}).shows("store_up 0", `store_errors_total{cause="unavailable"} 1`)
		if took := time.Since(began); took != 3*time.Second {
			t.Errorf("the scrape took %v, want 3s", took)
		}
	})
}

func TestAlertRules(t *testing.T) {
	promtool := program.Find(t, "promtool")
	if out, err := exec.Command(promtool, "test", "rules", "testdata/alerts_test.yml").CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, out)
	}

	m := newMonitor(t, etcdtest.New(t))
	_ = m.queue("q").PutSchedule(t.Context(), delayqueue.Schedule{Name: "s", Expr: "@hourly"})
	var used []string
	for _, match := range regexp.MustCompile(`delayq_(\w+)`).FindAllStringSubmatch(string(must(os.ReadFile("alerts.yml"))), -1) {
		used = append(used, match[1])
	}
	lint := exec.Command(promtool, "check", "metrics")
	lint.Stdin = strings.NewReader(contains(t, scrape(m.Collector, metrics.NewOutboxOf(fixedOutbox{}.Stats)), used...))
	if out, err := lint.CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, out)
	}
}
