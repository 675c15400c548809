package delayqueue_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue"
	"github.com/delayq/delayq/delayqueue/internal/chunk"
	"github.com/delayq/delayq/delayqueue/internal/readtest"
)

// fullRead is the most that a read or a page of equal tasks takes.
const fullRead = chunk.Bytes + delayqueue.MaxPayload

func largeRequest() delayqueue.Request {
	return delayqueue.Request{Payload: bytes.Repeat([]byte("x"), delayqueue.MaxPayload), Delay: time.Hour}
}

// metered returns the queue as another process would have it, and the measure of its reads.
func (w *world) metered() (*delayqueue.Queue, *readtest.Meter) {
	meter := &readtest.Meter{Store: w.store}
	return w.open(meter, delayqueue.Options{}), meter
}

func (w *world) atMost(what string, got, most int) {
	w.Helper()
	if got > most {
		w.Errorf("%s is %d, want at most %d", what, got, most)
	}
}

// eachPage follows Next to the end, and returns the IDs on all pages.
func (w *world) eachPage(q *delayqueue.Queue, options delayqueue.ListOptions, visit func(delayqueue.TaskPage)) (ids []string) {
	w.Helper()
	for more := true; more; more = options.After != "" {
		page, err := q.List(w.ctx, options)
		w.check(err)
		visit(page)
		ids, options.After = append(ids, idsOf(page.Tasks)...), page.Next
	}
	return ids
}

func TestAPageWithNoLimitOnWorkEndsAt16MiB(t *testing.T) {
	onFakeTime(t, func(w *world) {
		w.enqueueAll(numbered(40, largeRequest()))
		var sizes []int
		w.eachPage(w.q, delayqueue.ListOptions{}, func(page delayqueue.TaskPage) { sizes = append(sizes, len(page.Tasks)) })
		if !slices.Equal(sizes, []int{32, 8}) {
			w.Errorf("the pages have %v tasks, want 32 and 8", sizes)
		}
	})
}

func TestLargeTasksAreReadAFewAtATime(t *testing.T) {
	onEachBackend(t, func(w *world) {
		const n = 16
		for _, request := range numbered(n, largeRequest()) {
			w.enqueue(request)
		}
		q, meter := w.metered()

		ids := w.eachPage(q, delayqueue.ListOptions{Limit: 1000, LimitWork: true}, func(page delayqueue.TaskPage) {
			w.atMost("a page's size", len(page.Tasks)*delayqueue.MaxPayload, fullRead)
		})
		equal(w, "the number listed", len(ids), n)
		equal(w, "the number of different tasks", len(slices.Compact(ids)), n)
		w.atMost("the largest read of a list", meter.Take().LargestRead, fullRead)

		exported, err := q.Export(w.ctx, io.Discard, delayqueue.ExportOptions{})
		w.check(err)
		equal(w, "the number exported", exported.Tasks, n)
		w.atMost("the largest read of an export", meter.Take().LargestRead, fullRead)

		result, err := q.Bulk(w.ctx, delayqueue.ActionCancel, delayqueue.BulkOptions{All: true, DryRun: true})
		w.check(err)
		equal(w, "the number to cancel", result.Changed, n)
		w.atMost("the largest read of a dry run", meter.Take().LargestRead, fullRead)
	})
}

// slowWrites holds each commit until resume is closed.
type slowWrites struct {
	backend.Store
	resume chan struct{}
}

func (s slowWrites) Commit(ctx context.Context, changes ...backend.Change) ([]backend.Outcome, error) {
	<-s.resume
	return s.Store.Commit(ctx, changes...)
}

func TestBulkStopsReadingWhileItsWritesWait(t *testing.T) {
	onFakeTime(t, func(w *world) {
		const n = 40
		w.enqueueAll(numbered(n, largeRequest()))
		meter := &readtest.Meter{Store: w.store}
		store := slowWrites{meter, make(chan struct{})}
		go func() {
			defer close(store.resume)
			synctest.Wait()
			w.atMost("what was read before any write", meter.Take().Bytes, 2*fullRead)
		}()
		result, err := w.open(store, delayqueue.Options{}).Bulk(w.ctx, delayqueue.ActionCancel, delayqueue.BulkOptions{All: true})
		w.check(err)
		equal(w, "the result", result, delayqueue.BulkResult{Changed: n})
	})
}

func TestLargeSchedulesAndTheirTasksAreReadAFewAtATime(t *testing.T) {
	onFakeTime(t, func(w *world) {
		const n = 20
		task := delayqueue.Request{Payload: largeRequest().Payload}
		for i := range n {
			w.check(w.q.PutSchedule(w.ctx, delayqueue.Schedule{Name: fmt.Sprintf("s%02d", i), Expr: "@hourly", Task: task, Overlap: delayqueue.OverlapAllow}))
		}
		q, meter := w.metered()
		for after, want := range map[string]int{"": n, "s17": 2, "s": n, "t": 0} {
			count := 0
			for _, err := range q.SchedulesAfter(w.ctx, after) {
				w.check(err)
				count++
			}
			usage := meter.Take()
			equal(w, "the number after "+after, count, want)
			equal(w, "the number read", usage.Values, want)
			w.atMost("the largest read of schedules", usage.LargestRead, fullRead)
		}
		for range n {
			time.Sleep(time.Second)
			_, err := q.RunSchedule(w.ctx, "s00")
			w.check(err)
		}
		w.atMost("the largest read of a schedule's unfinished tasks", meter.Take().LargestRead, fullRead)
	})
}

func TestLimitWorkEndsAPageBeforeAMatch(t *testing.T) {
	for name, common := range map[string][]delayqueue.Request{
		"many tasks":  numbered(2200, delayqueue.Request{Delay: time.Hour}),
		"large tasks": numbered(50, largeRequest()),
	} {
		t.Run(name, func(t *testing.T) {
			onFakeTime(t, func(w *world) {
				w.enqueueAll(common)
				w.enqueue(delayqueue.Request{ID: "last", Kind: "rare", Delay: time.Hour})
				q, meter := w.metered()
				options := delayqueue.ListOptions{Filter: delayqueue.Filter{Kind: "rare"}, Limit: 1, LimitWork: true}
				var sizes []int
				w.eachPage(q, options, func(page delayqueue.TaskPage) {
					usage := meter.Take()
					w.atMost("the number of tasks read", usage.Values, 2000+chunk.MaxValues)
					w.atMost("the size read", usage.Bytes, 4*chunk.Bytes+fullRead)
					sizes = append(sizes, len(page.Tasks))
				})
				equal(w, "the sizes of the pages", fmt.Sprint(sizes), "[0 1]")

				options.LimitWork = false
				page, err := q.List(w.ctx, options)
				w.check(err)
				equal(w, "the first page without a limit of work", fmt.Sprint(idsOf(page.Tasks)), "[last]")
			})
		})
	}
}

// slowReplacements holds each commit that follows a read of a task, until resume is closed.
type slowReplacements struct{ slowWrites }

// Get lets every first try be refused before any replacement begins.
func (s slowReplacements) Get(ctx context.Context, refs ...backend.Ref) ([]backend.Entry, int64, error) {
	time.Sleep(time.Millisecond)
	return s.Store.Get(ctx, refs...)
}

func (s slowReplacements) Commit(ctx context.Context, changes ...backend.Change) ([]backend.Outcome, error) {
	if changes[0].Guards[0].Modified == 0 {
		return s.Store.Commit(ctx, changes...)
	}
	return s.slowWrites.Commit(ctx, changes...)
}

func TestASmallBatchReadsTheLargeTasksThatItReplacesAFewAtATime(t *testing.T) {
	onFakeTime(t, func(w *world) {
		const n = 100
		w.enqueueAll(numbered(n, largeRequest()))
		meter := &readtest.Meter{Store: w.store}
		store := slowReplacements{slowWrites{meter, make(chan struct{})}}
		go func() {
			defer close(store.resume)
			time.Sleep(time.Second)
			w.atMost("the tasks read before any was replaced", meter.Take().Bytes/delayqueue.MaxPayload, 64)
		}()
		w.q = w.open(store, delayqueue.Options{})
		w.enqueueAll(numbered(n, delayqueue.Request{IfExists: delayqueue.Replace}))
	})
}
