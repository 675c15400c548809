package delayqueue_test

import (
	"context"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue"
)

// slowCommits is a store whose commits take a fixed time, and more for each change.
// Like a real one, it gives up on a commit after five seconds.
type slowCommits struct {
	backend.Store
	roundTrip, perChange time.Duration

	mu      sync.Mutex
	largest int // the most changes in a commit that was applied
}

func (s *slowCommits) Commit(ctx context.Context, changes ...backend.Change) ([]backend.Outcome, error) {
	const timeout = 5 * time.Second
	takes := s.roundTrip + time.Duration(len(changes))*s.perChange
	time.Sleep(min(takes, timeout))
	if takes >= timeout {
		return nil, backend.ErrOutcomeUnknown
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.largest = max(s.largest, len(changes))
	return s.Store.Commit(ctx, changes...)
}

func TestAttemptsDoNotWaitBehindEnqueues(t *testing.T) {
	onFakeTime(t, func(w *world) {
		const roundTrip = 20 * time.Millisecond
		q := w.open(&slowCommits{Store: w.store, roundTrip: roundTrip}, delayqueue.Options{})
		due := w.enqueue(delayqueue.Request{Delay: time.Second}).ScheduledFor

		var enqueues sync.WaitGroup
		defer enqueues.Wait()
		request := delayqueue.Request{Delay: time.Hour, Payload: make([]byte, 200<<10)}
		for range 200 { // which keep the store busy for 17 round trips
			enqueues.Go(func() {
				time.Sleep(time.Until(due) - roundTrip)
				if _, err := q.Enqueue(w.ctx, request); err != nil {
					w.Error(err)
				}
			})
		}

		received, err := q.Receive(w.ctx, delayqueue.ReceiveOptions{Wait: time.Minute})
		w.check(err)
		if late := time.Since(due); late > 2*roundTrip { // one fires the timer, and one claims
			w.Errorf("the task was received %v late", late)
		}
		began := time.Now()
		_, err = q.Extend(w.ctx, received[0].Receipt, time.Minute)
		w.check(err)
		w.check(q.Ack(w.ctx, received[0].Receipt))
		equal(w, "the time to extend and ack", time.Since(began), 2*roundTrip)
	})
}

func TestCommitsShrinkAfterATimeoutAndGrowAgain(t *testing.T) {
	for name, row := range map[string]struct{ delay, perChange time.Duration }{
		"the store gives up":     {delay: time.Hour, perChange: 50 * time.Millisecond},
		"the timers' lease ends": {perChange: 15 * time.Millisecond},
	} {
		t.Run(name, func(t *testing.T) {
			onFakeTime(t, func(w *world) {
				store := &slowCommits{Store: w.store, roundTrip: time.Millisecond, perChange: row.perChange}
				q := w.open(store, delayqueue.Options{})
				enqueue := func(n int) {
					for _, result := range q.EnqueueBatch(w.ctx, slices.Repeat([]delayqueue.Request{{Delay: row.delay}}, n)) {
						w.check(result.Err)
					}
				}
				enqueue(250)
				store.perChange = 0
				enqueue(2000) // growing back takes up to half of these
				equal(w, "the largest commit", store.largest, backend.MaxChanges)
			})
		})
	}
}
