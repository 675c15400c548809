package recipes

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/delayq/delayq/delayqueue"
	"github.com/delayq/delayq/delayqueue/queuetest"
)

func TestEditsAreIndexedTogether(t *testing.T) {
	for name, c := range map[string]struct {
		edits int // 20 seconds apart
		want  []time.Duration
	}{
		"one edit":                 {1, []time.Duration{30 * time.Second}},
		"a few edits":              {4, []time.Duration{90 * time.Second}},
		"edits up to the limit":    {15, []time.Duration{5 * time.Minute}},
		"edits that go on past it": {19, []time.Duration{5 * time.Minute, 390 * time.Second}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				q, runs := queuetest.NewQueue(t), newStopwatch()
				var mux delayqueue.Mux
				Reindex.Register(&mux, func(context.Context, *delayqueue.Task, string) error {
					runs.record()
					return nil
				})
				startConsumer(t, q, &mux)
				for range c.edits {
					check(t, DocumentEdited(t.Context(), q, "7"))
					pass(20 * time.Second)
				}
				pass(time.Hour)
				if got := runs.times(); !slices.Equal(got, c.want) {
					t.Errorf("indexed at %v, want %v", got, c.want)
				}
			})
		})
	}
}

func TestThreeReplicasKeepToTenCallsASecond(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q, calls := queuetest.NewQueue(t), newStopwatch()
		for range 3 {
			var mux delayqueue.Mux
			check(t, SetUpGeocoding(t.Context(), q, &mux, func(context.Context, string) error {
				calls.record()
				return nil
			}))
			startConsumer(t, q, &mux)
		}
		const addresses = 40
		for range addresses {
			_, err := Geocode.Enqueue(t.Context(), q, "1 High Street", delayqueue.Request{})
			check(t, err)
		}
		pass(6 * time.Second)

		times := calls.times()
		if len(times) != addresses {
			t.Fatalf("got %d calls, want %d", len(times), addresses)
		}
		for i := 10; i < len(times); i++ {
			if times[i]-times[i-10] <= time.Second {
				t.Fatalf("11 calls within a second: %v", times[i-10:i+1])
			}
		}
	})
}

func TestARefusedCallWaitsAndUsesNoAttempt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q, calls := queuetest.NewQueue(t), newStopwatch()
		var mux delayqueue.Mux
		check(t, SetUpGeocoding(t.Context(), q, &mux, func(context.Context, string) error {
			if calls.record(); len(calls.times()) == 1 {
				return fmt.Errorf("geocode: %w", &TooManyRequestsError{RetryAfter: time.Minute})
			}
			return nil
		}))
		startConsumer(t, q, &mux)
		task, err := Geocode.Enqueue(t.Context(), q, "1 High Street", delayqueue.Request{MaxAttempts: 1})
		check(t, err)
		task, err = q.Wait(t.Context(), task.ID)
		check(t, err)
		if got := calls.times(); task.State != delayqueue.StateDone || !slices.Equal(got, []time.Duration{0, time.Minute}) {
			t.Errorf("%s after calls at %v, want done after a second call a minute later", task.State, got)
		}
	})
}

func TestMoveRunsEachTaskOnceAtItsTimeDespiteACrash(t *testing.T) {
	for crashAt := range 3 {
		t.Run(fmt.Sprint("before delete ", crashAt), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				q, runs := queuetest.NewQueue(t), newStopwatch()
				var mux delayqueue.Mux
				delayqueue.Kind[int]{Name: "mail"}.Register(&mux, func(context.Context, *delayqueue.Task, int) error {
					runs.record()
					return nil
				})
				startConsumer(t, q, &mux)
				old := &oldQueue{deletesBeforeCrash: crashAt}
				for i, delay := range []time.Duration{-time.Hour, time.Hour, 2 * time.Hour} {
					old.tasks = append(old.tasks, OldTask{ID: fmt.Sprint(i), Kind: "mail", Payload: []byte("42"), Due: time.Now().Add(delay)})
				}

				if err := Move(t.Context(), old, q); !errors.Is(err, errCrash) {
					t.Fatalf("got %v, want the crash", err)
				}
				pass(time.Minute) // the overdue task is done by now
				check(t, Move(t.Context(), old, q))
				pass(3 * time.Hour)
				want := []time.Duration{0, time.Hour, 2 * time.Hour}
				if got := runs.times(); !slices.Equal(got, want) || len(old.tasks) != 0 {
					t.Errorf("ran at %v and left %v, want runs at %v and nothing left", got, old.tasks, want)
				}
			})
		})
	}
}

func TestMoveKeepsATaskThatTheQueueRefuses(t *testing.T) {
	old := &oldQueue{deletesBeforeCrash: -1, tasks: []OldTask{{ID: "big", Payload: make([]byte, delayqueue.MaxPayload+1)}}}
	if err := Move(t.Context(), old, queuetest.NewQueue(t)); !errors.Is(err, delayqueue.ErrInvalid) || len(old.tasks) != 1 {
		t.Errorf("got %v with %d tasks left, want ErrInvalid and the task kept", err, len(old.tasks))
	}
}

var errCrash = errors.New("crashed")

// oldQueue has pages of two tasks, and fails one delete.
type oldQueue struct {
	tasks              []OldTask
	deletesBeforeCrash int
}

func (o *oldQueue) FirstPage(context.Context) ([]OldTask, error) {
	return slices.Clone(o.tasks[:min(2, len(o.tasks))]), nil
}

func (o *oldQueue) Delete(_ context.Context, id string) error {
	if o.deletesBeforeCrash--; o.deletesBeforeCrash == -1 {
		return errCrash
	}
	o.tasks = slices.DeleteFunc(o.tasks, func(task OldTask) bool { return task.ID == id })
	return nil
}

// stopwatch records how long after its start things happen.
type stopwatch struct {
	start time.Time

	mu       sync.Mutex
	recorded []time.Duration
}

func newStopwatch() *stopwatch { return &stopwatch{start: time.Now()} }

func (s *stopwatch) record() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.recorded = append(s.recorded, time.Since(s.start))
}

func (s *stopwatch) times() []time.Duration {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.recorded)
}

func startConsumer(t *testing.T, q *delayqueue.Queue, handler delayqueue.Handler) {
	var consumer sync.WaitGroup
	t.Cleanup(consumer.Wait)
	consumer.Go(func() {
		if err := q.Consume(t.Context(), handler, delayqueue.ConsumeOptions{Spread: true}); err != nil {
			t.Error(err)
		}
	})
	synctest.Wait()
}

// pass moves the fake clock on, and lets all that is due by then happen.
func pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
