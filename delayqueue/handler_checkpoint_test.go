package delayqueue_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue"
	"github.com/delayq/delayq/delayqueue/internal/readtest"
	"github.com/delayq/delayq/internal/testing/race"
)

func (w *world) checkpoint(d delivery, text string) {
	w.Helper()
	w.check(delayqueue.Checkpoint(d.ctx, []byte(text)))
}

func TestEachAttemptGoesOnFromTheLastCheckpoint(t *testing.T) {
	onEachBackend(t, func(w *world) {
		handle, later := manual()
		w.consume(delayqueue.ConsumeOptions{}, handle)
		w.enqueue(delayqueue.Request{ID: "a"})
		d := receive(w, later)
		next := func(result error, want string) {
			w.Helper()
			w.end(d, result)
			d = receive(w, later)
			equal(w, "the checkpoint", string(d.Checkpoint), want)
		}
		w.checkpoint(d, "1")
		w.checkpoint(d, "2\xff")
		equal(w, "the running task's checkpoint", string(w.get("a").Checkpoint), "2\xff")
		w.wantStory(d.Task, delayqueue.EventEnqueued, delayqueue.EventDue, delayqueue.EventStarted)
		next(delayqueue.RetryAfter(0, errors.New("no")), "2\xff")
		next(delayqueue.Snooze(0), "2\xff")
		w.checkpoint(d, "")
		next(delayqueue.RetryAfter(0, errors.New("no")), "")

		w.checkpoint(d, "3")
		equal(w, "a dead task's checkpoint", string(w.end(d, delayqueue.Permanent(errors.New("no"))).Checkpoint), "3")
		_, err := w.q.Retry(w.ctx, "a")
		w.check(err)
		d = receive(w, later)
		equal(w, "the checkpoint after Retry", string(d.Checkpoint), "3")
		equal(w, "a done task's checkpoint", string(w.end(d, nil).Checkpoint), "")
	})
}

func TestACheckpointOutlivesACrashAndFencesItsAttempt(t *testing.T) {
	onFakeTime(t, func(w *world) {
		handle, deliveries := manual()
		frozen := make(chan struct{})
		defer close(frozen)
		crashed := w.consume(delayqueue.ConsumeOptions{}, func(ctx context.Context, task *delayqueue.Task) error {
			defer func() { <-frozen }()
			return handle(ctx, task)
		})
		w.consume(delayqueue.ConsumeOptions{}, handle)
		w.enqueue(delayqueue.Request{ID: "a"})
		first := receive(w, deliveries)
		w.checkpoint(first, "60")
		crashed.link.cut()

		second := receive(w, deliveries)
		equal(w, "the checkpoint", string(second.Checkpoint), "60")
		equal(w, "the cause", context.Cause(first.ctx), delayqueue.ErrLeaseLost)
		crashed.link.mend()
		err := delayqueue.Checkpoint(first.ctx, []byte("61"))
		w.wantError(err, delayqueue.ErrStale)
		w.wantText(err.Error(), "lease")
		equal(w, "whether it looks like a cancel", errors.Is(err, context.Canceled), false)
		equal(w, "the checkpoint", string(w.get("a").Checkpoint), "60")
	})
}

func TestAReplacedTaskStartsWithNoCheckpoint(t *testing.T) {
	onFakeTime(t, func(w *world) {
		d, later := w.start(delayqueue.Request{ID: "a"})
		w.checkpoint(d, "old")
		w.enqueue(delayqueue.Request{ID: "a", IfExists: delayqueue.Replace})
		err := delayqueue.Checkpoint(d.ctx, []byte("older"))
		w.wantError(err, delayqueue.ErrStale)
		w.wantText(err.Error(), "replaced")
		d.result <- err
		equal(w, "the checkpoint", string(receive(w, later).Checkpoint), "")
	})
}

func TestADrainingHandlerUsesNoAttempt(t *testing.T) {
	onFakeTime(t, func(w *world) {
		var rows atomic.Int64
		export := func(ctx context.Context, task *delayqueue.Task) error {
			row, _ := strconv.Atoi(string(task.Checkpoint))
			for ; row < 20; row++ {
				select {
				case <-delayqueue.Draining(ctx):
					return errors.Join(delayqueue.Checkpoint(ctx, []byte(strconv.Itoa(row))), delayqueue.Snooze(0))
				case <-time.After(time.Minute):
					rows.Add(1)
				}
			}
			return nil
		}
		old := w.consume(delayqueue.ConsumeOptions{}, export)
		w.consume(delayqueue.ConsumeOptions{}, export)
		start := time.Now()
		w.enqueue(delayqueue.Request{ID: "a", MaxAttempts: 1})
		time.Sleep(12*time.Minute + time.Second)
		old.stop()

		task := w.wait("a")
		equal(w, "the state, attempts and rows", fmt.Sprint(task.State, " ", task.Attempt, rows.Load()), "done 1 20")
		equal(w, "the time taken", time.Since(start), 20*time.Minute+time.Second)
	})
}

func TestAStoppedHandlerCanStillStoreACheckpoint(t *testing.T) {
	onFakeTime(t, func(w *world) {
		q := w.open(slowRoundTrip{w.store, 100 * time.Millisecond}, delayqueue.Options{})
		w.keepConsuming(q, delayqueue.ConsumeOptions{}, func(ctx context.Context, _ *delayqueue.Task) error {
			<-ctx.Done()
			return errors.Join(ctx.Err(), delayqueue.Checkpoint(ctx, []byte("at the timeout")))
		})
		w.enqueue(delayqueue.Request{ID: "a", MaxAttempts: 1})
		equal(w, "the checkpoint", string(w.wait("a").Checkpoint), "at the timeout")
	})
}

// slowRoundTrip is a store that takes some time over each read and commit.
type slowRoundTrip struct {
	backend.Store
	delay time.Duration
}

func (s slowRoundTrip) Get(ctx context.Context, refs ...backend.Ref) ([]backend.Entry, int64, error) {
	defer time.Sleep(s.delay)
	return s.Store.Get(ctx, refs...)
}

func (s slowRoundTrip) Commit(ctx context.Context, changes ...backend.Change) ([]backend.Outcome, error) {
	time.Sleep(s.delay)
	return s.Store.Commit(ctx, changes...)
}

func TestALoopOfCheckpointsDoesNotKeepOtherWritesOut(t *testing.T) {
	replacement := delayqueue.Request{ID: "a", Delay: time.Hour, IfExists: delayqueue.Replace}
	for name, write := range map[string]func(context.Context, *delayqueue.Queue) error{
		"abort": func(ctx context.Context, q *delayqueue.Queue) error { return q.Abort(ctx, "a") },
		"replace": func(ctx context.Context, q *delayqueue.Queue) error {
			_, err := q.Enqueue(ctx, replacement)
			return err
		},
		"atomic": func(ctx context.Context, q *delayqueue.Queue) error {
			_, err := q.Atomically(ctx, delayqueue.Atomic{Enqueue: []delayqueue.Request{replacement}})
			return err
		},
	} {
		t.Run(name, func(t *testing.T) {
			onFakeTime(t, func(w *world) {
				lastStored := make(chan int, 1)
				near, far := slowRoundTrip{w.store, time.Millisecond}, slowRoundTrip{w.store, 20 * time.Millisecond}
				w.keepConsuming(w.open(near, delayqueue.Options{}), delayqueue.ConsumeOptions{}, func(ctx context.Context, _ *delayqueue.Task) error {
					n := 0
					for ctx.Err() == nil && delayqueue.Checkpoint(ctx, []byte(strconv.Itoa(n+1))) == nil {
						n++
					}
					lastStored <- n
					return nil
				})
				w.enqueue(delayqueue.Request{ID: "a"})
				time.Sleep(50 * time.Millisecond)

				ctx, cancel := context.WithTimeout(w.ctx, time.Second)
				defer cancel()
				w.check(write(ctx, w.open(far, delayqueue.Options{})))
				if n := receive(w, lastStored); name == "abort" {
					equal(w, "the checkpoint", string(w.get("a").Checkpoint), strconv.Itoa(n))
				}
				time.Sleep(5 * time.Second)
				counts, err := w.store.Count(w.ctx, backend.Prefix(root+"interrupt/"))
				w.check(err)
				equal(w, "the keys that are left", counts[0], 0)
			})
		})
	}
}

// losesAnswer is a store that applies the first checkpoint, and loses the answer.
type losesAnswer struct {
	backend.Store
	lost atomic.Bool
}

func (s *losesAnswer) Commit(ctx context.Context, changes ...backend.Change) ([]backend.Outcome, error) {
	outcomes, err := s.Store.Commit(ctx, changes...)
	if bytes.Contains(changes[0].Writes[0].Value, []byte(`"checkpoint":`)) && !s.lost.Swap(true) {
		return nil, backend.ErrOutcomeUnknown
	}
	return outcomes, err
}

func TestACheckpointWhoseAnswerIsLostSucceeds(t *testing.T) {
	onFakeTime(t, func(w *world) {
		store := &losesAnswer{Store: w.store}
		w.q = w.open(store, delayqueue.Options{})
		d, _ := w.start(delayqueue.Request{})
		w.checkpoint(d, "1")
		equal(w, "whether an answer was lost", store.lost.Load(), true)
		w.checkpoint(d, "2")
		equal(w, "the checkpoint", string(w.end(d, delayqueue.Snooze(time.Hour)).Checkpoint), "2")
	})
}

func TestACheckpointThatIsTooLongChangesNothing(t *testing.T) {
	onFakeTime(t, func(w *world) {
		d, _ := w.start(delayqueue.Request{ID: "a"})
		w.checkpoint(d, strings.Repeat("x", delayqueue.MaxCheckpoint))
		err := delayqueue.Checkpoint(d.ctx, make([]byte, delayqueue.MaxCheckpoint+1))
		w.wantError(err, delayqueue.ErrInvalid)
		w.wantText(err.Error(), "65536 bytes")
		equal(w, "the checkpoint's length", len(w.get("a").Checkpoint), delayqueue.MaxCheckpoint)
	})
}

func TestAnAttemptWithCheckpointsGivesItsPermitBack(t *testing.T) {
	onFakeTime(t, func(w *world) {
		w.check(w.q.SetGroup(w.ctx, delayqueue.GroupRule{Pattern: "g", Concurrency: 1}))
		d, later := w.start(delayqueue.Request{ID: "first", Group: "g"})
		for _, end := range []func() error{
			func() error { return nil },
			func() error { return delayqueue.OnSuccess(d.ctx, writing(puts(shopKey)...)) },
			func() error { return w.q.Abort(w.ctx, d.ID) },
		} {
			w.checkpoint(d, "1")
			w.enqueue(delayqueue.Request{Group: "g"})
			synctest.Wait()
			equal(w, "the tasks that started beside it", len(later), 0)
			w.check(end())
			ended := time.Now()
			d.result <- nil
			d = receive(w, later)
			equal(w, "the wait for the permit", d.at.Sub(ended), 0)
		}
	})
}

func TestAReceiversCheckpointComesWithTheNextDelivery(t *testing.T) {
	onFakeTime(t, func(w *world) {
		w.check(w.q.SetGroup(w.ctx, delayqueue.GroupRule{Pattern: "g", Concurrency: 1}))
		w.enqueue(delayqueue.Request{Group: "g", Timeout: 10 * time.Second})
		next := func(want string) delayqueue.Delivery {
			w.Helper()
			got, err := w.q.Receive(w.ctx, delayqueue.ReceiveOptions{Wait: time.Minute})
			w.check(err)
			equal(w, "the checkpoint", string(got[0].Task.Checkpoint), want)
			return got[0]
		}
		first := next("")
		// The deadline is the task's timeout already, so only the checkpoint changes.
		_, err := w.q.ExtendWithCheckpoint(w.ctx, first.Receipt, time.Minute, []byte("1"))
		w.check(err)
		_, err = w.q.Extend(w.ctx, first.Receipt, time.Second)
		w.check(err)

		second := next("1")
		_, err = w.q.ExtendWithCheckpoint(w.ctx, first.Receipt, 0, []byte("stale"))
		w.wantError(err, delayqueue.ErrStale)
		w.wantError(w.q.AckWithResult(w.ctx, first.Receipt, []byte("stale")), delayqueue.ErrStale)
		w.check(w.q.Nack(w.ctx, second.Receipt, nil))
		next("1")
	})
}

func TestAnExportKeepsCheckpoints(t *testing.T) {
	onFakeTime(t, func(w *world) {
		d, later := w.start(delayqueue.Request{ID: "waiting"})
		w.checkpoint(d, "\xff")
		w.end(d, delayqueue.Snooze(time.Hour))
		w.enqueue(delayqueue.Request{ID: "running"})
		w.checkpoint(receive(w, later), "60")

		var file bytes.Buffer
		_, err := w.q.Export(w.ctx, &file, delayqueue.ExportOptions{})
		w.check(err)
		w.q = w.openNamed(w.store, "copy", delayqueue.Options{})
		_, err = w.q.Import(w.ctx, &file, delayqueue.ImportOptions{})
		w.check(err)
		equal(w, "the checkpoints", string(w.get("waiting").Checkpoint)+string(w.get("running").Checkpoint), "\xff60")
	})
}

func TestAtScaleManyLargeCheckpointsAreReadInParts(t *testing.T) {
	race.SkipAtScale(t)
	t.Parallel()
	onFakeTime(t, func(w *world) {
		const tasks = 300 // 26 MB of claims
		handle, deliveries := manual()
		crashed := w.consume(delayqueue.ConsumeOptions{Concurrency: tasks}, handle)
		w.enqueueAll(make([]delayqueue.Request, tasks))
		for range tasks {
			w.check(delayqueue.Checkpoint(receive(w, deliveries).ctx, make([]byte, delayqueue.MaxCheckpoint)))
		}
		w.check(w.q.Pause(w.ctx))
		crashed.link.cut()

		meter := &readtest.Meter{Store: w.store}
		stats, err := w.open(meter, delayqueue.Options{}).GroupStats(w.ctx, delayqueue.GroupStatsOptions{})
		w.check(err)
		if read := meter.Take().Bytes; !stats.Partial || read > 21<<20 {
			w.Errorf("the stats of groups read %d bytes, and Partial is %v", read, stats.Partial)
		}
		w.keepConsuming(w.open(meter, delayqueue.Options{}), delayqueue.ConsumeOptions{}, succeed)
		time.Sleep(time.Minute)
		equal(w, "the running tasks", w.stats().Running, 0)
		if largest := meter.Take().LargestRead; largest > 16<<20 {
			w.Errorf("one read had %d bytes", largest)
		}
	})
}
