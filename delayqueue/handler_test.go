package delayqueue_test

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/delayq/delayq/delayqueue"
)

func lastAttempt(task *delayqueue.Task) delayqueue.Attempt { return task.History[len(task.History)-1] }

func TestAFailingTaskUsesItsAttemptsAndKeepsItsLastError(t *testing.T) {
	onEachBackend(t, func(w *world) {
		task := w.enqueue(delayqueue.Request{ID: "a", MaxAttempts: 3})
		w.consume(delayqueue.ConsumeOptions{Backoff: time.Millisecond}, func(_ context.Context, task *delayqueue.Task) error {
			return fmt.Errorf("%d of %d", task.Attempt, task.MaxAttempts)
		})
		w.awaitOne(task, delayqueue.EventDead)
		dead := w.get("a")
		equal(w, "the length of the history", len(dead.History), 3)
		for i, attempt := range dead.History {
			equal(w, "the error", attempt.Error, fmt.Sprintf("%d of 3", i+1))
		}
		equal(w, "ScheduledFor", dead.ScheduledFor, task.ScheduledFor)
	})
}

func TestBackoffDoublesFromTheFailureUpToItsCap(t *testing.T) {
	onFakeTime(t, func(w *world) {
		task := w.enqueue(delayqueue.Request{MaxAttempts: 14})
		w.consume(delayqueue.ConsumeOptions{MaxBackoff: time.Minute}, func(context.Context, *delayqueue.Task) error {
			time.Sleep(10 * time.Second)
			return errors.New("no")
		})
		for i, event := range w.await(task.Revision, 13, delayqueue.EventRetrying) {
			full := min(time.Second<<i, time.Minute)
			if wait := event.Task.Due.Sub(lastAttempt(event.Task).Ended); wait < full/2 || wait > full {
				w.Errorf("failure %d waits %v, want the upper half of %v", i+1, wait, full)
			}
		}
		equal(w, "the length of the history", len(w.awaitOne(task, delayqueue.EventDead).History), 10)
	})
}

func TestAHandlerChoosesWhatFollows(t *testing.T) {
	onEachBackend(t, func(w *world) {
		cause := errors.New("busy")
		handle, deliveries := manual()
		w.consume(delayqueue.ConsumeOptions{}, handle)
		for _, c := range []struct {
			result   error
			event    delayqueue.EventType
			attempts int
			wait     time.Duration
		}{
			{fmt.Errorf("wrapped: %w", delayqueue.Snooze(time.Hour)), delayqueue.EventSnoozed, 0, time.Hour},
			{delayqueue.RetryAfter(2*time.Hour, cause), delayqueue.EventRetrying, 1, 2 * time.Hour},
			{delayqueue.Permanent(cause), delayqueue.EventDead, 1, 0},
		} {
			task := w.enqueue(delayqueue.Request{})
			receive(w, deliveries).result <- c.result
			after := w.awaitOne(task, c.event)
			equal(w, "the attempts used", after.Attempt, c.attempts)
			equal(w, "the wait", max(0, after.Due.Sub(lastAttempt(after).Ended)), c.wait)
			equal(w, "the error", lastAttempt(after).Error, c.result.Error())
		}
	})
}

func TestAPanicFailsOnlyItsOwnTask(t *testing.T) {
	onEachBackend(t, func(w *world) {
		from := w.revision() + 1
		for _, id := range []string{"a", "panic", "goexit", "c"} {
			w.enqueue(delayqueue.Request{ID: id, MaxAttempts: 1})
		}
		w.consume(delayqueue.ConsumeOptions{}, func(_ context.Context, task *delayqueue.Task) error {
			switch task.ID {
			case "panic":
				panic("boom")
			case "goexit":
				runtime.Goexit()
			}
			return nil
		})
		w.await(from, 2, delayqueue.EventDone)
		w.await(from, 2, delayqueue.EventDead)
		equal(w, "the error", lastAttempt(w.get("panic")).Error, "panic: boom")
	})
}

func TestATimeoutFailsTheAttempt(t *testing.T) {
	onEachBackend(t, func(w *world) {
		handle, _ := manual()
		w.consume(delayqueue.ConsumeOptions{}, handle)
		dead := w.awaitOne(w.enqueue(delayqueue.Request{Timeout: 50 * time.Millisecond, MaxAttempts: 1}), delayqueue.EventDead)
		equal(w, "the error", lastAttempt(dead).Error, "timed out after 50ms: context deadline exceeded")
	})
}

func TestAHandlerThatIgnoresItsTimeoutIsWrittenOff(t *testing.T) {
	onFakeTime(t, func(w *world) {
		release := make(chan struct{})
		defer close(release)
		w.consume(delayqueue.ConsumeOptions{Concurrency: 1}, func(_ context.Context, task *delayqueue.Task) error {
			if task.ID == "stuck" {
				<-release
			}
			return nil
		})
		task := w.enqueue(delayqueue.Request{ID: "stuck", Timeout: time.Minute, MaxAttempts: 1})
		w.enqueue(delayqueue.Request{ID: "next", Delay: time.Second})
		attempt := lastAttempt(w.awaitOne(task, delayqueue.EventDead))
		equal(w, "its length", attempt.Ended.Sub(attempt.Started), 70*time.Second)
		equal(w, "the task done", w.awaitOne(task, delayqueue.EventDone).ID, "next")
	})
}

func TestAKindWithNoHandlerWaitsForOne(t *testing.T) {
	onEachBackend(t, func(w *world) {
		var older, newer delayqueue.Mux
		older.Register("email", delayqueue.HandlerFunc(succeed))
		newer.Register("sms", delayqueue.HandlerFunc(succeed))
		leader := w.consume(delayqueue.ConsumeOptions{Concurrency: 1}, older.Handle)
		sms := w.enqueue(delayqueue.Request{Kind: "sms", MaxAttempts: 1})
		email := w.enqueue(delayqueue.Request{Kind: "email"})

		if reason := lastAttempt(w.awaitOne(sms, delayqueue.EventSnoozed)).Error; !strings.Contains(reason, `no handler for kind "sms"`) {
			w.Errorf("the reason is %q", reason)
		}
		equal(w, "the first done", w.awaitOne(sms, delayqueue.EventDone).ID, email.ID)
		w.consume(delayqueue.ConsumeOptions{}, newer.Handle)
		leader.stop()
		equal(w, "the attempts used", w.await(sms.Revision, 2, delayqueue.EventDone)[1].Task.Attempt, 1)
	})
}

func TestMuxWrapsTypedHandlersInMiddleware(t *testing.T) {
	onFakeTime(t, func(w *world) {
		var calls []string
		note := func(name string) delayqueue.Middleware {
			return func(next delayqueue.Handler) delayqueue.Handler {
				return delayqueue.HandlerFunc(func(ctx context.Context, task *delayqueue.Task) error {
					calls = append(calls, name)
					return next.Handle(ctx, task)
				})
			}
		}
		var mux delayqueue.Mux
		mux.Use(note("outer"), note("inner"))
		mux.Register("close", delayqueue.JSON(func(_ context.Context, _ *delayqueue.Task, order struct{ ID string }) error {
			calls = append(calls, order.ID)
			return nil
		}))
		w.consume(delayqueue.ConsumeOptions{}, mux.Handle)

		w.awaitOne(w.enqueue(delayqueue.Request{Kind: "close", Payload: []byte(`{"id":"42"}`)}), delayqueue.EventDone)
		equal(w, "the calls", strings.Join(calls, " "), "outer inner 42")
		dead := w.awaitOne(w.enqueue(delayqueue.Request{Kind: "close", Payload: []byte(`{`)}), delayqueue.EventDead)
		equal(w, "the attempts used on a bad payload", dead.Attempt, 1)
	})
}

func TestAKindThatNeverGetsAHandlerIsTriedLessOften(t *testing.T) {
	onFakeTime(t, func(w *world) {
		w.consume(delayqueue.ConsumeOptions{}, new(delayqueue.Mux).Handle)
		snoozes := w.await(w.enqueue(delayqueue.Request{Kind: "typo"}).Revision, 11, delayqueue.EventSnoozed)
		equal(w, "the tenth wait", snoozes[9].Task.Due.Sub(snoozes[9].Time), 5*time.Second)
		equal(w, "the eleventh", snoozes[10].Task.Due.Sub(snoozes[10].Time), time.Minute)
	})
}
