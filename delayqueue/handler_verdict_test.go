package delayqueue_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/delayq/delayq/delayqueue"
)

var errBroken = errors.New("broken")

func TestAVerdictIsWhatBecomesOfTheTask(t *testing.T) {
	events := map[delayqueue.Verdict]string{"done": "done", "retry": "retrying", "snooze": "snoozed", "dead": "dead"}
	onFakeTime(t, func(w *world) {
		handle, deliveries := manual()
		consumer := w.consume(delayqueue.ConsumeOptions{Backoff: time.Hour}, handle)
		for _, err := range []error{
			nil, errBroken, delayqueue.RetryAfter(time.Hour, errBroken), delayqueue.Permanent(errBroken),
			fmt.Errorf("wrapped: %w", delayqueue.Snooze(time.Hour)),
		} {
			for attempts := 1; attempts <= 2; attempts++ {
				task := w.enqueue(delayqueue.Request{MaxAttempts: attempts})
				d := receive(w, deliveries)
				verdict := delayqueue.VerdictOf(d.ctx, d.Task, err)
				w.end(d, err)
				w.wantStory(task, delayqueue.EventEnqueued, delayqueue.EventDue, delayqueue.EventStarted, delayqueue.EventType(events[verdict]))
			}
		}
		w.enqueue(delayqueue.Request{ID: "aborted", MaxAttempts: 1})
		d := receive(w, deliveries)
		w.check(w.q.Abort(w.ctx, d.ID))
		receive(w, d.ctx.Done())
		equal(w, "the verdict after an abort", delayqueue.VerdictOf(d.ctx, d.Task, errBroken), delayqueue.VerdictDropped)

		w.enqueue(delayqueue.Request{ID: "handed back", MaxAttempts: 1})
		d = receive(w, deliveries)
		consumer.stop()
		equal(w, "the verdict at a shutdown", delayqueue.VerdictOf(d.ctx, d.Task, errBroken), delayqueue.VerdictSnooze)
		equal(w, "the attempts used", w.get(d.ID).Attempt, 0)
	})
}

func TestTheCauseSaysWhyAHandlerWasStopped(t *testing.T) {
	replace := func(w *world, _ *replica) {
		w.enqueue(delayqueue.Request{ID: "a", Delay: time.Hour, IfExists: delayqueue.Replace})
	}
	abort := func(w *world, _ *replica) { w.check(w.q.Abort(w.ctx, "a")) }
	for name, c := range map[string]struct {
		stopReplaced bool
		stop         func(*world, *replica)
		want         error
	}{
		"timeout":                  {false, func(*world, *replica) {}, context.DeadlineExceeded},
		"shutdown":                 {false, func(_ *world, r *replica) { r.signal() }, delayqueue.ErrShutdown},
		"lost lease":               {false, func(_ *world, r *replica) { r.link.cut() }, delayqueue.ErrLeaseLost},
		"abort":                    {false, abort, delayqueue.ErrAborted},
		"replace, by default":      {false, replace, context.DeadlineExceeded},
		"replace":                  {true, replace, delayqueue.ErrReplaced},
		"abort, with StopReplaced": {true, abort, delayqueue.ErrAborted},
		"replace, in a short outage": {true, func(w *world, r *replica) {
			r.link.cut()
			replace(w, r)
			time.Sleep(time.Second)
			r.link.mend()
		}, delayqueue.ErrReplaced},
	} {
		t.Run(name, func(t *testing.T) {
			onFakeTime(t, func(w *world) {
				handle, deliveries := manual()
				consumer := w.consume(delayqueue.ConsumeOptions{StopReplaced: c.stopReplaced}, handle)
				w.enqueue(delayqueue.Request{ID: "a"})
				receive(w, deliveries).result <- errBroken // an earlier attempt's end must not stop the next
				d := receive(w, deliveries)
				synctest.Wait()
				c.stop(w, consumer)
				receive(w, d.ctx.Done())
				equal(w, "the cause", context.Cause(d.ctx), c.want)
				w.wantError(context.Cause(d.ctx), d.ctx.Err())
			})
		})
	}
}

func TestRetryDelayChoosesTheWait(t *testing.T) {
	const backoff = 100 * time.Hour // the wait is in its upper half
	for name, c := range map[string]struct {
		handle delayqueue.HandlerFunc
		policy func(*delayqueue.Task, error) time.Duration
		want   time.Duration
	}{
		"by the task and its error": {failWith(errBroken), func(task *delayqueue.Task, err error) time.Duration {
			if errors.Is(err, errBroken) && task.Kind == "mail" {
				return time.Duration(task.Attempt) * time.Minute
			}
			return 0
		}, time.Minute},
		"after a panic": {
			func(context.Context, *delayqueue.Task) error { panic("1234") },
			func(_ *delayqueue.Task, err error) time.Duration { return time.Duration(len(err.Error())) }, time.Duration(len("panic: 1234")),
		},
		"at once":           {failWith(errBroken), always(0), time.Nanosecond},
		"RetryAfter wins":   {failWith(delayqueue.RetryAfter(time.Hour, errBroken)), always(time.Minute), time.Hour},
		"a snooze wins":     {failWith(delayqueue.Snooze(time.Hour)), always(time.Minute), time.Hour},
		"a negative delay":  {failWith(errBroken), always(-1), backoff},
		"the policy panics": {failWith(errBroken), func(*delayqueue.Task, error) time.Duration { panic("no") }, backoff},
	} {
		t.Run(name, func(t *testing.T) {
			onFakeTime(t, func(w *world) {
				w.consume(delayqueue.ConsumeOptions{Backoff: backoff, RetryDelay: c.policy}, c.handle)
				first := w.enqueue(delayqueue.Request{Kind: "mail"})
				waits := delayqueue.WatchOptions{From: first.Revision, Types: []delayqueue.EventType{delayqueue.EventRetrying, delayqueue.EventSnoozed}}
				for event, err := range w.q.Watch(w.ctx, waits) {
					w.check(err)
					if got := event.Task.Due.Sub(event.Time); got != c.want && (c.want != backoff || got < backoff/2) {
						w.Errorf("the wait is %v, want %v", got, c.want)
					}
					return
				}
				w.Error("the task was never put back")
			})
		})
	}
}

func failWith(err error) delayqueue.HandlerFunc {
	return func(context.Context, *delayqueue.Task) error { return err }
}

func always(delay time.Duration) func(*delayqueue.Task, error) time.Duration {
	return func(*delayqueue.Task, error) time.Duration { return delay }
}
