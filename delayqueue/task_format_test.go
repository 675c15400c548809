package delayqueue_test

import (
	"errors"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue"
)

// These tests write what a later release might, within format v1.

const laterField = `"later":{"big":12345678901234567890123}`

// stored returns one of the queue's keys as the store has it.
func (w *world) stored(key string) backend.Entry {
	w.Helper()
	entries, _, err := w.store.Get(w.ctx, backend.Ref{Key: root + key})
	w.check(err)
	return entries[0]
}

// edit replaces the first match of some text in a key's value, and keeps its lease.
func (w *world) edit(key, old, replacement string) {
	w.Helper()
	entry := w.stored(key)
	edited := strings.Replace(string(entry.Value), old, replacement, 1)
	if edited == string(entry.Value) {
		w.Fatalf("%s has no %s: %s", key, old, entry.Value)
	}
	_, err := w.store.Commit(w.ctx, backend.Change{Writes: []backend.Write{backend.Put(entry.Key, []byte(edited), entry.Lease)}})
	w.check(err)
}

func (w *world) addLaterField(key string) {
	w.Helper()
	w.edit(key, "{", "{"+laterField+",")
}

func (w *world) wantLaterField(key, after string) {
	w.Helper()
	if value := string(w.stored(key).Value); !strings.Contains(value, laterField) {
		w.Errorf("%s lost the unknown field in %s: %s", key, after, value)
	}
}

func TestATaskKeepsUnknownFieldsUntilItIsEnqueuedAfresh(t *testing.T) {
	onEachBackend(t, func(w *world) {
		task := w.enqueue(delayqueue.Request{ID: "a", Delay: time.Hour})
		w.addLaterField("task/a")
		_, err := w.q.Reschedule(w.ctx, "a", time.Now().Add(2*time.Hour))
		w.check(err)
		w.wantLaterField("task/a", "a reschedule")
		w.check(w.q.Cancel(w.ctx, "a"))
		w.wantLaterField("task/a", "a cancel")
		_, err = w.q.Retry(w.ctx, "a")
		w.check(err)

		handle, deliveries := manual()
		w.consume(delayqueue.ConsumeOptions{Backoff: time.Millisecond}, handle)
		for _, result := range []error{errors.New("no"), delayqueue.Snooze(0), nil} {
			receive(w, deliveries).result <- result
		}
		w.awaitOne(task, delayqueue.EventDone)
		w.wantLaterField("task/a", "a retry and three attempts")

		w.enqueue(delayqueue.Request{ID: "a", Delay: time.Hour})
		equal(w, "whether a new task has the field", strings.Contains(string(w.stored("task/a").Value), laterField), false)
	})
}

func TestATaskWithAnUnknownEventRuns(t *testing.T) {
	onEachBackend(t, func(w *world) {
		task := w.enqueue(delayqueue.Request{ID: "a", Payload: []byte("hello")})
		w.edit("task/a", `"enqueued"`, `"promoted"`)
		equal(w, "the payload", string(w.get("a").Payload), "hello")
		w.consume(delayqueue.ConsumeOptions{}, succeed)
		equal(w, "the attempts used", w.awaitOne(task, delayqueue.EventDone).Attempt, 1)
		equal(w, "the event that a watcher gets", w.history(task.Revision + 1)[0].Type, "promoted")
	})
}

func TestUnknownKeysAndIndexValuesStopNoTask(t *testing.T) {
	onFakeTime(t, func(w *world) {
		task := w.enqueue(delayqueue.Request{ID: "a", Delay: time.Second})
		w.edit("due/0946684801000000000/a", "", `{"colour":"g"}`)
		w.put("later/g/a", "?")
		w.consume(delayqueue.ConsumeOptions{}, succeed)
		w.awaitOne(task, delayqueue.EventDone)
		w.wantStory(task, "enqueued", "due", "started", "done")
	})
}

func TestAnExtendedClaimKeepsUnknownFields(t *testing.T) {
	onFakeTime(t, func(w *world) {
		w.enqueue(delayqueue.Request{ID: "a"})
		deliveries, err := w.q.Receive(w.ctx, delayqueue.ReceiveOptions{Wait: time.Second})
		w.check(err)
		w.addLaterField("run/a")
		_, err = w.q.Extend(w.ctx, deliveries[0].Receipt, time.Minute)
		w.check(err)
		w.wantLaterField("run/a", "an extension")
	})
}

func TestAScheduleKeepsUnknownFields(t *testing.T) {
	onFakeTime(t, func(w *world) {
		w.schedule(delayqueue.Schedule{Expr: everySecond})
		w.addLaterField("schedule/s")
		before := w.revision()
		w.schedule(delayqueue.Schedule{Expr: everySecond})
		equal(w, "the revision after an identical put", w.revision(), before)

		w.schedule(delayqueue.Schedule{Expr: "@every 2s"})
		w.check(w.q.PauseSchedule(w.ctx, "s"))
		w.check(w.q.ResumeSchedule(w.ctx, "s"))
		w.consume(delayqueue.ConsumeOptions{}, succeed)
		w.await(before, 1, delayqueue.EventDone)
		w.wantLaterField("schedule/s", "a change, a pause and a tick")
	})
}

func TestADrainingMemberKeepsItsFeaturesAndUnknownFields(t *testing.T) {
	onFakeTime(t, func(w *world) {
		handle, deliveries := manual()
		consumer := w.consume(delayqueue.ConsumeOptions{}, handle)
		w.enqueue(delayqueue.Request{})
		key := "consumer/" + receive(w, deliveries).Consumer
		w.addLaterField(key)
		consumer.signal()
		synctest.Wait()
		w.wantLaterField(key, "stepping down")
		if value := string(w.stored(key).Value); !strings.Contains(value, `"draining":true,"features":["answers_probes","checkpoints","extended_schedules","groups","keeps_unknown","trims_retention"]`) {
			w.Errorf("the member is %s, want it draining and with its features", value)
		}
	})
}

// logBuffer is a log that a test can read while it is being written.
type logBuffer struct {
	mu   sync.Mutex
	text strings.Builder
}

func (b *logBuffer) Write(line []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(line)
}

func (b *logBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}

// consumeWithLog starts a consumer on fake time, and returns its log.
func (w *world) consumeWithLog(options delayqueue.ConsumeOptions, handle delayqueue.HandlerFunc) *logBuffer {
	log := new(logBuffer)
	q := w.open(w.store, delayqueue.Options{Logger: slog.New(slog.NewTextHandler(log, &slog.HandlerOptions{Level: slog.LevelDebug}))})
	w.keepConsuming(q, options, handle)
	return log
}

func TestTheLogNamesEachConsumerThatLacksAFeatureOnce(t *testing.T) {
	onFakeTime(t, func(w *world) {
		w.put("consumer/first", `{"host":"h","concurrency":1}`)
		log := w.consumeWithLog(delayqueue.ConsumeOptions{}, succeed)
		w.put("consumer/second", `{"host":"h","concurrency":1}`)
		time.Sleep(time.Minute)
		for _, id := range []string{"first", "second"} {
			equal(w, "the warnings about "+id, strings.Count(log.String(), "consumer="+id+" features=\"[answers_probes checkpoints extended_schedules groups keeps_unknown trims_retention]\""), 1)
		}
		equal(w, "the warnings in all", strings.Count(log.String(), "lacks features"), 2)
	})
}
