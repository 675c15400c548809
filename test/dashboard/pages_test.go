package dashboard_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/delayq/delayq/delayqueue"
)

func TestListsGoOnThroughShortAndEmptyPages(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	b := s.open("")
	q := s.queue("orders")
	// The large tasks are more than one request reads.
	large := delayqueue.Request{Payload: make([]byte, delayqueue.MaxPayload), Delay: time.Hour}
	for i := range 40 {
		large.ID = fmt.Sprintf("large-%02d", i)
		must(q.Enqueue(t.Context(), large))
	}
	must(q.Enqueue(t.Context(), delayqueue.Request{ID: "the-last", Kind: "rare", Delay: time.Hour}))
	b.visit("tasks?q=orders&kind=rare")
	b.sees("the-last")

	must(q.Enqueue(t.Context(), delayqueue.Request{ID: "a-first", Kind: "rare", Delay: time.Hour}))
	b.visit("tasks?q=orders&kind=rare&state=")
	b.sees("a-first", "the-last")
	if evaluate[bool](b, `document.body.innerText.includes('Next page')`) {
		t.Error("the last page has a link to another")
	}
}

func TestASearchStopsAfterAFewRequests(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	b := s.open("")
	must(s.queue("orders").Enqueue(t.Context(), delayqueue.Request{Delay: time.Hour}))
	// This stands in for a large queue: seven pages with no match, and then the last.
	b.until(`((real) => window.fetch = async (path, options) => {
		if (!path.includes('/tasks?kind=rare')) return real(path, options);
		const page = Number(new URL(path, location).searchParams.get('after')) + 1;
		return Response.json({ tasks: [], next: page < 8 ? String(page) : undefined });
	})(fetch)`)
	b.visit("tasks?q=orders&kind=rare")
	b.sees("No match so far")
	b.press("Next page")
	b.until(`location.hash.includes('after=5')`)
	b.sees("No more tasks match")
}

func TestAListHasATotalAndAPrevious(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	q := s.queue("orders")
	ids := numbered("task-", 120)
	q.addLater(ids...)
	q.addLater("unmatched")
	b := s.open("tasks?q=orders&id_prefix=task-")
	for _, step := range []struct {
		press, total string
		ids          []string
	}{
		{"Filter", "120 tasks · page 1", ids[:50]},
		{"Next page", "120 tasks · page 2", ids[50:100]},
		{"Next page", "120 tasks · page 3", ids[100:]},
		{"Previous page", "120 tasks · page 2", ids[50:100]},
		{"Previous page", "120 tasks · page 1", ids[:50]},
	} {
		b.press(step.press)
		b.lists(step.ids...)
		b.sees(step.total)
	}
	b.seesNo("Previous page")
}
