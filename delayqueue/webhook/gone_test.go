package webhook_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/delayq/delayq/backend/memory"
	"github.com/delayq/delayq/delayqueue"
	"github.com/delayq/delayq/delayqueue/webhook"
)

// goneEndpoint answers 410 with no socket, so that time can be fake.
type goneEndpoint struct{ requests atomic.Int64 }

func (e *goneEndpoint) RoundTrip(*http.Request) (*http.Response, error) {
	e.requests.Add(1)
	return &http.Response{StatusCode: http.StatusGone, Body: http.NoBody}, nil
}

func (e *goneEndpoint) handler(t *testing.T, onGone func()) delayqueue.Handler {
	t.Helper()
	handler, err := webhook.New(webhook.Options{URL: "http://localhost/hook", Secrets: []string{secret("a")}, Transport: e, OnGone: onGone})
	if err != nil {
		t.Fatal(err)
	}
	return handler
}

// queueOf returns a queue of tasks that one failure would make dead.
func queueOf(t *testing.T, tasks int, notAfter time.Time) *delayqueue.Queue {
	t.Helper()
	store := memory.New()
	q, err := delayqueue.New(store, "hooks", delayqueue.Options{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = errors.Join(q.Close(), store.Close()) })
	for i := range tasks {
		if _, err := q.Enqueue(t.Context(), delayqueue.Request{ID: fmt.Sprint(i), MaxAttempts: 1, NotAfter: notAfter}); err != nil {
			t.Fatal(err)
		}
	}
	return q
}

func wantWaiting(t *testing.T, q *delayqueue.Queue, count int) []*delayqueue.Task {
	t.Helper()
	var tasks []*delayqueue.Task
	for i := range count {
		task, err := q.Get(t.Context(), fmt.Sprint(i))
		if err != nil || task.State != delayqueue.StateScheduled && task.State != delayqueue.StateReady || task.Attempt != 0 {
			t.Fatalf("got %+v, %v; want it waiting with no attempt used", task, err)
		}
		tasks = append(tasks, task)
	}
	return tasks
}

func TestAConsumerThatStopsAtA410LeavesEveryTaskDue(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const tasks, concurrency = 40, 4
		q := queueOf(t, tasks, time.Time{})
		ctx, stop := context.WithCancel(t.Context())
		defer stop()
		var endpoint goneEndpoint
		var calls atomic.Int64
		handler := endpoint.handler(t, func() { calls.Add(1); stop() })
		if err := q.Consume(ctx, handler, delayqueue.ConsumeOptions{Concurrency: concurrency}); err != nil {
			t.Fatal(err)
		}
		if calls.Load() != 1 || endpoint.requests.Load() > concurrency {
			t.Errorf("got %d calls of OnGone and %d requests", calls.Load(), endpoint.requests.Load())
		}
		for _, task := range wantWaiting(t, q, tasks) {
			if task.Due.After(time.Now()) {
				t.Errorf("task %s is not due until %v", task.ID, task.Due)
			}
		}
	})
}

func TestAConsumerThatGoesOnAfterA410SendsNothingAndLosesNothing(t *testing.T) {
	for name, c := range map[string]struct{ runFor, expiresIn time.Duration }{
		"for ten minutes":     {runFor: 10*time.Minute + time.Second, expiresIn: time.Hour},
		"close to its expiry": {runFor: 20 * time.Second, expiresIn: 30 * time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				q := queueOf(t, 3, time.Now().Add(c.expiresIn))
				ctx, stop := context.WithTimeout(t.Context(), c.runFor)
				defer stop()
				var endpoint goneEndpoint
				handler := endpoint.handler(t, nil)
				if err := q.Consume(ctx, handler, delayqueue.ConsumeOptions{Concurrency: 1}); err != nil {
					t.Fatal(err)
				}
				for _, task := range wantWaiting(t, q, 3) {
					if why := task.History[0].Error; !strings.Contains(why, "410 Gone") {
						t.Errorf("the history says %q", why)
					}
				}
				if err := handler.Handle(t.Context(), new(delayqueue.Task)); !errors.Is(err, webhook.ErrGone) || endpoint.requests.Load() != 1 {
					t.Errorf("got %v after %d requests", err, endpoint.requests.Load())
				}
			})
		})
	}
}
