package ledger_test

import (
	"context"
	"fmt"
	"slices"
	"testing"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/backend/memory"
	"github.com/delayq/delayq/delayqueue/internal/layout"
	"github.com/delayq/delayq/delayqueue/internal/ledger"
	"github.com/delayq/delayq/delayqueue/internal/readtest"
)

// largeQueues is a store in which every queue that has a key seems to fill a page.
type largeQueues struct {
	backend.Store
	listsLeft int // before it fails
}

func (s *largeQueues) List(ctx context.Context, query backend.Query) (backend.Page, error) {
	if s.listsLeft--; s.listsLeft < 0 {
		return backend.Page{}, backend.ErrUnavailable
	}
	query.Limit = 1
	return s.Store.List(ctx, query)
}

func TestAQueueFinderChecksTheNamesThatItRemembers(t *testing.T) {
	store := &largeQueues{Store: memory.New(), listsLeft: 250}
	defer store.Close()
	var want []string
	write := func(w backend.Write) {
		if _, err := store.Commit(t.Context(), backend.Change{Writes: []backend.Write{w}}); err != nil {
			t.Fatal(err)
		}
	}
	create := func(name string) {
		want = append(want, name)
		write(backend.Put(layout.NewKeys("", name).Paused, nil, 0))
	}
	remove := func(name string) {
		want = slices.DeleteFunc(want, func(other string) bool { return other == name })
		write(backend.Delete(layout.NewKeys("", name).Paused))
	}
	var finder ledger.QueueFinder
	meter := &readtest.Meter{Store: store}
	search := func(mostCalls int) {
		t.Helper()
		meter.Take()
		store.listsLeft = 1000
		names, err := finder.Sorted(t.Context(), meter, "")
		if slices.Sort(want); err != nil || !slices.Equal(names, want) {
			t.Fatalf("found %v, %v, want %v", names, err, want)
		}
		if calls := meter.Take().Calls; calls > mostCalls {
			t.Errorf("the search made %d calls, want at most %d", calls, mostCalls)
		}
	}

	for i := range 300 {
		create(fmt.Sprint("q", i))
	}
	if _, err := finder.Sorted(t.Context(), meter, ""); err == nil {
		t.Fatal("a search that failed had no error")
	}
	search(21 + 50) // it counts what the first search found, and lists the rest
	search(26)
	for _, name := range []string{"a", "q1-b", "q10.", "q1000", "z"} {
		create(name)
	}
	for _, name := range []string{"q0", "q10", "q99"} {
		remove(name)
	}
	search(26 + 5)
	search(27)
}
