package dashboard_test

import (
	"errors"
	"testing"
	"time"

	"github.com/delayq/delayq/delayqueue"
)

func TestATaskShowsItsGroupAndWhatItWaitsFor(t *testing.T) {
	t.Parallel()
	const group, first = `租户/<b id=injected>`, `<img src=x> #1&2`
	s := newSite(t)
	b := s.open("")
	q := s.queue("orders")
	if err := errors.Join(
		q.SetGroup(t.Context(), delayqueue.GroupRule{Pattern: "租户/*", Ordered: true}),
		q.SetGroup(t.Context(), delayqueue.GroupRule{Pattern: "narrow", Concurrency: 1}),
		q.SetGroup(t.Context(), delayqueue.GroupRule{Pattern: "slow", Rate: 0.001}),
		q.PauseGroup(t.Context(), "stopped"),
	); err != nil {
		t.Fatal(err)
	}
	for _, r := range []delayqueue.Request{{ID: first, Group: group}, {Group: "narrow"}, {Group: "slow"}} {
		must(q.Enqueue(t.Context(), r))
		must(q.Receive(t.Context(), delayqueue.ReceiveOptions{Wait: time.Minute, Visibility: time.Hour}))
	}
	for id, want := range map[string]string{"narrow": "as many attempts at work", "slow": "rate allows", "stopped": "Its group is paused."} {
		must(q.Enqueue(t.Context(), delayqueue.Request{ID: id, Group: id}))
		b.visit("task?q=orders&id=" + id)
		b.sees(want)
	}

	must(q.Enqueue(t.Context(), delayqueue.Request{ID: "second", Group: group, Priority: -17}))
	b.visit("task?q=orders&id=second")
	b.sees("Its group is ordered.", "It waits for "+first, group, "Priority", "-17")
	if evaluate[bool](b, `Boolean(document.querySelector('main img, #injected'))`) {
		t.Error("the page made elements of a task's text")
	}
	b.press(first)
	b.sees("Attempt 1 is running")
}
