package delayqueue_test

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/delayq/delayq/delayqueue"
)

func TestShiftKeepsTheOrderOfTasksThatItMovesIntoThePast(t *testing.T) {
	onFakeTime(t, func(w *world) {
		for i, id := range []string{"c", "a", "b"} {
			w.enqueue(delayqueue.Request{ID: id, Delay: time.Duration(i+1) * time.Minute})
		}
		before := w.get("a")
		w.wantBulk(delayqueue.ActionShift, delayqueue.BulkOptions{All: true, By: -time.Hour}, 3, 0)
		after := w.get("a")
		equal(w, "the due time", after.Due, before.Due.Add(-time.Hour))
		equal(w, "the time asked for", after.ScheduledFor, after.Due)
		w.wantStory(before, delayqueue.EventEnqueued, delayqueue.EventRescheduled)
		equal(w, "the order", w.runInTurn(3), "c a b")
	})
}

func TestShiftSkipsWhatItCannotMove(t *testing.T) {
	onFakeTime(t, func(w *world) {
		const century = 100 * 365 * 24 * time.Hour
		w.populate()
		w.enqueue(delayqueue.Request{ID: "expires", Delay: time.Hour, NotAfter: time.Now().Add(90 * time.Minute)})
		w.enqueue(delayqueue.Request{ID: "distant", Delay: century})
		w.wantBulk(delayqueue.ActionShift, delayqueue.BulkOptions{All: true, By: 30 * 24 * time.Hour}, 2, 3)
		w.wantBulk(delayqueue.ActionShift, delayqueue.BulkOptions{Filter: delayqueue.Filter{IDPrefix: "scheduled"}, By: -century}, 0, 1)
	})
}

func TestRetriesOfOneErrorAreSpreadEvenly(t *testing.T) {
	onFakeTime(t, func(w *world) {
		handle, deliveries := manual()
		w.consume(delayqueue.ConsumeOptions{}, handle)
		for i := range 10 {
			w.enqueue(delayqueue.Request{ID: fmt.Sprint(i), MaxAttempts: 1})
			w.end(receive(w, deliveries), errors.New([]string{"refused by node ", "bad address "}[i%2]+fmt.Sprint(i)))
		}
		start := time.Now()
		w.wantBulk(delayqueue.ActionRetry, delayqueue.BulkOptions{Filter: delayqueue.Filter{Error: "refused by node *"}, Over: 10 * time.Minute}, 5, 0)
		for i := range 5 {
			d := receive(w, deliveries)
			equal(w, "the task", d.ID, fmt.Sprint(2*i))
			equal(w, "its start", time.Since(start), time.Duration(i)*2*time.Minute)
			d.result <- nil
		}
		equal(w, "the dead", w.stats().Dead, 5)
	})
}

func TestBulkRefusesAnOptionOfAnotherAction(t *testing.T) {
	onFakeTime(t, func(w *world) {
		for _, c := range []struct {
			action  delayqueue.Action
			options delayqueue.BulkOptions
		}{
			{delayqueue.ActionShift, delayqueue.BulkOptions{}},
			{delayqueue.ActionShift, delayqueue.BulkOptions{By: -1 << 63}},
			{delayqueue.ActionCancel, delayqueue.BulkOptions{By: time.Hour}},
			{delayqueue.ActionCancel, delayqueue.BulkOptions{Over: time.Hour}},
			{delayqueue.ActionCancel, delayqueue.BulkOptions{Undo: "mine"}},
			{delayqueue.ActionRetry, delayqueue.BulkOptions{Over: -time.Hour}},
			{delayqueue.ActionPurge, delayqueue.BulkOptions{Undo: w.q.NewUndoToken()}},
		} {
			c.options.All = true
			_, err := w.q.Bulk(w.ctx, c.action, c.options)
			w.wantError(err, delayqueue.ErrInvalid)
		}
	})
}
