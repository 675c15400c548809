package delayqueue_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/delayq/delayq/delayqueue"
)

// numbered returns n copies of a request, with IDs that sort in their order.
func numbered(n int, r delayqueue.Request) []delayqueue.Request {
	requests := make([]delayqueue.Request, n)
	for i := range requests {
		requests[i] = r
		requests[i].ID = fmt.Sprintf("%s%05d", r.ID, i)
	}
	return requests
}

func TestEnqueueStoresTheRequest(t *testing.T) {
	onEachBackend(t, func(w *world) {
		at := time.Now().Add(time.Hour).UTC()
		task := w.enqueue(delayqueue.Request{
			Kind: "close", Payload: []byte("\x00\xff\n"), Headers: map[string]string{"trace": "7"}, At: at,
		})
		w.check(uuid.Validate(task.ID))
		want := &delayqueue.Task{
			ID: task.ID, Queue: "orders", Kind: "close", Payload: []byte("\x00\xff\n"), Headers: map[string]string{"trace": "7"},
			State: delayqueue.StateScheduled, Due: at, ScheduledFor: at,
			MaxAttempts: 25, Timeout: 30 * time.Minute, Revision: w.revision(),
		}
		if !reflect.DeepEqual(task, want) {
			w.Fatalf("enqueued %+v, want %+v", task, want)
		}
		want.Reason = delayqueue.ReasonNotDue
		if got := w.get(task.ID); !reflect.DeepEqual(got, want) {
			w.Fatalf("read %+v, want %+v", got, want)
		}
	})
}

func TestAPastTimeMeansNow(t *testing.T) {
	onFakeTime(t, func(w *world) {
		past := time.Now().Add(-time.Hour).UTC()
		task := w.enqueue(delayqueue.Request{At: past})
		equal(w, "Due", task.Due, time.Now().UTC())
		equal(w, "ScheduledFor", task.ScheduledFor, past)
	})
}

func TestIfExists(t *testing.T) {
	onEachBackend(t, func(w *world) {
		first := w.enqueue(delayqueue.Request{ID: "a", Kind: "first", Delay: time.Hour})
		try := func(choice delayqueue.IfExists) error {
			_, err := w.q.Enqueue(w.ctx, delayqueue.Request{ID: "a", Kind: "later", Delay: 2 * time.Hour, IfExists: choice})
			return err
		}
		w.wantError(try(delayqueue.RefuseUnfinished), delayqueue.ErrDuplicate)
		w.wantError(try(delayqueue.RefuseAny), delayqueue.ErrDuplicate)
		equal(w, "the kind after refusals", w.get("a").Kind, "first")
		w.check(try(delayqueue.Replace))
		equal(w, "the kind after a replace", w.get("a").Kind, "later")

		w.check(w.q.Cancel(w.ctx, "a"))
		w.wantError(try(delayqueue.RefuseAny), delayqueue.ErrDuplicate)
		w.check(try(delayqueue.RefuseUnfinished))
		w.wantStory(first, "enqueued", "replaced", "cancelled", "enqueued")
	})
}

func TestADeadTasksIDCanBeUsedAgain(t *testing.T) {
	onEachBackend(t, func(w *world) {
		handle, deliveries := manual()
		w.consume(delayqueue.ConsumeOptions{}, handle)
		task := w.enqueue(delayqueue.Request{ID: "a", MaxAttempts: 1})
		receive(w, deliveries).result <- errors.New("no")
		w.awaitOne(task, delayqueue.EventDead)

		w.enqueue(delayqueue.Request{ID: "a"})
		again := receive(w, deliveries)
		again.result <- nil
		equal(w, "the attempt", again.Attempt, 1)
		equal(w, "the dead count", w.stats().Dead, 0)
	})
}

func TestEnqueueBatchGivesEachRequestItsOutcome(t *testing.T) {
	onEachBackend(t, func(w *world) {
		from := w.revision()
		results := w.q.EnqueueBatch(w.ctx, append([]delayqueue.Request{
			{ID: "a", Kind: "first", Delay: time.Hour},
			{ID: "a", Kind: "refused"},
			{ID: "bad\n"},
			{ID: "a", Kind: "last", Delay: time.Hour, IfExists: delayqueue.Replace},
		}, numbered(600, delayqueue.Request{Delay: time.Hour})...))

		w.wantError(results[1].Err, delayqueue.ErrDuplicate)
		w.wantError(results[2].Err, delayqueue.ErrInvalid)
		equal(w, "the last ID", results[603].Task.ID, "00599")
		equal(w, "the kind", w.get("a").Kind, "last")
		equal(w, "the number stored", w.stats().Scheduled, 601)
		equal(w, "the number of events", len(w.history(from+1)), 602)
	})
}

func TestBadRequestsAreRefusedBeforeAnyWrite(t *testing.T) {
	onFakeTime(t, func(w *world) {
		for mention, request := range map[string]delayqueue.Request{
			"not both":                 {Delay: time.Second, At: time.Now()},
			"257 bytes":                {ID: strings.Repeat("x", 257)},
			"ID must be UTF-8":         {ID: "\xff"},
			"control characters":       {Kind: "a\x1b[2J"},
			"524289 bytes":             {Payload: make([]byte, delayqueue.MaxPayload+1)},
			"limit is 524288":          {Payload: make([]byte, 5<<20)},
			"16 KiB":                   {Headers: map[string]string{"a": strings.Repeat("x", 16<<10)}},
			"must have a name":         {Headers: map[string]string{"": "x"}},
			"from 1970":                {At: time.Unix(-1, 0)},
			"100 years":                {Delay: 101 * 366 * 24 * time.Hour},
			"9999":                     {At: time.Date(9999, 1, 1, 0, 0, 0, 0, time.UTC)},
			"number of attempts is -1": {MaxAttempts: -1},
			"timeout is -1s":           {Timeout: -time.Second},
			"last time to start":       {Delay: time.Hour, NotAfter: time.Now().Add(time.Minute)},
			`IfExists is "keep"`:       {IfExists: "keep"},
		} {
			_, err := w.q.Enqueue(w.ctx, request)
			if !errors.Is(err, delayqueue.ErrInvalid) || !strings.Contains(err.Error(), mention) {
				w.Errorf("got %v, want ErrInvalid that mentions %q", err, mention)
			}
		}
		equal(w, "the revision", w.revision(), 1)
	})
}

func TestTheLargestTaskSurvivesEveryState(t *testing.T) {
	onEachBackend(t, func(w *world) {
		payload := bytes.Repeat([]byte{0xff, '\n', 0, '"'}, delayqueue.MaxPayload/4)
		headers := map[string]string{"h": strings.Repeat("\x01", 16<<10-1)} // six times that in JSON
		task := w.enqueue(delayqueue.Request{ID: strings.Repeat("<", 256), Payload: payload, Headers: headers, MaxAttempts: 2})
		w.consume(delayqueue.ConsumeOptions{Backoff: time.Millisecond}, func(context.Context, *delayqueue.Task) error {
			return errors.New(strings.Repeat("\x00", 1<<20))
		})
		w.awaitOne(task, delayqueue.EventDead)
		for _, event := range w.history(task.Revision) {
			if !bytes.Equal(event.Task.Payload, payload) || !reflect.DeepEqual(event.Task.Headers, headers) {
				w.Errorf("the task is not whole when it is %s", event.Type)
			}
		}
	})
}

func TestOddIDsWorkEverywhere(t *testing.T) {
	onEachBackend(t, func(w *world) {
		handle, deliveries := manual()
		w.consume(delayqueue.ConsumeOptions{}, handle)
		for _, id := range []string{"a:b", "a/b", "..", "a b", "50%", "订单-1", "/", "007"} {
			w.enqueue(delayqueue.Request{ID: id, Delay: time.Hour})
			equal(w, "the ID read", w.get(id).ID, id)
			equal(w, "the IDs listed", strings.Join(w.list(delayqueue.Filter{State: delayqueue.StateScheduled}), ","), id)
			w.check(w.q.Cancel(w.ctx, id))

			task := w.enqueue(delayqueue.Request{ID: id})
			d := receive(w, deliveries)
			equal(w, "the ID delivered", d.ID, id)
			d.result <- nil
			w.awaitOne(task, delayqueue.EventDone)
		}
	})
}

func TestEnqueueGivesUpOnAStoreThatIsDown(t *testing.T) {
	onFakeTime(t, func(w *world) {
		link := newLink(w.store)
		link.cut()
		start := time.Now()
		for _, result := range w.open(link, delayqueue.Options{}).EnqueueBatch(w.ctx, make([]delayqueue.Request, 2000)) {
			w.wantError(result.Err, delayqueue.ErrUnavailable)
		}
		equal(w, "the time taken", time.Since(start), 15*time.Second)
	})
}
