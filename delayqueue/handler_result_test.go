package delayqueue_test

import (
	"bytes"
	"context"
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue"
)

var tooLong = make([]byte, delayqueue.MaxResult+1)

func TestAResultIsStoredOnlyWithASuccess(t *testing.T) {
	onEachBackend(t, func(w *world) {
		handle, later := manual()
		w.consume(delayqueue.ConsumeOptions{}, handle)
		w.enqueue(delayqueue.Request{ID: "a"})
		d := receive(w, later)
		w.check(delayqueue.SetResult(d.ctx, []byte("of a failure")))
		equal(w, "a failure's result", len(w.end(d, delayqueue.RetryAfter(0, errors.New("no"))).Result), 0)

		d = receive(w, later)
		largest := bytes.Repeat([]byte{0xff}, delayqueue.MaxResult)
		given := bytes.Clone(largest)
		w.check(delayqueue.SetResult(d.ctx, []byte("first")))
		w.check(delayqueue.SetResult(d.ctx, given))
		clear(given)
		equal(w, "whether the event has the result", bytes.Equal(w.end(d, nil).Result, largest), true)
		equal(w, "whether Get has it", bytes.Equal(w.get("a").Result, largest), true)

		again, err := w.q.Retry(w.ctx, "a")
		w.check(err)
		equal(w, "the result after Retry", len(again.Result), 0)
		equal(w, "the result of a handler that sets none", len(w.end(receive(w, later), nil).Result), 0)
	})
}

func TestAResultThatIsTooLongNeverRunsTheWorkAgain(t *testing.T) {
	onFakeTime(t, func(w *world) {
		d, later := w.start(delayqueue.Request{ID: "ignores the error"})
		w.check(delayqueue.SetResult(d.ctx, []byte("earlier")))
		err := delayqueue.SetResult(d.ctx, tooLong)
		w.wantError(err, delayqueue.ErrInvalid)
		w.wantText(err.Error(), "65536 bytes")
		task := w.end(d, nil)
		equal(w, "the state and the result", string(task.State)+string(task.Result), "done")
		w.wantText(lastAttempt(task).Error, "the result was not stored", "65536 bytes")

		w.enqueue(delayqueue.Request{ID: "returns the error"})
		d = receive(w, later)
		err = errors.New("only the text of: " + delayqueue.SetResult(d.ctx, tooLong).Error())
		equal(w, "the verdict", delayqueue.VerdictOf(d.ctx, d.Task, err), delayqueue.VerdictDead)
		equal(w, "the state", w.end(d, err).State, delayqueue.StateDead)

		w.enqueue(delayqueue.Request{ID: "tries a shorter one"})
		d = receive(w, later)
		w.wantError(delayqueue.SetResult(d.ctx, tooLong), delayqueue.ErrInvalid)
		w.check(delayqueue.SetResult(d.ctx, []byte("short")))
		task = w.end(d, nil)
		equal(w, "the result and the note", string(task.Result)+lastAttempt(task).Error, "short")
	})
}

func TestAResultThatIsTooLongIsNotHandedBack(t *testing.T) {
	onFakeTime(t, func(w *world) {
		consumer := w.consume(delayqueue.ConsumeOptions{}, func(ctx context.Context, _ *delayqueue.Task) error {
			<-ctx.Done() // the work ends just after the grace period
			return delayqueue.SetResult(ctx, tooLong)
		})
		w.enqueue(delayqueue.Request{ID: "a"})
		synctest.Wait()
		consumer.stop()
		equal(w, "the state", w.get("a").State, delayqueue.StateDead)
	})
}

// slowGauge is a store that takes a second to tell its size.
type slowGauge struct{ gauge }

func (g *slowGauge) Space(ctx context.Context) (backend.Space, error) {
	time.Sleep(time.Second)
	return g.gauge.Space(ctx)
}

func TestWaitingForRoomDoesNotMakeAnAckLate(t *testing.T) {
	onFakeTime(t, func(w *world) {
		w.enqueue(delayqueue.Request{ID: "a"})
		got, err := w.q.Receive(w.ctx, delayqueue.ReceiveOptions{Wait: time.Second, Visibility: 200 * time.Millisecond})
		w.check(err)
		other := w.open(&slowGauge{gauge{Store: w.store}}, delayqueue.Options{})
		w.check(other.AckWithResult(w.ctx, got[0].Receipt, make([]byte, 1000)))
		equal(w, "the result's length", len(w.get("a").Result), 1000)
	})
}

func TestAReceiversResultThatIsTooLongNeverRunsTheWorkAgain(t *testing.T) {
	onFakeTime(t, func(w *world) {
		w.enqueueAll([]delayqueue.Request{{ID: "answers again"}, {ID: "gives up"}})
		got, err := w.q.Receive(w.ctx, delayqueue.ReceiveOptions{Max: 2, Wait: time.Second})
		w.check(err)
		equal(w, "the deliveries", len(got), 2)
		for _, d := range got {
			w.wantError(w.q.AckWithResult(w.ctx, d.Receipt, tooLong), delayqueue.ErrInvalid)
		}
		w.check(w.q.AckWithResult(w.ctx, got[0].Receipt, []byte("short")))
		equal(w, "the result", string(w.get("answers again").Result), "short")

		w.consume(delayqueue.ConsumeOptions{}, func(context.Context, *delayqueue.Task) error {
			w.Error("the task ran again")
			return nil
		})
		task := w.wait("gives up")
		equal(w, "the state", task.State, delayqueue.StateDone)
		w.wantText(lastAttempt(task).Error, "the result was not stored", "65536 bytes")
		w.wantError(w.q.AckWithResult(w.ctx, got[1].Receipt, tooLong), delayqueue.ErrStale)
	})
}

func TestTheLargestChangeOfOnSuccessLeavesRoomForTheResult(t *testing.T) {
	onFakeTime(t, func(w *world) {
		d, _ := w.start(delayqueue.Request{Payload: make([]byte, delayqueue.MaxPayload)})
		w.check(delayqueue.Checkpoint(d.ctx, make([]byte, delayqueue.MaxCheckpoint)))
		size := backend.MaxBytes
		for delayqueue.OnSuccess(d.ctx, writing(backend.Put(shopKey, make([]byte, size), 0))) != nil {
			size -= 4 << 10
		}
		w.check(delayqueue.SetResult(d.ctx, make([]byte, delayqueue.MaxResult)))
		task := w.end(d, nil)
		equal(w, "the result's length", len(task.Result), delayqueue.MaxResult)
		equal(w, "the revision of the change", w.entry(shopKey).Modified, task.Revision)
	})
}

func TestTheCallsOfAHandlerAreHarmlessOutsideOne(t *testing.T) {
	onFakeTime(t, func(w *world) {
		d, _ := w.start(delayqueue.Request{})
		w.end(d, nil)
		for _, ctx := range []context.Context{w.ctx, d.ctx} {
			for _, err := range []error{delayqueue.SetResult(ctx, []byte("x")), delayqueue.Checkpoint(ctx, []byte("x"))} {
				w.wantError(err, delayqueue.ErrInvalid)
				equal(w, "whether it names the handler", strings.Contains(err.Error(), "handler"), true)
			}
		}
		equal(w, "the channel of Draining", delayqueue.Draining(w.ctx), nil)
	})
}

func TestAFullStoreStillFinishesTasks(t *testing.T) {
	onFakeTime(t, func(w *world) {
		store := &gauge{Store: w.store}
		store.quota.Store(1 << 30)
		w.q = w.open(store, delayqueue.Options{})
		w.enqueue(delayqueue.Request{ID: "small", Delay: time.Hour})
		d, later := w.start(delayqueue.Request{ID: "large"})
		store.live.Store(1 << 30)
		time.Sleep(time.Minute)
		large := make([]byte, delayqueue.MaxResult)
		w.checkpoint(d, string(large)) // it does not wait for the reading that it starts
		time.Sleep(time.Second)

		w.wantError(delayqueue.Checkpoint(d.ctx, large), delayqueue.ErrFull)
		w.checkpoint(d, "small")
		w.check(delayqueue.SetResult(d.ctx, large))
		task := w.end(d, nil)
		equal(w, "the state and the result", string(task.State)+string(task.Result), "done")
		w.wantText(lastAttempt(task).Error, "the result was not stored", delayqueue.ErrFull.Error())

		d = receive(w, later)
		w.check(delayqueue.SetResult(d.ctx, []byte("small")))
		equal(w, "the result", string(w.end(d, nil).Result), "small")
	})
}
