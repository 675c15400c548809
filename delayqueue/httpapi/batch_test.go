package httpapi

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"reflect"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/backend/memory"
	"github.com/delayq/delayq/delayqueue"
	"github.com/delayq/delayq/delayqueue/httpapi/internal/field"
	"github.com/delayq/delayq/internal/testing/wiretest"
)

// threeTasks is the size of a part with three of the tasks of [batchEndingWith].
const threeTasks = 25_000

// batchEndingWith has nine tasks with a hundred small headers each, and then some more.
func batchEndingWith(more ...string) (b batch) {
	for i := range 9 {
		text := fmt.Appendf(nil, `{"id":"%d","delay":"1h","payload":"p","headers":{%s}}`, i, wiretest.Members(100, `""`))
		b.Tasks = append(b.Tasks, encodedTask{text})
	}
	for _, text := range more {
		b.Tasks = append(b.Tasks, encodedTask{[]byte(text)})
	}
	return b
}

// hookedStore calls a function before each commit, which fails if that does.
type hookedStore struct {
	backend.Store
	beforeCommit func() error
}

func (s hookedStore) Commit(ctx context.Context, changes ...backend.Change) ([]backend.Outcome, error) {
	if err := s.beforeCommit(); err != nil {
		return nil, err
	}
	return s.Store.Commit(ctx, changes...)
}

func TestABatchIsCheckedWholeBeforeItIsAllDecoded(t *testing.T) {
	q := newTestQueue(t, memory.New())
	_, err := batchEndingWith(`{"delay":"soon"}`).enqueue(t.Context(), q, field.Trace{}, threeTasks)
	if err == nil || !strings.Contains(err.Error(), "tasks[9]") {
		t.Errorf("got %v, want an error for the last task", err)
	}
	if _, err := q.Get(t.Context(), "0"); err == nil {
		t.Error("the first task was enqueued")
	}

	parts, err := batchEndingWith().check(field.Trace{}, threeTasks)
	if err != nil || len(parts) != 3 {
		t.Fatalf("got %d parts, %v", len(parts), err)
	}
	if parts[1][0].Headers != nil {
		t.Error("the fourth task was kept in its decoded form")
	}
}

func TestABatchInSeveralPartsHasTheUsualResults(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q := newTestQueue(t, hookedStore{memory.New(), func() error {
			time.Sleep(time.Second)
			return nil
		}})
		due := time.Now().Add(time.Hour)
		escaped := `{"payload":"` + strings.Repeat("<", threeTasks) + `"}`
		results, err := batchEndingWith(escaped, `{"id":"0"}`).enqueue(t.Context(), q, field.Trace{Parent: "a trace"}, threeTasks)
		if err != nil {
			t.Fatal(err)
		}
		if results[0].Task != nil || results[9].encoded != nil {
			t.Error("a result was kept in the form that takes more memory")
		}

		var text bytes.Buffer
		var got batchResults
		if marshal(&text, batchResults{results}) != nil || json.Unmarshal(text.Bytes(), &got) != nil || len(got.Results) != 11 {
			t.Fatalf("the response is %.300s", &text)
		}
		for i, result := range got.Results[:9] {
			task := result.Task
			if task.ID != strconv.Itoa(i) || len(task.Headers) != 101 || string(task.Payload) != "p" || !task.Due.Equal(due) {
				t.Errorf("task %d has ID %q, %d headers and payload %q, and is due at %v", i, task.ID, len(task.Headers), task.Payload, task.Due)
			}
		}
		if last := got.Results[10]; last.Error == nil || last.Error.Code != "duplicate" {
			t.Errorf("the second task with one ID got %+v", last)
		}
	})
}

func TestPartsAfterAStoreFaultAreNotTried(t *testing.T) {
	for _, fault := range []error{delayqueue.ErrFull, delayqueue.ErrDenied, delayqueue.ErrUnavailable, delayqueue.ErrOutcomeUnknown} {
		synctest.Test(t, func(t *testing.T) {
			q := newTestQueue(t, hookedStore{memory.New(), func() error { return fault }})
			results, err := batchEndingWith().enqueue(t.Context(), q, field.Trace{}, threeTasks)
			if err != nil || len(results) != 9 {
				t.Fatalf("%v: got %d results, %v", fault, len(results), err)
			}
			// The library does not try the second of these.
			want := problemOf(q.EnqueueBatch(t.Context(), []delayqueue.Request{{ID: "8"}, {ID: "8"}})[1].Err)
			if got := results[8].Error; !reflect.DeepEqual(got, want) || !strings.Contains(got.Detail, "not tried") {
				t.Errorf("%v: got %+v, want %+v", fault, got, want)
			}
		})
	}
}
