package delayqueue_test

import (
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/delayq/delayq/delayqueue"
)

// Bulk refuses a filter that matches all, so a field that is overlooked would be refused.
func TestEachFieldOfAFilterNarrowsIt(t *testing.T) {
	full := reflect.ValueOf(delayqueue.Filter{
		State: delayqueue.StateDead, Kind: "k", IDPrefix: "p", Group: "*", Priority: new(0), Since: time.Now(), Until: time.Now(), Error: "e",
	})
	for field, value := range full.Fields() {
		if !field.IsExported() {
			continue
		}
		var filter delayqueue.Filter
		if reflect.ValueOf(&filter).Elem().FieldByIndex(field.Index).Set(value); filter.MatchesAll() {
			t.Errorf("a filter with only %s matches all, or this test does not set that field", field.Name)
		}
	}
	if empty := (delayqueue.Filter{Since: time.Time{}.Local()}); !empty.MatchesAll() {
		t.Error("a zero time with a zone counts as set")
	}
}

func TestAFilterSelectsByGroupAndPriority(t *testing.T) {
	onEachBackend(t, func(w *world) {
		for _, r := range []delayqueue.Request{
			{ID: "a", Group: "tenant:4", Priority: -5},
			{ID: "b", Group: "tenant:42"},
			{ID: "c", Group: "order:1", Priority: -5},
			{ID: "d", Priority: 7},
			{ID: "e"},
		} {
			r.Delay = time.Hour
			_, err := w.q.Enqueue(w.ctx, r)
			w.check(err)
		}
		for want, filter := range map[string]delayqueue.Filter{
			"a":     {Group: "tenant:4"},
			"a b":   {Group: "tenant:4*"},
			"a b c": {Group: "*"},
			"":      {Group: "tenant:"},
			"a c":   {Priority: new(-5)},
			"b e":   {Priority: new(0)},
			"c":     {Group: "order:*", Priority: new(-5), State: delayqueue.StateScheduled},
		} {
			equal(w, "the selection", strings.Join(w.list(filter), " "), want)
		}

		_, err := w.q.Bulk(w.ctx, delayqueue.ActionCancel, delayqueue.BulkOptions{Filter: delayqueue.Filter{Group: "tenant:*", Priority: new(0)}})
		w.check(err)
		equal(w, "what was cancelled", strings.Join(w.list(delayqueue.Filter{State: delayqueue.StateCancelled}), " "), "b")
	})
}

func TestAFilterRefusesABadPatternOrPriority(t *testing.T) {
	onFakeTime(t, func(w *world) {
		for _, filter := range []delayqueue.Filter{{Group: "*:42"}, {Group: "a\n"}, {Priority: new(101)}, {Priority: new(-101)}} {
			_, err := w.q.List(w.ctx, delayqueue.ListOptions{Filter: filter})
			w.wantError(err, delayqueue.ErrInvalid)
			_, err = w.q.Bulk(w.ctx, delayqueue.ActionCancel, delayqueue.BulkOptions{Filter: filter})
			w.wantError(err, delayqueue.ErrInvalid)
		}
	})
}
