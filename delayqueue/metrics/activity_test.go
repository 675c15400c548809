package metrics_test

import (
	"context"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/backend/memory"
	"github.com/delayq/delayq/delayqueue"
	"github.com/delayq/delayq/delayqueue/metrics"
)

// receiveOne enqueues the task "x", and returns the receipt of its attempt.
func receiveOne(t *testing.T, q *delayqueue.Queue) string {
	must(q.Enqueue(t.Context(), delayqueue.Request{ID: "x"}))
	return must(q.Receive(t.Context(), delayqueue.ReceiveOptions{}))[0].Receipt
}

func ack(t *testing.T, q *delayqueue.Queue, receipt string) {
	t.Helper()
	if err := q.Ack(t.Context(), receipt); err != nil {
		t.Fatal(err)
	}
}

func TestAttemptsAreCountedThroughOtherStores(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		type usersStore struct{ backend.Store }
		inner := newMonitor(t, memory.New())
		otherPrefix := monitor{t, must(metrics.New(usersStore{inner.Store()}, metrics.Options{Prefix: "/other"}))}
		outer := newMonitor(t, otherPrefix.Store())
		q := outer.queue("q")
		ack(t, q, receiveOne(t, q))

		for _, m := range []monitor{inner, outer} {
			m.shows(`lateness_seconds_count{queue="q"} 1`, `attempts_total{outcome="succeeded",queue="q"} 1`)
		}
		if text := otherPrefix.shows(); strings.Contains(text, `queue="q"`) {
			t.Errorf("a queue under another prefix is counted:\n%s", text)
		}
	})
}

// lossyStore loses the answer to each guarded commit that it applies, once it is told to.
type lossyStore struct {
	backend.Store
	losing atomic.Bool
}

func (s *lossyStore) Commit(ctx context.Context, changes ...backend.Change) ([]backend.Outcome, error) {
	outcomes, err := s.Store.Commit(ctx, changes...)
	if err == nil && outcomes[0].Applied && len(changes[0].Guards) > 0 && s.losing.Load() {
		return nil, backend.ErrOutcomeUnknown
	}
	return outcomes, err
}

func TestAnAttemptIsCountedOnceThoughAnswersAreLost(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := &lossyStore{Store: memory.New()}
		m := newMonitor(t, store)
		q := m.queue("q")
		store.losing.Store(true)
		ack(t, q, receiveOne(t, q))
		m.shows(`lateness_seconds_count{queue="q"} 1`, `attempts_total{outcome="succeeded",queue="q"} 1`)
	})
}

func TestAnAbortIsCountedAndAReplaceIsNot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := newMonitor(t, memory.New())
		q := m.queue("q")
		receiveOne(t, q)
		must(q.Enqueue(t.Context(), delayqueue.Request{ID: "x", IfExists: delayqueue.Replace}))
		m.shows(`attempts_total{outcome="succeeded",queue="q"} 0`)
		must(q.Receive(t.Context(), delayqueue.ReceiveOptions{}))
		if err := q.Abort(t.Context(), "x"); err != nil {
			t.Fatal(err)
		}
		m.shows(`lateness_seconds_count{queue="q"} 2`, `run_seconds_count{queue="q"} 1`, `attempts_total{outcome="aborted",queue="q"} 1`)
	})
}

func TestAnAttemptWithOnSuccessIsCountedAsItWasStored(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := newMonitor(t, memory.New())
		q := m.queue("q")
		must(q.Enqueue(t.Context(), delayqueue.Request{}))
		refusedAtFirst := delayqueue.HandlerFunc(func(ctx context.Context, task *delayqueue.Task) error {
			change := delayqueue.Atomic{Enqueue: []delayqueue.Request{{Delay: time.Hour}}}
			if task.Attempt == 1 {
				change.Guards = []backend.Guard{backend.Present("/absent")}
			}
			return delayqueue.OnSuccess(ctx, change)
		})
		if err := q.Consume(t.Context(), refusedAtFirst, delayqueue.ConsumeOptions{Count: 1}); err != nil {
			t.Fatal(err)
		}
		m.shows(`run_seconds_count{queue="q"} 2`, `attempts_total{outcome="failed",queue="q"} 1`, `attempts_total{outcome="succeeded",queue="q"} 1`)
	})
}
