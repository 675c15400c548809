package delayqueue_test

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/delayq/delayq/delayqueue"
)

func TestBadSettings(t *testing.T) {
	onFakeTime(t, func(w *world) {
		for name, options := range map[string]delayqueue.Options{
			"": {}, "a/b": {}, strings.Repeat("q", 65): {},
			"retention": {Retention: time.Second}, "cap": {MaxRetained: -1}, "prefix": {Prefix: "\n"},
		} {
			_, err := delayqueue.New(w.store, name, options)
			w.wantError(err, delayqueue.ErrInvalid)
		}
		for _, options := range []delayqueue.ConsumeOptions{
			{Concurrency: -1}, {Lease: time.Second}, {Grace: -1}, {Count: -1}, {Backoff: time.Minute, MaxBackoff: time.Second},
		} {
			w.wantError(w.q.Consume(w.ctx, delayqueue.HandlerFunc(succeed), options), delayqueue.ErrInvalid)
		}
		w.wantError(w.q.Consume(w.ctx, nil, delayqueue.ConsumeOptions{}), delayqueue.ErrInvalid)
	})
}

func TestQueuesDoNotSeeEachOther(t *testing.T) {
	onEachBackend(t, func(w *world) {
		w.enqueue(delayqueue.Request{ID: "a"})
		for _, other := range []*delayqueue.Queue{
			w.openNamed(w.store, "order", delayqueue.Options{}),
			w.open(w.store, delayqueue.Options{Prefix: "/staging"}),
		} {
			page, err := other.List(w.ctx, delayqueue.ListOptions{})
			w.check(err)
			equal(w, "the number of tasks", len(page.Tasks), 0)
		}
	})
}

func TestQueuesNamesThoseThatHoldAnything(t *testing.T) {
	onEachBackend(t, func(w *world) {
		for _, name := range []string{"a", "a-b", "a.c", "z"} {
			w.openNamed(w.store, name, delayqueue.Options{}).EnqueueBatch(w.ctx, make([]delayqueue.Request, 3))
		}
		w.check(w.q.Pause(w.ctx))
		w.check(w.openNamed(w.store, "elsewhere", delayqueue.Options{Prefix: "/other"}).Pause(w.ctx))
		names, err := delayqueue.Queues(w.ctx, w.store, delayqueue.Options{})
		w.check(err)
		equal(w, "the names", strings.Join(names, " "), "a a-b a.c orders z")
	})
}

func TestCloseDrainsConsumersAndRefusesMore(t *testing.T) {
	onEachBackend(t, func(w *world) {
		q := w.open(w.store, delayqueue.Options{})
		handle, deliveries := manual()
		stopped := make(chan error, 1)
		go func() { stopped <- q.Consume(w.ctx, handle, delayqueue.ConsumeOptions{Grace: time.Millisecond}) }()
		w.enqueue(delayqueue.Request{ID: "a"})
		receive(w, deliveries)

		w.check(q.Close())
		equal(w, "the number running", w.stats().Running, 0)
		w.check(receive(w, stopped))
		_, err := q.Enqueue(w.ctx, delayqueue.Request{})
		w.wantError(err, delayqueue.ErrClosed)
		w.wantError(q.Consume(w.ctx, handle, delayqueue.ConsumeOptions{}), delayqueue.ErrClosed)
	})
}

func TestRetentionEndsForAllButTheDead(t *testing.T) {
	onFakeTime(t, func(w *world) {
		w.populate().result <- nil
		w.consume(delayqueue.ConsumeOptions{}, succeed)
		time.Sleep(24*time.Hour - time.Second)
		equal(w, "the tasks kept", strings.Join(w.list(delayqueue.Filter{IDPrefix: "d"}), " "), "dead done")
		from := w.revision() + 1
		time.Sleep(10 * time.Minute)
		equal(w, "the tasks kept", strings.Join(w.list(delayqueue.Filter{IDPrefix: "d"}), " "), "dead")
		equal(w, "the cancelled count", w.stats().Cancelled, 0)
		for _, event := range w.history(from) {
			if event.Task.ID == "done" || event.Task.ID == "cancelled" {
				w.Errorf("the end of retention gave %+v", event)
			}
		}
	})
}

func TestAReusedIDOutlivesItsOldRetention(t *testing.T) {
	onFakeTime(t, func(w *world) {
		w.enqueue(delayqueue.Request{ID: "a", Delay: time.Hour})
		w.check(w.q.Cancel(w.ctx, "a"))
		w.enqueue(delayqueue.Request{ID: "a", Delay: 48 * time.Hour})
		time.Sleep(30 * time.Hour)
		equal(w, "the state", w.get("a").State, delayqueue.StateScheduled)
	})
}

func TestAnIdleQueueWritesNothing(t *testing.T) {
	onFakeTime(t, func(w *world) {
		w.consume(delayqueue.ConsumeOptions{}, succeed)
		w.consume(delayqueue.ConsumeOptions{}, succeed)
		w.enqueue(delayqueue.Request{Delay: 2 * time.Hour})
		synctest.Wait()
		before := w.revision()
		time.Sleep(time.Hour)
		equal(w, "the revision", w.revision(), before)
	})
}

func TestTasksSurviveJSON(t *testing.T) {
	onFakeTime(t, func(w *world) {
		w.populate()
		w.enqueue(delayqueue.Request{ID: "text", Payload: []byte("é"), Headers: map[string]string{"a": "b"}})
		w.enqueue(delayqueue.Request{ID: "bytes", Payload: []byte{0xff}})
		for id, field := range map[string]string{
			"text": `"payload":"é"`, "bytes": `"payload_base64":"/w=="`, "dead": `"error":"no signal"`, "running": `"state":"running"`,
		} {
			task := w.get(id)
			encoded, err := json.Marshal(task)
			w.check(err)
			var decoded delayqueue.Task
			w.check(json.Unmarshal(encoded, &decoded))
			if !strings.Contains(string(encoded), field) || !reflect.DeepEqual(&decoded, task) {
				w.Errorf("%+v became %s, and then %+v", task, encoded, decoded)
			}
		}
	})
}
