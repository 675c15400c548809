package delayqueue_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/delayq/delayq/delayqueue"
)

func TestGetSaysWhyATaskWaits(t *testing.T) {
	onFakeTime(t, func(w *world) {
		want := func(id string, reason delayqueue.Reason) {
			w.Helper()
			synctest.Wait()
			equal(w, "the reason of "+id, w.get(id).Reason, reason)
		}
		w.enqueue(delayqueue.Request{ID: "later", Delay: time.Hour})
		want("later", delayqueue.ReasonNotDue)
		for _, kind := range []string{"fails", "snoozes", "unknown"} {
			w.enqueue(delayqueue.Request{ID: kind, Kind: kind})
		}
		want("fails", delayqueue.ReasonNoConsumer)

		var mux delayqueue.Mux
		block, _ := manual()
		mux.Register("", block)
		for kind, result := range map[string]error{"fails": errors.New("no"), "snoozes": delayqueue.Snooze(time.Hour)} {
			mux.Register(kind, delayqueue.HandlerFunc(func(context.Context, *delayqueue.Task) error { return result }))
		}
		consumer := w.consume(delayqueue.ConsumeOptions{Concurrency: 1}, mux.Handle)
		want("fails", delayqueue.ReasonBackingOff)
		want("snoozes", delayqueue.ReasonSnoozed)
		want("unknown", delayqueue.ReasonNoHandler)

		for _, r := range numbered(3, delayqueue.Request{}) {
			w.enqueue(r)
		}
		want("00000", "")
		want("00002", delayqueue.ReasonConsumerFull)
		w.check(w.q.Pause(w.ctx))
		want("00002", delayqueue.ReasonPaused)
		consumer.stop()
		w.check(w.q.Resume(w.ctx))
		w.consume(delayqueue.ConsumeOptions{Rate: 0.1}, succeed)
		want("00002", delayqueue.ReasonInLine)
	})
}

// rewordedError hides the text of the error that it wraps.
type rewordedError struct{ error }

func (rewordedError) Error() string   { return "something went wrong" }
func (e rewordedError) Unwrap() error { return e.error }

func TestTheReasonIsNoHandlerHoweverTheErrorIsWrapped(t *testing.T) {
	for name, wrap := range map[string]func(error) error{
		"with a prefix":   func(err error) error { return fmt.Errorf("tenant 7: %w", err) },
		"past the limit":  func(err error) error { return fmt.Errorf("%s: %w", strings.Repeat("x", 2000), err) },
		"joined":          func(err error) error { return errors.Join(errors.New("also this"), err) },
		"with other text": func(err error) error { return rewordedError{err} },
	} {
		t.Run(name, func(t *testing.T) {
			onFakeTime(t, func(w *world) {
				w.consume(delayqueue.ConsumeOptions{}, func(ctx context.Context, task *delayqueue.Task) error {
					return wrap(new(delayqueue.Mux).Handle(ctx, task))
				})
				snoozes := w.await(w.enqueue(delayqueue.Request{ID: "a", Kind: "typo"}).Revision, 11, delayqueue.EventSnoozed)
				equal(w, "the reason", w.get("a").Reason, delayqueue.ReasonNoHandler)
				equal(w, "the eleventh wait", snoozes[10].Task.Due.Sub(snoozes[10].Time), time.Minute)
			})
		})
	}
}

func TestTheReasonIsNoHandlerInARecordOfRelease1(t *testing.T) {
	onFakeTime(t, func(w *world) {
		w.consume(delayqueue.ConsumeOptions{}, new(delayqueue.Mux).Handle)
		w.awaitOne(w.enqueue(delayqueue.Request{ID: "a"}), delayqueue.EventSnoozed)
		w.edit("task/a", `,"no_handler":true`, "")
		equal(w, "the reason", w.get("a").Reason, delayqueue.ReasonNoHandler)
	})
}
