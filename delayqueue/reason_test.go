package delayqueue_test

import (
	"context"
	"errors"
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
