package delayqueue_test

import (
	"testing"
	"time"

	"github.com/delayq/delayq/delayqueue"
)

func (w *world) count(q *delayqueue.Queue, filter delayqueue.Filter) delayqueue.TaskCount {
	w.Helper()
	count, err := q.Count(w.ctx, filter)
	w.check(err)
	return count
}

func TestCountAgreesWithList(t *testing.T) {
	onEachBackend(t, func(w *world) {
		if w.asOfNow(delayqueue.Filter{}).IfRevision <= 0 {
			w.Error("an empty store has no revision to give a bulk action")
		}
		w.populate()
		soon, longAgo := time.Now().Add(time.Minute), time.Unix(-1, 0)
		for _, state := range []delayqueue.State{"", "scheduled", "ready", "running", "done", "cancelled", "dead"} {
			for _, filter := range []delayqueue.Filter{
				{}, {IDPrefix: "r"}, {IDPrefix: "d"}, {Kind: "sms"}, {Group: "*"}, {Priority: new(1)},
				{Since: soon}, {Until: soon}, {Since: soon, Until: soon}, {Until: longAgo},
			} {
				filter.State = state
				if got, want := w.count(w.q, filter), len(w.list(filter)); got.Count != int64(want) || got.Partial {
					w.Errorf("the count of %+v is %+v, want %d", filter, got, want)
				}
			}
		}
		_, err := w.q.Count(w.ctx, delayqueue.Filter{State: "lost"})
		w.wantError(err, delayqueue.ErrInvalid)
	})
}

func TestCountBoundsItsWork(t *testing.T) {
	onFakeTime(t, func(w *world) {
		w.enqueueAll(numbered(5000, delayqueue.Request{ID: "a", Kind: "mail", Delay: time.Hour}))
		w.enqueueAll(numbered(3500, delayqueue.Request{ID: "b", Kind: "mail", Delay: time.Hour}))
		q, meter := w.metered()
		if got := w.count(q, delayqueue.Filter{Kind: "mail", IDPrefix: "a"}); got.Count != 5000 || got.Partial {
			w.Errorf("the count of 5,000 tasks is %+v", got)
		}
		if got := w.count(q, delayqueue.Filter{Kind: "mail"}); got.Count < 8000 || got.Count >= 8500 || !got.Partial {
			w.Errorf("the count of 8,500 tasks is %+v, want a partial one of about 8,000", got)
		}
		meter.Take()
		for _, filter := range []delayqueue.Filter{{}, {IDPrefix: "a"}, {State: "scheduled", Since: time.Now()}, {State: "ready"}, {State: "done"}} {
			w.count(q, filter)
			w.wantReads(meter, 1, 0)
		}
	})
}
