package httpapi

import (
	"bytes"
	"context"
	"reflect"
	"strconv"
	"testing"

	"github.com/danielgtaylor/huma/v2"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/backend/memory"
	"github.com/delayq/delayq/delayqueue"
)

func newTestQueue(t *testing.T, store backend.Store) *delayqueue.Queue {
	t.Helper()
	t.Cleanup(func() { _ = store.Close() })
	q, err := delayqueue.New(store, "orders", delayqueue.Options{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = q.Close() })
	return q
}

// writeMeter notes the size of the largest write.
type writeMeter struct {
	text    []byte
	largest int
}

func (m *writeMeter) Write(text []byte) (int, error) {
	m.text, m.largest = append(m.text, text...), max(m.largest, len(text))
	return len(text), nil
}

func TestPagesAreWrittenAnItemAtATime(t *testing.T) {
	q := newTestQueue(t, memory.New())
	for _, count := range []int{0, 5} {
		for i := range count {
			task := delayqueue.Request{Payload: bytes.Repeat([]byte("<"), 2000)} // 12 KB as JSON
			if err := q.PutSchedule(t.Context(), delayqueue.Schedule{Name: strconv.Itoa(i), Expr: "@hourly", Task: task, RunOnCreate: true}); err != nil {
				t.Fatal(err)
			}
		}
		for _, limit := range []int64{4, 10} { // with a next, and without
			checkPage(t, q, limit, listTasks)
			checkPage(t, q, limit, listSchedules)
		}
	}
}

// checkPage compares the first page of a list with what the router would write.
func checkPage[In, Page any](t *testing.T, q *delayqueue.Queue, limit int64, list func(context.Context, *delayqueue.Queue, *In) (*reply[Page], error)) {
	t.Helper()
	in := new(In)
	reflect.ValueOf(in).Elem().FieldByName("Limit").SetInt(limit)
	page, err := list(t.Context(), q, in)
	if err != nil {
		t.Fatal(err)
	}
	var got, want writeMeter
	if marshal(&got, page.Body) != nil || huma.DefaultJSONFormat.Marshal(&want, page.Body) != nil || !bytes.Equal(got.text, want.text) {
		t.Errorf("%T: got %.200s, want %.200s", page.Body, got.text, want.text)
	}
	if got.largest > 30_000 {
		t.Errorf("%T: %d bytes were written at once", page.Body, got.largest)
	}
}
