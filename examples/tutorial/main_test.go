package main

import (
	"context"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/backend/etcd/etcdtest"
	"github.com/delayq/delayq/backend/memory"
	"github.com/delayq/delayq/delayqueue"
)

func TestWhatBecomesOfAReminder(t *testing.T) {
	const put = "PUT /reminders/1?to=ann@example.com&in=1h"
	for name, c := range map[string]struct {
		requests []string
		state    delayqueue.State
		attempts int
		after    time.Duration
	}{
		"sent on time":    {[]string{put}, delayqueue.StateDone, 1, time.Hour},
		"moved":           {[]string{put, "PUT /reminders/1?to=ann@example.com&in=2h"}, delayqueue.StateDone, 1, 2 * time.Hour},
		"cancelled":       {[]string{put, "DELETE /reminders/1"}, delayqueue.StateCancelled, 0, 0},
		"a wrong address": {[]string{"PUT /reminders/1?to=nobody&in=1s"}, delayqueue.StateDead, 1, time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				q, start := startReplica(t.Context(), t, newStore(t)), time.Now()
				for _, request := range c.requests {
					wantStatus(t, q, request, http.StatusNoContent)
				}
				task, err := q.Wait(t.Context(), "1")
				check(t, err)
				if task.State != c.state || task.Attempt != c.attempts || time.Since(start) != c.after {
					t.Errorf("%s after %d attempts and %v, want %+v", task.State, task.Attempt, time.Since(start), c)
				}
			})
		})
	}
}

func TestRequestsThatAreRefused(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q := startReplica(t.Context(), t, newStore(t))
		wantStatus(t, q, "PUT /reminders/1?in=soon", http.StatusBadRequest)
		wantStatus(t, q, "PUT /reminders/"+strings.Repeat("x", 300)+"?in=1s", http.StatusBadRequest)
		wantStatus(t, q, "DELETE /reminders/1", http.StatusNotFound)
		check(t, q.Close())
		wantStatus(t, q, "PUT /reminders/1?in=1s", http.StatusServiceUnavailable)
	})
}

func TestTheStandbyGoesOnWithoutTheLeader(t *testing.T) {
	for name, c := range map[string]struct {
		killed      bool
		least, most time.Duration // how late the reminder may be
	}{
		"stopped": {false, 0, 0},
		"killed":  {true, time.Second, 2 * time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				store := newStore(t)
				leader := &killableStore{Store: store}
				ctx, stop := context.WithCancel(t.Context())
				startReplica(ctx, t, leader)
				q := startReplica(t.Context(), t, store)
				wantStatus(t, q, "PUT /reminders/1?to=ann@example.com&in=3s", http.StatusNoContent)

				leader.killed.Store(c.killed)
				stop()
				task, err := q.Wait(t.Context(), "1")
				check(t, err)
				if late := time.Since(task.ScheduledFor); task.State != delayqueue.StateDone || late < c.least || late > c.most {
					t.Errorf("%s and %v late, want done and %v to %v late", task.State, late, c.least, c.most)
				}
			})
		})
	}
}

func TestTheServiceRunsOnEtcdAndStopsCleanly(t *testing.T) {
	storeURL := etcdtest.Start(t, etcdtest.Options{}).URL()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	ctx, stop := context.WithTimeout(t.Context(), time.Minute)
	defer stop()
	stopped := make(chan error, 1)
	go func() { stopped <- run(ctx, storeURL, listener) }()

	call := func(method, path string) string {
		request, err := http.NewRequestWithContext(ctx, method, "http://"+listener.Addr().String()+path, nil)
		check(t, err)
		response, err := http.DefaultClient.Do(request)
		check(t, err)
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		check(t, err)
		return string(body)
	}
	call(http.MethodPut, "/reminders/1?to=ann@example.com&in=1h")
	const want = `delayq_tasks{queue="reminders",state="scheduled"} 1`
	if got := call(http.MethodGet, "/metrics"); !strings.Contains(got, want) {
		t.Errorf("the metrics lack %s:\n%s", want, got)
	}
	stop()
	check(t, <-stopped)
}

// killableStore writes nothing more once its process is killed. Nor does it renew or revoke a lease.
type killableStore struct {
	backend.Store
	killed atomic.Bool
}

func (s *killableStore) Commit(ctx context.Context, changes ...backend.Change) ([]backend.Outcome, error) {
	if s.killed.Load() {
		return nil, backend.ErrUnavailable
	}
	return s.Store.Commit(ctx, changes...)
}

func (s *killableStore) Renew(ctx context.Context, lease backend.Lease) error {
	if s.killed.Load() {
		return backend.ErrUnavailable
	}
	return s.Store.Renew(ctx, lease)
}

func (s *killableStore) Revoke(ctx context.Context, lease backend.Lease) error {
	if s.killed.Load() {
		return backend.ErrUnavailable
	}
	return s.Store.Revoke(ctx, lease)
}

func newStore(t *testing.T) backend.Store {
	store := memory.New()
	t.Cleanup(func() { _ = store.Close() })
	return store
}

// startReplica returns once the replica leads or stands by.
func startReplica(ctx context.Context, t *testing.T, store backend.Store) *delayqueue.Queue {
	t.Helper()
	q, err := delayqueue.New(store, "reminders", delayqueue.Options{})
	check(t, err)
	t.Cleanup(func() { _ = q.Close() })
	go func() { _ = consume(ctx, q) }()
	synctest.Wait()
	return q
}

func wantStatus(t *testing.T, q *delayqueue.Queue, request string, want int) {
	t.Helper()
	method, target, _ := strings.Cut(request, " ")
	response := httptest.NewRecorder()
	routes(q).ServeHTTP(response, httptest.NewRequest(method, target, nil))
	if response.Code != want {
		t.Fatalf("%s: got %d %s, want %d", request, response.Code, response.Body, want)
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
