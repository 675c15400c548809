package delayqueue_test

import (
	"errors"
	"testing"
	"time"

	"github.com/delayq/delayq/delayqueue"
)

// asOfNow returns the options of a bulk action on the tasks that match a filter now.
func (w *world) asOfNow(filter delayqueue.Filter) delayqueue.BulkOptions {
	w.Helper()
	revision, err := w.q.Revision(w.ctx)
	w.check(err)
	return delayqueue.BulkOptions{Filter: filter, All: true, IfRevision: revision}
}

func (w *world) wantBulk(action delayqueue.Action, options delayqueue.BulkOptions, changed, skipped int) {
	w.Helper()
	result, err := w.q.Bulk(w.ctx, action, options)
	w.check(err)
	equal(w, "the result", result, delayqueue.BulkResult{Changed: changed, Skipped: skipped})
}

func TestBulkWithARevisionRetriesATaskOnce(t *testing.T) {
	onFakeTime(t, func(w *world) {
		handle, deliveries := manual()
		w.consume(delayqueue.ConsumeOptions{}, handle)
		w.enqueue(delayqueue.Request{ID: "counted", MaxAttempts: 1})
		w.end(receive(w, deliveries), errors.New("no"))
		options := w.asOfNow(delayqueue.Filter{})
		w.enqueue(delayqueue.Request{ID: "later", MaxAttempts: 1})
		w.end(receive(w, deliveries), errors.New("no"))

		w.wantBulk(delayqueue.ActionRetry, options, 1, 0)
		equal(w, "the retried task's state", w.end(receive(w, deliveries), errors.New("no")).State, delayqueue.StateDead)
		w.wantBulk(delayqueue.ActionRetry, options, 0, 0)

		options.IfRevision = -1
		_, err := w.q.Bulk(w.ctx, delayqueue.ActionRetry, options)
		w.wantError(err, delayqueue.ErrInvalid)
	})
}

func TestBulkWithARevisionLeavesWhatHasRunSince(t *testing.T) {
	onFakeTime(t, func(w *world) {
		w.enqueue(delayqueue.Request{ID: "a"})
		options := w.asOfNow(delayqueue.Filter{})
		handle, deliveries := manual()
		w.consume(delayqueue.ConsumeOptions{}, handle)
		attempt := receive(w, deliveries)
		w.wantBulk(delayqueue.ActionAbort, options, 0, 1)
		w.end(attempt, delayqueue.Snooze(time.Hour))
		w.wantBulk(delayqueue.ActionCancel, options, 0, 0)
	})
}

func TestBulkWithARevisionLeavesWhatHasFallenDueSince(t *testing.T) {
	onFakeTime(t, func(w *world) {
		w.awaitOne(w.enqueue(delayqueue.Request{ID: "counted"}), delayqueue.EventDue)
		later := w.enqueue(delayqueue.Request{ID: "later", Delay: time.Hour})
		options := w.asOfNow(delayqueue.Filter{State: delayqueue.StateReady})
		w.awaitOne(later, delayqueue.EventDue)
		w.wantBulk(delayqueue.ActionCancel, options, 1, 0)
		equal(w, "the later task's state", w.get("later").State, delayqueue.StateReady)

		w.compact()
		_, err := w.q.Bulk(w.ctx, delayqueue.ActionCancel, options)
		w.wantError(err, delayqueue.ErrChanged)
	})
}
