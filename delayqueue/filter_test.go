package delayqueue_test

import (
	"reflect"
	"testing"
	"time"

	"github.com/delayq/delayq/delayqueue"
)

// Bulk refuses a filter that matches all, so a field that is overlooked would be refused.
func TestEachFieldOfAFilterNarrowsIt(t *testing.T) {
	full := reflect.ValueOf(delayqueue.Filter{State: delayqueue.StateDead, Kind: "k", IDPrefix: "p", Since: time.Now(), Until: time.Now()})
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
