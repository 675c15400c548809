package queuetest_test

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"runtime"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/delayq/delayq/delayqueue"
	"github.com/delayq/delayq/delayqueue/queuetest"
)

var errBroken = errors.New("broken")

// stores sets a result, a checkpoint and a follow-up, and then returns an error.
func stores(err error) delayqueue.HandlerFunc {
	return func(ctx context.Context, _ *delayqueue.Task) error {
		return errors.Join(
			delayqueue.SetResult(ctx, []byte("result")), delayqueue.Checkpoint(ctx, []byte("progress")),
			delayqueue.OnSuccess(ctx, delayqueue.Atomic{Enqueue: []delayqueue.Request{{ID: "next"}}}), err,
		)
	}
}

func TestRunReportsWhatAConsumerWouldStore(t *testing.T) {
	progress := []byte("progress")
	for name, c := range map[string]struct {
		err     error
		attempt int
		want    queuetest.Report
	}{
		"done": {nil, 1, queuetest.Report{
			Verdict: delayqueue.VerdictDone, Result: []byte("result"), Checkpoint: progress,
			OnSuccess: delayqueue.Atomic{Enqueue: []delayqueue.Request{{ID: "next"}}},
		}},
		"failed":       {errBroken, 1, queuetest.Report{Verdict: delayqueue.VerdictRetry, Checkpoint: progress}},
		"last attempt": {errBroken, 3, queuetest.Report{Verdict: delayqueue.VerdictDead, Checkpoint: progress}},
		"retry after":  {delayqueue.RetryAfter(time.Hour, errBroken), 1, queuetest.Report{Verdict: delayqueue.VerdictRetry, Delay: time.Hour, Checkpoint: progress}},
		"retry now":    {delayqueue.RetryAfter(0, errBroken), 1, queuetest.Report{Verdict: delayqueue.VerdictRetry, Checkpoint: progress}},
		"snoozed":      {delayqueue.Snooze(time.Minute), 3, queuetest.Report{Verdict: delayqueue.VerdictSnooze, Delay: time.Minute, Checkpoint: progress}},
	} {
		task := queuetest.NewTask(exportKind, Export{})
		task.Attempt = c.attempt
		got := queuetest.Run(t.Context(), stores(c.err), task)
		if !errors.Is(got.Err, c.err) {
			t.Errorf("%s: the error is %v, want %v", name, got.Err, c.err)
		}
		if got.Err, got.Message = nil, ""; !reflect.DeepEqual(got, c.want) {
			t.Errorf("%s: the report is %+v, want %+v", name, got, c.want)
		}
	}
}

func TestRunKeepsToTheLimits(t *testing.T) {
	task := &delayqueue.Task{ID: "a", Checkpoint: []byte("before")}
	got := queuetest.Run(t.Context(), delayqueue.HandlerFunc(func(ctx context.Context, _ *delayqueue.Task) error {
		for _, err := range []error{
			delayqueue.Checkpoint(ctx, make([]byte, delayqueue.MaxCheckpoint+1)),
			delayqueue.OnSuccess(ctx, delayqueue.Atomic{Cancel: []string{"a"}}),
		} {
			if !errors.Is(err, delayqueue.ErrInvalid) {
				t.Errorf("got %v, want ErrInvalid", err)
			}
		}
		return delayqueue.SetResult(ctx, make([]byte, delayqueue.MaxResult+1))
	}), task)
	if got.Verdict != delayqueue.VerdictDead || string(got.Checkpoint) != "before" {
		t.Errorf("the report is %+v, want it dead with the checkpoint from before", got)
	}
}

func TestRunTellsOfAResultThatIsNotStored(t *testing.T) {
	got := queuetest.Run(t.Context(), delayqueue.HandlerFunc(func(ctx context.Context, _ *delayqueue.Task) error {
		_ = delayqueue.SetResult(ctx, make([]byte, delayqueue.MaxResult+1))
		return nil
	}), new(delayqueue.Task))
	if got.Verdict != delayqueue.VerdictDone || !strings.Contains(got.Message, "65536 bytes") {
		t.Errorf("the report is %+v, want it done with the limit in its message", got)
	}
}

func TestRunStopsAHandlerOnFakeTime(t *testing.T) {
	untilStopped := delayqueue.HandlerFunc(func(ctx context.Context, _ *delayqueue.Task) error {
		<-ctx.Done()
		return context.Cause(ctx)
	})
	for _, c := range []struct {
		stopAfter, took time.Duration
		cause           error
		verdict         delayqueue.Verdict
	}{
		{2 * time.Hour, time.Hour, context.DeadlineExceeded, delayqueue.VerdictRetry},
		{time.Minute, time.Minute + 20*time.Second, delayqueue.ErrShutdown, delayqueue.VerdictSnooze},
	} {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), c.stopAfter)
			defer cancel()
			start := time.Now()
			got := queuetest.Run(ctx, untilStopped, queuetest.NewTask(exportKind, Export{}))
			if took := time.Since(start); took != c.took || !errors.Is(got.Err, c.cause) || got.Verdict != c.verdict {
				t.Errorf("after %v the report is %+v, want %+v", took, got, c)
			}
		})
	}
}

// failing is a test that keeps the message with which it fails.
type failing struct {
	testing.TB
	message string
}

func (f *failing) Fatalf(format string, args ...any) {
	f.message = fmt.Sprintf(format, args...)
	runtime.Goexit()
}

func TestWantEnqueuedNeedsExactlyOneTask(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q := queuetest.NewQueue(t)
		wantFailure := func(filter delayqueue.Filter, want string) {
			t.Helper()
			f := &failing{TB: t}
			var test sync.WaitGroup
			test.Go(func() { queuetest.WantEnqueued(f, q, filter) })
			if test.Wait(); !strings.Contains(f.message, want) {
				t.Errorf("it failed with %q, want %q", f.message, want)
			}
		}
		wantFailure(delayqueue.Filter{}, "no task matches the filter; the queue is empty")
		for _, r := range q.EnqueueBatch(t.Context(), []delayqueue.Request{{ID: "a", Kind: "mail"}, {ID: "b", Kind: "mail"}, {ID: "c", Kind: "export"}}) {
			if r.Err != nil {
				t.Fatal(r.Err)
			}
		}
		wantFailure(delayqueue.Filter{Kind: "sms"}, `"c" of kind "export"`)
		wantFailure(delayqueue.Filter{Kind: "mail"}, `"a" and "b" both match`)
		if task := queuetest.WantEnqueued(t, q, delayqueue.Filter{Kind: "export"}); task.ID != "c" {
			t.Errorf("it found %q, want c", task.ID)
		}
	})
}
