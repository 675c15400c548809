package delayqueue_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue"
	"github.com/delayq/delayq/delayqueue/internal/readtest"
)

func TestManyQueuesAreNamedInFewCalls(t *testing.T) {
	onEachBackend(t, func(w *world) {
		// The queue of orders is in the middle, and has more keys than a page.
		w.enqueueAll(numbered(400, delayqueue.Request{Delay: time.Hour}))
		want := []string{"orders"}
		for _, letter := range []string{"a", "z"} {
			var changes []backend.Change
			for i := range backend.MaxChanges {
				name := fmt.Sprint(letter, i)
				want = append(want, name)
				changes = append(changes, backend.Change{Writes: []backend.Write{
					backend.Put("/delayq/v1/q/"+name+"/paused", nil, 0), backend.Put("/delayq/v1/q/"+name+"!/no-queue", nil, 0),
				}})
			}
			_, err := w.store.Commit(w.ctx, changes...)
			w.check(err)
		}
		meter := &readtest.Meter{Store: w.store}
		names, err := delayqueue.Queues(w.ctx, meter, delayqueue.Options{})
		w.check(err)
		if slices.Sort(want); !slices.Equal(names, want) {
			w.Errorf("the names are %v", names)
		}
		usage := meter.Take()
		w.atMost("the number of calls", usage.Calls, 6)
		w.atMost("the number of keys listed", usage.Keys, 1600)
	})
}

func TestStatsOfAQuietQueueTakeOneCall(t *testing.T) {
	onFakeTime(t, func(w *world) {
		w.enqueue(delayqueue.Request{Delay: time.Hour})
		w.check(w.q.Pause(w.ctx))
		q, meter := w.metered()
		_, err := q.Stats(w.ctx) // which also checks the store's format
		w.check(err)
		meter.Take()
		stats, err := q.Stats(w.ctx)
		w.check(err)
		equal(w, "whether it is paused", stats.Paused, true)
		equal(w, "the number of calls", meter.Take().Calls, 1)
	})
}
