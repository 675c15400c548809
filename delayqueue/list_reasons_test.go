package delayqueue_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue"
)

func (w *world) listWithReasons(q *delayqueue.Queue) []*delayqueue.Task {
	w.Helper()
	page, err := q.List(w.ctx, delayqueue.ListOptions{WaitsFor: true})
	w.check(err)
	return page.Tasks
}

func TestListSaysWhatTasksWaitFor(t *testing.T) {
	onFakeTime(t, func(w *world) {
		w.ordered()
		w.check(w.q.PauseGroup(w.ctx, "stopped"))
		w.enqueueAll(numbered(90, delayqueue.Request{ID: "order", Group: "order"}))
		w.enqueueIn("stopped", 0, "stopped")
		w.enqueue(delayqueue.Request{ID: "later", Group: "order", Delay: time.Hour})
		w.enqueue(delayqueue.Request{ID: "plain"})
		time.Sleep(time.Minute)

		q, meter := w.metered()
		tasks := w.listWithReasons(q)
		w.atMost("the number of reads", meter.Take().Calls, 25)
		equal(w, "what the last of the ordered group waits for", tasks[90].WaitsFor, "order00000")
		for _, listed := range tasks {
			want := w.get(listed.ID)
			if listed.ID == "later" || listed.ID == "plain" {
				want.Reason = ""
			}
			equal(w, "the reason of "+listed.ID, listed.Reason, want.Reason)
			equal(w, "what it waits for", listed.WaitsFor, want.WaitsFor)
		}
		_, err := q.List(w.ctx, delayqueue.ListOptions{WaitsFor: true, Limit: 101})
		w.wantError(err, delayqueue.ErrInvalid)
	})
}

// beforeRules is a store that calls a function before the rules of groups are read.
type beforeRules struct {
	backend.Store
	call func()
}

func (s beforeRules) List(ctx context.Context, query backend.Query) (backend.Page, error) {
	if strings.HasPrefix(query.Range.Start, root+"rule/") {
		s.call()
	}
	return s.Store.List(ctx, query)
}

func TestListGivesNoReasonForATaskThatHasMovedOn(t *testing.T) {
	onFakeTime(t, func(w *world) {
		w.ordered()
		w.enqueueIn("order", 0, "a", "b")
		time.Sleep(time.Minute)
		tasks := w.listWithReasons(w.open(beforeRules{w.store, func() { w.check(w.q.Cancel(w.ctx, "b")) }}, delayqueue.Options{}))
		equal(w, "the reason of a", tasks[0].Reason, delayqueue.ReasonNoConsumer)
		equal(w, "the state of b", tasks[1].State, delayqueue.StateReady)
		equal(w, "its reason", tasks[1].Reason, "")
		equal(w, "what it waits for", tasks[1].WaitsFor, "")
	})
}
