package compat_test

import (
	"bytes"
	"errors"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/backend/memory"
	"github.com/delayq/delayq/delayqueue"
	"github.com/delayq/delayq/delayqueue/cron"
)

// tenants is the queue that has what release 2 added to the format.
const tenants = "tenants"

func TestTheDataOfRelease2OpensWhole(t *testing.T) {
	t.Parallel()
	testRelease2(t, "testdata/v1-release2")
}

func testRelease2(t *testing.T, folder string) {
	testStores(t, folder, testTenants)
	t.Run("export of tenants", func(t *testing.T) {
		store := memory.New()
		t.Cleanup(func() { check(t, store.Close()) })
		q := openNamed(t, store, tenants, delayqueue.Options{})
		result, err := q.Import(t.Context(), bytes.NewReader(read(t, filepath.Join(folder, "tenants.jsonl"))), delayqueue.ImportOptions{})
		if check(t, err); result != (delayqueue.ImportResult{Tasks: 4, Stored: 4, Schedules: 2, GroupRules: 3}) {
			t.Errorf("got %+v", result)
		}
		if held, err := q.Get(t.Context(), "held"); err != nil || held.Group != "order/1" || !slices.Equal(held.Checkpoint, payloadOf("checkpoint")) {
			t.Errorf("got %+v, %v", held, err)
		}
	})
}

// fillTenants leaves stored defaults, rules, an ordered group that waits for a task with a checkpoint,
// a result, a cancel that can be undone, and a set of schedules.
func fillTenants(t *testing.T, store backend.Store) *delayqueue.Queue {
	ctx, began := patient(t), time.Now()
	q := openNamed(t, store, tenants, delayqueue.Options{Clock: func() time.Time { return written.Add(time.Since(began)) }})
	check(t, errors.Join(
		q.SetDefaults(ctx, delayqueue.DefaultsChange{MaxAttempts: new(7), Timeout: new(time.Hour), Retention: new(forever)}),
		q.SetGroup(ctx, delayqueue.GroupRule{Pattern: "tenant/*", Concurrency: 2, Rate: 5}),
		q.SetGroup(ctx, delayqueue.GroupRule{Pattern: "order/*", Ordered: true}),
		q.PauseGroup(ctx, "tenant/b"),
	))
	enqueue := func(request delayqueue.Request) {
		_, err := q.Enqueue(ctx, request)
		check(t, err)
	}

	enqueue(delayqueue.Request{ID: "result", Group: "tenant/a"})
	check(t, q.AckWithResult(ctx, receive(t, q).Receipt, payloadOf("result")))

	enqueue(delayqueue.Request{ID: "held", Group: "order/1"})
	receipt := receive(t, q).Receipt
	_, err := q.ExtendWithCheckpoint(ctx, receipt, time.Hour, payloadOf("checkpoint"))
	check(t, errors.Join(err, q.Nack(ctx, receipt, delayqueue.RetryAfter(forever, errors.New("the bank is closed")))))
	enqueue(delayqueue.Request{ID: "behind", Group: "order/1", Priority: 9})
	enqueue(delayqueue.Request{ID: "paused", Group: "tenant/b", Priority: -3})
	enqueue(delayqueue.Request{ID: "debounced", Delay: forever / 2, MaxDelay: forever, IfExists: delayqueue.Replace})

	token := q.NewUndoToken()
	enqueue(delayqueue.Request{ID: "cancelled", Kind: "undo", Delay: forever, Payload: []byte(token)})
	_, err = q.Bulk(ctx, delayqueue.ActionCancel, delayqueue.BulkOptions{Filter: delayqueue.Filter{Kind: "undo"}, Undo: token})
	check(t, err)

	start := written.Add(forever)
	_, err = q.ApplySchedules(ctx, delayqueue.ScheduleSet{Name: "service", Version: 3, Schedules: []delayqueue.Schedule{
		{Name: "quartz", Expr: "0 0 2 ? * MON", Zone: "Europe/Berlin", Dialect: cron.Quartz, Jitter: time.Minute, Task: delayqueue.Request{Group: "tenant/b"}},
		{Name: "window", Expr: "@daily", Zone: "UTC", Start: start, End: start.AddDate(1, 0, 0)},
	}}, delayqueue.ApplyOptions{})
	check(t, errors.Join(err, q.PauseSchedule(ctx, "quartz")))
	return q
}

func receive(t *testing.T, q *delayqueue.Queue) delayqueue.Delivery {
	deliveries, err := q.Receive(t.Context(), delayqueue.ReceiveOptions{Wait: time.Minute, Visibility: time.Hour})
	if err != nil || len(deliveries) != 1 {
		t.Fatalf("received %v, %v", deliveries, err)
	}
	return deliveries[0]
}

// testTenants requires what fillTenants stored to work, and not only to be read.
func testTenants(t *testing.T, store backend.Store) {
	ctx, q := patient(t), openNamed(t, store, tenants, delayqueue.Options{})
	get := func(id string) *delayqueue.Task {
		task, err := q.Get(ctx, id)
		check(t, err)
		return task
	}
	if done, err := q.Wait(ctx, "result"); err != nil || !slices.Equal(done.Result, payloadOf("result")) {
		t.Errorf("waiting gave %+v, %v", done, err)
	}
	if undone, err := q.Undo(ctx, string(get("cancelled").Payload), delayqueue.UndoOptions{}); err != nil || undone.Restored != 1 {
		t.Errorf("the undo gave %+v, %v", undone, err)
	}
	older := delayqueue.ScheduleSet{Name: "service", Version: 2, Schedules: []delayqueue.Schedule{{Name: "quartz", Expr: "@every 1h"}}}
	if applied, err := q.ApplySchedules(ctx, older, delayqueue.ApplyOptions{}); err != nil || !applied.Outdated {
		t.Errorf("applying an older set gave %+v, %v", applied, err)
	}

	if waitsFor := get("behind").WaitsFor; waitsFor != "held" {
		t.Errorf("the ordered group waits for %q", waitsFor)
	}
	_, err := q.Reschedule(ctx, "held", time.Now())
	check(t, err)
	for _, want := range []struct{ id, checkpoint string }{{"held", string(payloadOf("checkpoint"))}, {"behind", ""}, {"paused", ""}} {
		if want.id == "paused" {
			check(t, q.ResumeGroup(ctx, "tenant/b"))
		}
		delivery := receive(t, q)
		if task := delivery.Task; task.ID != want.id || string(task.Checkpoint) != want.checkpoint || task.MaxAttempts != 7 {
			t.Errorf("received %+v, want %s", task, want.id)
		}
		check(t, q.Ack(ctx, delivery.Receipt))
	}
}
