package metrics_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/backend/memory"
	"github.com/delayq/delayq/delayqueue"
	"github.com/delayq/delayq/delayqueue/internal/layout"
	"github.com/delayq/delayq/delayqueue/internal/readtest"
)

func keysOf(queue string) layout.Keys { return layout.NewKeys(delayqueue.DefaultPrefix, queue) }

// plant stores some empty keys.
func plant(t *testing.T, store backend.Store, n int, key func(int) string) {
	changes := make([]backend.Change, n)
	for i := range changes {
		changes[i].Writes = []backend.Write{backend.Put(key(i), nil, 0)}
	}
	for some := range slices.Chunk(changes, backend.MaxChanges) {
		must(store.Commit(t.Context(), some...))
	}
}

// withQueues returns a store with paused queues, from q0000 on.
func withQueues(t *testing.T, n int) backend.Store {
	store := memory.New()
	plant(t, store, n, func(i int) string { return keysOf(fmt.Sprintf("q%04d", i)).Paused })
	return store
}

func TestAScrapeOfManyQueuesMakesFewCalls(t *testing.T) {
	meter := &readtest.Meter{Store: withQueues(t, 2000)}
	newMonitor(t, meter).shows("store_up 1", "scrape_complete 1", `paused{queue="q0099"} 1`, `unreported{what="queues"} 1900`)
	if calls := meter.Take().Calls; calls > 220 {
		t.Errorf("a scrape made %d calls, want two for each queue that it reports, and a few more", calls)
	}
}

func TestDroppedTasksAreCountedForEachQueue(t *testing.T) {
	store := withQueues(t, 2)
	must(store.Commit(t.Context(), backend.Change{Writes: []backend.Write{backend.Put(keysOf("q0001").Dropped, layout.Dropped{Tasks: 7}.Encode(), 0)}}))
	newMonitor(t, store).shows(`dropped_tasks_total{queue="q0000"} 0`, `dropped_tasks_total{queue="q0001"} 7`)
}

func TestSchedulesPastTheLimitAreCountedAndNotRead(t *testing.T) {
	meter := &readtest.Meter{Store: memory.New()}
	for _, queue := range []string{"a", "b", "c"} {
		plant(t, meter, 900, func(i int) string { return keysOf(queue).Schedule.Key(fmt.Sprint(i)) })
	}
	text := newMonitor(t, meter).shows("scrape_complete 1", `unreported{what="schedules"} 1700`)
	if n := strings.Count(text, "\ndelayq_schedule_overdue_seconds{"); n != 1000 {
		t.Errorf("%d schedules are reported", n)
	}
	if keys := meter.Take().Keys; keys > 2700 {
		t.Errorf("a scrape listed %d keys, want fewer than there are schedules", keys)
	}
}

// slowStore does not answer a List or Count whose first range is slow.
type slowStore struct {
	backend.Store
	slow func(backend.Range) bool
}

func (s slowStore) List(ctx context.Context, query backend.Query) (backend.Page, error) {
	if s.slow(query.Range) {
		<-ctx.Done()
	}
	return s.Store.List(ctx, query)
}

func (s slowStore) Count(ctx context.Context, ranges ...backend.Range) ([]int64, error) {
	if s.slow(ranges[0]) {
		<-ctx.Done()
	}
	return s.Store.Count(ctx, ranges...)
}

func TestASlowQueueIsLeftOutAloneAndCounted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := slowStore{withQueues(t, 20), func(keys backend.Range) bool { return keys == keysOf("q0000").Task.Range() }}
		text := newMonitor(t, store).shows("store_up 1", "scrape_complete 0", `unreported{what="queues"} 1`+"\n", `paused{queue="q0019"} 1`)
		if strings.Contains(text, `queue="q0000"`) {
			t.Errorf("the queue that was not read has gauges:\n%s", text)
		}
	})
}

func TestTheFirstQueuesAreReportedIfTheRestCannotBeFound(t *testing.T) {
	for slowFrom, want := range map[string]string{"q0030": "q0059", "q0200": "q0099"} {
		synctest.Test(t, func(t *testing.T) {
			end := layout.Queues(delayqueue.DefaultPrefix).Range().End
			store := slowStore{withQueues(t, 1000), func(keys backend.Range) bool { return keys.End == end && keys.Start > keysOf(slowFrom).Paused }}
			newMonitor(t, store).shows("store_up 1", "scrape_complete 0", `paused{queue="`+want+`"} 1`)
		})
	}
}

func TestScrapesThatOverlapDoNotWaitForEachOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := newMonitor(t, slowStore{withQueues(t, 1), func(backend.Range) bool {
			time.Sleep(time.Second)
			return false
		}})
		var scrapes sync.WaitGroup
		for range 4 {
			scrapes.Go(func() { m.shows("store_up 1", "scrape_complete 1") })
		}
		scrapes.Wait()
	})
}
