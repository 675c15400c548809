package delayqueue_test

import (
	"context"
	"slices"
	"strings"
	"sync"
	"testing/synctest"
	"time"

	"github.com/delayq/delayq/delayqueue"
)

func (w *world) rule(rule delayqueue.GroupRule) {
	w.Helper()
	w.check(w.q.SetGroup(w.ctx, rule))
}

// enqueueIn enqueues tasks that are due now, one after another.
func (w *world) enqueueIn(group string, priority int, ids ...string) {
	w.Helper()
	for _, id := range ids {
		w.enqueue(delayqueue.Request{ID: id, Group: group, Priority: priority})
	}
}

// enqueueBacklog enqueues many tasks at once. It is for the memory backend.
func (w *world) enqueueBacklog(requests []delayqueue.Request) {
	w.Helper()
	for _, result := range w.q.EnqueueBatch(w.ctx, requests) {
		w.check(result.Err)
	}
}

// runInTurn runs some tasks with one handler, and returns their IDs in order.
func (w *world) runInTurn(count int) string {
	w.Helper()
	var ran []string
	w.check(w.q.Consume(w.ctx, delayqueue.HandlerFunc(func(_ context.Context, task *delayqueue.Task) error {
		ran = append(ran, task.ID)
		return nil
	}), delayqueue.ConsumeOptions{Concurrency: 1, Count: count}))
	return strings.Join(ran, " ")
}

// wantStarts checks, on fake time, which handlers have started since the last call.
func (w *world) wantStarts(deliveries <-chan delivery, want ...string) map[string]delivery {
	w.Helper()
	synctest.Wait()
	started, ids := make(map[string]delivery), []string{}
	for len(deliveries) > 0 {
		d := <-deliveries
		started[d.ID], ids = d, append(ids, d.ID)
	}
	if slices.Sort(ids); !slices.Equal(ids, want) {
		w.Fatalf("the tasks %v have started, want %v", ids, want)
	}
	return started
}

// atWork counts the handlers that are at work in each group.
type atWork struct {
	mu        sync.Mutex
	now, most map[string]int
	starts    map[string][]time.Time
}

// handler returns one that takes some time for each task.
func (a *atWork) handler(length time.Duration) delayqueue.HandlerFunc {
	return func(_ context.Context, task *delayqueue.Task) error {
		defer a.begin(task)()
		time.Sleep(length)
		return nil
	}
}

func (a *atWork) begin(task *delayqueue.Task) (end func()) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.now == nil {
		a.now, a.most, a.starts = make(map[string]int), make(map[string]int), make(map[string][]time.Time)
	}
	group := task.Group
	a.now[group]++
	a.most[group], a.starts[group] = max(a.most[group], a.now[group]), append(a.starts[group], task.Started)
	return func() {
		a.mu.Lock()
		defer a.mu.Unlock()
		a.now[group]--
	}
}

// of returns the most handlers that a group has had at once, and its start times in order.
func (a *atWork) of(group string) (most int, starts []time.Time) {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.most[group], slices.SortedFunc(slices.Values(a.starts[group]), time.Time.Compare)
}

// wantWithinRate checks the promised bound in every period.
func (w *world) wantWithinRate(starts []time.Time, rate float64) {
	w.Helper()
	// The periods that end at each start are covered by the one that is furthest ahead of the rate.
	worst := 0
	for i, at := range starts {
		period := at.Sub(starts[worst]).Seconds()
		if float64(i-worst+1) > rate*(period+0.1)+1 {
			w.Fatalf("%d tasks started in %.3f s, at a rate of %v", i-worst+1, period, rate)
		}
		if float64(i-worst) < rate*period {
			worst = i
		}
	}
}
