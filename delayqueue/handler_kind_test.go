package delayqueue_test

import (
	"context"
	"reflect"
	"testing"
	"time"

	"github.com/delayq/delayq/delayqueue"
)

func TestAKindTakesItsPayloadFromProducerToHandler(t *testing.T) {
	type order struct{ Number int }
	closeOrder := delayqueue.Kind[order]{Name: "close"}
	onFakeTime(t, func(w *world) {
		var mux delayqueue.Mux
		numbers := make(chan int, 1)
		closeOrder.Register(&mux, func(_ context.Context, _ *delayqueue.Task, o order) error {
			numbers <- o.Number
			return nil
		})
		w.consume(delayqueue.ConsumeOptions{}, mux.Handle)
		_, err := closeOrder.Enqueue(w.ctx, w.q, order{42}, delayqueue.Request{})
		w.check(err)
		equal(w, "the number", receive(w, numbers), 42)

		w.enqueue(delayqueue.Request{ID: "bad", Kind: "close", Payload: []byte("[]")})
		equal(w, "the state after a payload of another type", w.wait("bad").State, delayqueue.StateDead)

		for _, r := range []delayqueue.Request{{Kind: "other"}, {Payload: []byte("{}")}} {
			_, err = closeOrder.Enqueue(w.ctx, w.q, order{}, r)
			w.wantError(err, delayqueue.ErrInvalid)
		}
		_, err = delayqueue.Kind[chan int]{}.Enqueue(w.ctx, w.q, nil, delayqueue.Request{})
		w.wantError(err, delayqueue.ErrInvalid)
	})
}

func TestAKindsDefaultsFillInWhatARequestLeavesZero(t *testing.T) {
	soon, late := time.Unix(1, 0), time.Unix(2, 0)
	defaults := delayqueue.Request{
		ID: "a", Headers: map[string]string{"a": "1", "b": "1"}, Group: "a", Priority: 1, Delay: 1, At: soon, NotAfter: soon,
		MaxAttempts: 1, Timeout: 1, IfExists: delayqueue.Replace, MaxDelay: 1,
	}
	own := delayqueue.Request{
		ID: "b", Headers: map[string]string{"b": "2"}, Group: "b", Priority: 2, At: late, NotAfter: late,
		MaxAttempts: 2, Timeout: 2, IfExists: delayqueue.RefuseAny, MaxDelay: 2,
	}
	merged := own
	merged.Headers = map[string]string{"a": "1", "b": "2"}
	for _, c := range []struct{ given, want delayqueue.Request }{{own, merged}, {delayqueue.Request{}, defaults}} {
		got, err := delayqueue.Kind[int]{Name: "k", Defaults: defaults}.Request(7, c.given)
		if c.want.Kind, c.want.Payload = "k", []byte("7"); err != nil || !reflect.DeepEqual(got, c.want) {
			t.Errorf("got %+v and %v, want %+v", got, err, c.want)
		}
	}
	for field, value := range reflect.ValueOf(defaults).Fields() {
		if value.IsZero() && field.Name != "Kind" && field.Name != "Payload" {
			t.Errorf("no default is tested for %s", field.Name)
		}
	}
}
