package compat_test

import (
	"bytes"
	"context"
	"errors"
	"maps"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/backend/memory"
	"github.com/delayq/delayq/delayqueue"
	"github.com/delayq/delayq/delayqueue/doctor"
	"github.com/delayq/delayq/delayqueue/lock"
)

func TestTheDataOfRelease1OpensWhole(t *testing.T) {
	t.Parallel()
	testStores(t, "testdata/v1", func(*testing.T, backend.Store) {})
}

// testStores opens what a release wrote. After the checks for every release, it runs those for what that one added.
func testStores(t *testing.T, folder string, testAdded func(*testing.T, backend.Store)) {
	t.Run("etcd", func(t *testing.T) {
		t.Parallel()
		open := startEtcd(t, unzip(t, filepath.Join(folder, "etcd.zip")))
		testStore(t, open(), filepath.Join(folder, "etcd.seen.json"))
		testAdded(t, open())
	})
	t.Run("redis", func(t *testing.T) {
		t.Parallel()
		client, open := startRedis(t)
		restore(t, client, filepath.Join(folder, "redis.json"))
		testStore(t, open(), filepath.Join(folder, "redis.seen.json"))
		testAdded(t, open())
	})
	t.Run("export", func(t *testing.T) {
		store := memory.New()
		t.Cleanup(func() { check(t, store.Close()) })
		q := openQueue(t, store, delayqueue.Options{})
		result, err := q.Import(t.Context(), bytes.NewReader(read(t, filepath.Join(folder, "export.jsonl"))), delayqueue.ImportOptions{})
		if check(t, err); result != (delayqueue.ImportResult{Tasks: 7, Stored: 7, Schedules: 2}) {
			t.Errorf("got %+v", result)
		}
		wantTasks(t, q, map[string]delayqueue.State{"scheduled": "scheduled", "retrying": "scheduled", "dead": "dead"})
		wantDaily(t, q)
		finish(t, q, delayqueue.WatchOptions{From: 1})
	})
}

func testStore(t *testing.T, store backend.Store, seenFile string) {
	wantSeen(t, store, seenFile)
	ctx, q := patient(t), openQueue(t, store, delayqueue.Options{})
	wantTasks(t, q, map[string]delayqueue.State{
		"scheduled": "scheduled", "retrying": "scheduled", "ready": "ready", "running": "running", "received": "running",
		"done": "done", "cancelled": "cancelled", "aborted": "cancelled", "dead": "dead",
	})
	wantDaily(t, q)
	if stats, err := q.Stats(ctx); err != nil || !stats.Paused {
		t.Errorf("got %+v, %v, want it paused", stats, err)
	}
	if _, err := lock.Try(ctx, store, "report", lock.Options{}); !errors.Is(err, lock.ErrHeld) || !strings.Contains(err.Error(), "writer") {
		t.Errorf("taking the lock gave %v", err)
	}
	for event, err := range q.Watch(ctx, delayqueue.WatchOptions{Name: "audit"}) {
		if check(t, err); event.Type != delayqueue.EventEnqueued || event.Task.ID != "scheduled" {
			t.Errorf("the cursor is at %s of %q", event.Type, event.Task.ID)
		}
		break
	}

	finish(t, q, delayqueue.WatchOptions{Name: "audit"})
	for _, finding := range doctor.Check(ctx, store, doctor.Options{}) {
		if finding.Topic == doctor.TopicIndex && finding.Level != doctor.LevelOK {
			t.Errorf("%+v", finding)
		}
	}
}

// These are in the checked-in stores, and cannot change.
var (
	headers  = map[string]string{"tenant": "北京"}
	failures = map[string]string{"dead": "no such order", "retrying": "the bank is closed", openTick: "the ledger is closed"}
	notAfter = written.Add(forever + time.Hour)
)

// openTick is the unfinished task of the schedule "daily".
const openTick = "daily@2026-01-01T00:00:00Z"

func payloadOf(id string) []byte { return []byte(id + "\n\x00\xff") }

func wantTasks(t *testing.T, q *delayqueue.Queue, states map[string]delayqueue.State) {
	for id, state := range states {
		task, err := q.Get(t.Context(), id)
		check(t, err)
		at, failure := written, ""
		if id == "scheduled" || id == "cancelled" {
			at = written.Add(forever)
		}
		for _, attempt := range task.History {
			failure = attempt.Error
		}
		if task.State != state || task.Kind != "close" || !bytes.Equal(task.Payload, payloadOf(id)) || !maps.Equal(task.Headers, headers) ||
			!task.ScheduledFor.Equal(at) || !task.NotAfter.Equal(notAfter) || task.MaxAttempts != 7 || task.Timeout != time.Hour || failure != failures[id] {
			t.Errorf("%s is %+v", id, task)
		}
	}
}

func wantDaily(t *testing.T, q *delayqueue.Queue) {
	s, err := q.GetSchedule(t.Context(), "daily")
	check(t, err)
	if !s.Paused || s.Overlap != delayqueue.OverlapAllow || s.Task.Kind != "close" || !maps.Equal(s.Task.Headers, headers) ||
		s.NotRun != 2 || len(s.Skips) != 1 || !s.LastTick.Equal(written.Truncate(24*time.Hour)) || s.LastTask == nil || s.LastTask.ID != openTick {
		t.Errorf("the schedule is %+v", s)
	}
}

// finish runs all of the queue's work, until a watcher has seen it done.
func finish(t *testing.T, q *delayqueue.Queue, watch delayqueue.WatchOptions) {
	ctx := patient(t)
	for _, id := range []string{"scheduled", "retrying", openTick} {
		_, err := q.Reschedule(ctx, id, time.Now())
		check(t, err)
	}
	_, err := q.Retry(ctx, "dead")
	check(t, errors.Join(err, q.Resume(ctx)))
	go func() {
		_ = q.Consume(ctx, delayqueue.HandlerFunc(func(_ context.Context, task *delayqueue.Task) error {
			if name, _, _ := strings.Cut(task.ID, "@"); name == "done" || name == "cancelled" || name == "aborted" || !bytes.Equal(task.Payload, payloadOf(name)) {
				t.Errorf("ran %+v", task)
			}
			return nil
		}), delayqueue.ConsumeOptions{Backoff: time.Millisecond})
	}()

	left := map[string]bool{"scheduled": true, "retrying": true, "ready": true, "running": true, "received": true, "dead": true, "nightly": true, "daily": true}
	watch.Types = []delayqueue.EventType{delayqueue.EventDone}
	for event, err := range q.Watch(ctx, watch) {
		check(t, err)
		name, _, _ := strings.Cut(event.Task.ID, "@")
		if delete(left, name); len(left) == 0 {
			return
		}
	}
	t.Fatalf("never finished: %v", left)
}
