package delayqueue_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue"
	"github.com/delayq/delayq/internal/testing/race"
)

const manyCallers = 300

// together makes many calls at once, and fails the test if any fails.
func (w *world) together(call func(i int) error) {
	w.Helper()
	errs := make([]error, manyCallers)
	var calls sync.WaitGroup
	for i := range manyCallers {
		calls.Go(func() { errs[i] = call(i) })
	}
	calls.Wait()
	w.check(errors.Join(errs...))
}

// slowStore counts its commits, and takes some time over each read and commit.
type slowStore struct {
	backend.Store
	delay   time.Duration
	commits atomic.Int64
	// beforeCommit, if set, stands for another process that writes just then.
	beforeCommit func()
}

func (s *slowStore) Get(ctx context.Context, refs ...backend.Ref) ([]backend.Entry, int64, error) {
	time.Sleep(s.delay)
	if err := ctx.Err(); err != nil {
		return nil, 0, fmt.Errorf("%w: %w", backend.ErrUnavailable, err) // as etcd and Redis have it
	}
	return s.Store.Get(ctx, refs...)
}

func (s *slowStore) Commit(ctx context.Context, changes ...backend.Change) ([]backend.Outcome, error) {
	time.Sleep(s.delay)
	if s.commits.Add(1); s.beforeCommit != nil {
		s.beforeCommit()
	}
	return s.Store.Commit(ctx, changes...)
}

func replace(ctx context.Context, q *delayqueue.Queue, i int) error {
	_, err := q.Enqueue(ctx, delayqueue.Request{ID: "a", Delay: time.Hour + time.Duration(i), IfExists: delayqueue.Replace})
	return err
}

func TestManyCallersReplaceOneIDWithACommitEach(t *testing.T) {
	onEachBackend(t, func(w *world) {
		store := &slowStore{Store: w.store}
		q, from := w.open(store, delayqueue.Options{}), w.revision()+1
		w.together(func(i int) error { return replace(w.ctx, q, i) })
		equal(w, "the number of events", len(w.history(from)), manyCallers)
		if commits := store.commits.Load(); commits > 2*manyCallers {
			w.Errorf("%d callers took %d commits", manyCallers, commits)
		}
	})
}

// contendedCall writes a key that others write too. Its setup returns the call.
type contendedCall func(w *world) func(ctx context.Context, q *delayqueue.Queue, i int) error

var contendedCalls = map[string]contendedCall{
	"replace": func(*world) func(context.Context, *delayqueue.Queue, int) error { return replace },
	"reschedule": func(w *world) func(context.Context, *delayqueue.Queue, int) error {
		w.enqueue(delayqueue.Request{ID: "a", Delay: time.Hour})
		return func(ctx context.Context, q *delayqueue.Queue, i int) error {
			_, err := q.Reschedule(ctx, "a", time.Now().Add(time.Hour+time.Duration(i)))
			return err
		}
	},
	"extend": func(w *world) func(context.Context, *delayqueue.Queue, int) error {
		w.enqueue(delayqueue.Request{Timeout: 48 * time.Hour})
		deliveries, err := w.q.Receive(w.ctx, delayqueue.ReceiveOptions{Wait: time.Second, Visibility: time.Hour})
		w.check(err)
		return func(ctx context.Context, q *delayqueue.Queue, i int) error {
			_, err := q.Extend(ctx, deliveries[0].Receipt, time.Hour+time.Duration(i))
			return err
		}
	},
	"put a schedule": func(*world) func(context.Context, *delayqueue.Queue, int) error {
		return func(ctx context.Context, q *delayqueue.Queue, i int) error {
			return q.PutSchedule(ctx, delayqueue.Schedule{Name: "s", Expr: "@hourly", Task: delayqueue.Request{Kind: fmt.Sprint(i)}})
		}
	},
	"move a cursor": func(w *world) func(context.Context, *delayqueue.Queue, int) error {
		for _, err := range w.q.Watch(w.ctx, delayqueue.WatchOptions{Name: "audit", NoFollow: true}) {
			w.check(err)
		}
		return func(ctx context.Context, q *delayqueue.Queue, _ int) error {
			_, err := q.MoveCursor(ctx, "audit", 0)
			return err
		}
	},
}

// At 50 ms for each read and commit, the last caller waits well past the 15 s after
// which a silent store counts as unavailable.
func TestNoCallerFailsHoweverLongItWaitsForOthers(t *testing.T) {
	contendFrom(t, 1)
	contendFrom(t, 10)
}

func TestAtScaleNoCallerFailsWhenEachHasAProcessOfItsOwn(t *testing.T) {
	race.SkipAtScale(t)
	contendFrom(t, manyCallers)
}

// contendFrom makes each contended call from many callers, who share a number of processes.
func contendFrom(t *testing.T, processes int) {
	for name, setup := range contendedCalls {
		t.Run(fmt.Sprint(name, " from ", processes, " processes"), func(t *testing.T) {
			onFakeTime(t, func(w *world) {
				call, store := setup(w), &slowStore{Store: w.store, delay: 50 * time.Millisecond}
				queues := make([]*delayqueue.Queue, processes)
				for i := range queues {
					queues[i] = w.open(store, delayqueue.Options{})
				}
				w.together(func(i int) error { return call(w.ctx, queues[i%processes], i) })
			})
		})
	}
}

func TestACallThatKeepsLosingEndsWithItsContextAndNotAsAnOutage(t *testing.T) {
	for name, setup := range contendedCalls {
		t.Run(name, func(t *testing.T) {
			onFakeTime(t, func(w *world) {
				call, store := setup(w), &slowStore{Store: w.store, delay: 50 * time.Millisecond}
				ctx, cancel := context.WithCancel(w.ctx)
				defer cancel()
				var log logBuffer
				began := time.Now()
				store.beforeCommit = func() {
					if err := call(w.ctx, w.q, int(store.commits.Load())); err != nil {
						w.Error(err)
					}
					if time.Since(began) > time.Minute {
						time.AfterFunc(time.Millisecond, cancel) // once this commit is answered
					}
				}
				if err := call(ctx, w.open(store, delayqueue.Options{Logger: slog.New(slog.NewTextHandler(&log, nil))}), 0); !errors.Is(err, context.Canceled) || errors.Is(err, delayqueue.ErrUnavailable) {
					w.Errorf("got %v, want only the context's error", err)
				}
				equal(w, "whether it warned", strings.Contains(log.String(), "other processes keep writing"), true)
			})
		})
	}
}

func TestInAnOutageTheCallersOfOneIDAllFailTogether(t *testing.T) {
	onFakeTime(t, func(w *world) {
		link := newLink(w.store)
		link.cut()
		q, began := w.open(link, delayqueue.Options{}), time.Now()
		w.together(func(i int) error {
			if err := replace(w.ctx, q, i); !errors.Is(err, delayqueue.ErrUnavailable) {
				return fmt.Errorf("want ErrUnavailable, got: %w", err)
			}
			return nil
		})
		equal(w, "the wait", time.Since(began), 15*time.Second)
	})
}

func TestAnOutageThatBeginsDuringContentionIsStillAnOutage(t *testing.T) {
	onFakeTime(t, func(w *world) {
		link := newLink(w.store)
		time.AfterFunc(time.Second, link.cut)
		q := w.open(&slowStore{Store: link, delay: 10 * time.Millisecond}, delayqueue.Options{})
		ctx, cancel := context.WithTimeout(w.ctx, 10*time.Second)
		defer cancel()
		var failures atomic.Int64
		w.together(func(i int) error {
			err := replace(ctx, q, i)
			if errors.Is(err, delayqueue.ErrUnavailable) || errors.Is(err, delayqueue.ErrOutcomeUnknown) {
				failures.Add(1)
				return nil
			}
			return err
		})
		if n := failures.Load(); n == 0 || n == manyCallers {
			w.Errorf("%d calls met the outage, want those after the first second", n)
		}
	})
}
