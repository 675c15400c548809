package delayqueue_test

import (
	"errors"
	"reflect"
	"testing"

	"github.com/delayq/delayq/delayqueue"
)

func (w *world) duplicate(err error) *delayqueue.Error {
	w.Helper()
	w.wantError(err, delayqueue.ErrDuplicate)
	duplicate, ok := errors.AsType[*delayqueue.Error](err)
	if !ok || duplicate.Existing == nil {
		w.Fatalf("%v has no task", err)
	}
	return duplicate
}

func TestADuplicatesErrorHasTheTaskThatIsThere(t *testing.T) {
	onFakeTime(t, func(w *world) {
		w.populate()
		for _, id := range w.list(delayqueue.Filter{}) {
			want := w.get(id)
			want.Reason = ""
			again := delayqueue.Request{ID: id, IfExists: delayqueue.RefuseAny}
			_, alone := w.q.Enqueue(w.ctx, again)
			equal(w, "the error's cause", errors.Unwrap(alone), delayqueue.ErrDuplicate)
			_, atomic := w.q.Atomically(w.ctx, delayqueue.Atomic{Enqueue: []delayqueue.Request{{ID: "free"}, again}})
			for _, err := range []error{alone, atomic, w.q.EnqueueBatch(w.ctx, []delayqueue.Request{again})[0].Err} {
				if got := w.duplicate(err); got.Partial || !reflect.DeepEqual(got.Existing, want) {
					w.Errorf("the error has %+v, want %+v", got.Existing, want)
				}
			}
		}
	})
}

func TestABatchDoesNotHoldLargeDuplicates(t *testing.T) {
	onFakeTime(t, func(w *world) {
		large := delayqueue.Request{ID: "a", Kind: "export", Payload: make([]byte, delayqueue.MaxPayload)}
		w.enqueue(large)
		results := w.q.EnqueueBatch(w.ctx, []delayqueue.Request{{ID: "a"}, large})
		if got := w.duplicate(results[0].Err); !got.Partial || got.Existing.Payload != nil || got.Existing.Kind != "export" {
			w.Errorf("a small request got %d bytes of kind %q, and Partial is %v", len(got.Existing.Payload), got.Existing.Kind, got.Partial)
		}
		equal(w, "what a large request got", len(w.duplicate(results[1].Err).Existing.Payload), delayqueue.MaxPayload)
	})
}
