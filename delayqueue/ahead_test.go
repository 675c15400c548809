package delayqueue_test

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue"
)

// distant is a store whose commits take between one and two round trips.
type distant struct {
	backend.Store
	commits atomic.Int64
}

const roundTrip = 10 * time.Millisecond

func (d *distant) Commit(ctx context.Context, changes ...backend.Change) ([]backend.Outcome, error) {
	time.Sleep(roundTrip + roundTrip*time.Duration(d.commits.Add(1)%3)/2)
	return d.Store.Commit(ctx, changes...)
}

// backlog enqueues a task of each kind, in order of ID, and makes the store distant.
func (w *world) backlog(attempts int, kinds ...string) (first *delayqueue.Task) {
	for i, kind := range kinds {
		task := w.enqueue(delayqueue.Request{ID: fmt.Sprintf("%04d", i), Kind: kind, MaxAttempts: attempts})
		if i == 0 {
			first = task
		}
	}
	w.store = &distant{Store: w.store}
	return first
}

func TestQuickHandlersDoNotWaitForEachClaim(t *testing.T) {
	onFakeTime(t, func(w *world) {
		const tasks, handlers = 400, 4
		first, began := w.backlog(2, slices.Repeat([]string{"quick"}, tasks)...), time.Now()
		var running atomic.Int64
		w.consume(delayqueue.ConsumeOptions{Concurrency: handlers}, func(context.Context, *delayqueue.Task) error {
			defer running.Add(-1)
			if n := running.Add(1); n > handlers {
				w.Errorf("%d handlers run at once", n)
			}
			time.Sleep(time.Millisecond)
			return nil
		})
		w.await(first.Revision, tasks, delayqueue.EventDone)
		if took, waiting := time.Since(began), tasks/handlers*roundTrip; took >= waiting {
			w.Errorf("took %v, want less than the %v of a round trip for each handler's turn", took, waiting)
		}
	})
}

func TestTasksClaimedAheadGoBackWhenHandlersTurnSlow(t *testing.T) {
	onFakeTime(t, func(w *world) {
		const quick, slow, handlers = 40, 40, 4
		first := w.backlog(2, slices.Concat(slices.Repeat([]string{"quick"}, quick), slices.Repeat([]string{"slow"}, slow))...)
		w.consume(delayqueue.ConsumeOptions{Concurrency: handlers}, func(_ context.Context, task *delayqueue.Task) error {
			if task.Kind == "slow" {
				time.Sleep(time.Minute)
			}
			return nil
		})
		w.await(first.Revision, 1, delayqueue.EventReleased)
		time.Sleep(10 * time.Second)
		equal(w, "running", w.stats().Running, handlers)
		for _, done := range w.await(first.Revision, quick+slow, delayqueue.EventDone) {
			equal(w, "the attempts used", done.Task.Attempt, 1)
		}
	})
}

func TestOneQuickHandlerKeepsDueOrder(t *testing.T) {
	onFakeTime(t, func(w *world) {
		const tasks = 100
		first := w.backlog(2, slices.Repeat([]string{"quick"}, tasks)...)
		ran := make(chan string, tasks)
		w.consume(delayqueue.ConsumeOptions{Concurrency: 1}, func(_ context.Context, task *delayqueue.Task) error {
			ran <- task.ID
			return nil
		})
		w.await(first.Revision, tasks, delayqueue.EventDone)
		for i := range tasks {
			equal(w, "the next task", receive(w, ran), fmt.Sprintf("%04d", i))
		}
	})
}

func TestTasksWithOneAttemptAreNotClaimedAhead(t *testing.T) {
	onFakeTime(t, func(w *world) {
		const quick, slow, handlers = 40, 40, 4
		w.backlog(1, slices.Concat(slices.Repeat([]string{"quick"}, quick), slices.Repeat([]string{"slow"}, slow))...)
		started := make(chan struct{}, slow)
		w.consume(delayqueue.ConsumeOptions{Concurrency: handlers}, func(_ context.Context, task *delayqueue.Task) error {
			if task.Kind == "slow" {
				started <- struct{}{}
				time.Sleep(10 * time.Second)
			}
			return nil
		})
		for range handlers {
			receive(w, started)
		}
		time.Sleep(4 * roundTrip)
		equal(w, "running", w.stats().Running, handlers)
	})
}
