package delayqueue_test

import (
	"context"
	"fmt"
	"iter"
	"testing"
	"time"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue"
)

// historyMeter measures what one loop over a queue's history reads.
type historyMeter struct {
	backend.Store
	// largestGet is in bytes.
	largestGet int
	// reached is the revision of the latest update of a watch.
	reached int64
}

func (m *historyMeter) Get(ctx context.Context, refs ...backend.Ref) ([]backend.Entry, int64, error) {
	entries, revision, err := m.Store.Get(ctx, refs...)
	bytes := 0
	for _, entry := range entries {
		bytes += len(entry.Value)
	}
	m.largestGet = max(m.largestGet, bytes)
	return entries, revision, err
}

func (m *historyMeter) Watch(ctx context.Context, keys backend.Range, from int64) iter.Seq2[backend.Update, error] {
	return func(yield func(backend.Update, error) bool) {
		for update, err := range m.Store.Watch(ctx, keys, from) {
			if m.reached = update.Revision; !yield(update, err) {
				return
			}
		}
	}
}

func countAll[T any](w *world, items iter.Seq2[T, error]) (count int) {
	w.Helper()
	for _, err := range items {
		w.check(err)
		count++
	}
	return count
}

func TestHistoryReadsAFewLargeRecordsAtATime(t *testing.T) {
	onFakeTime(t, func(w *world) {
		const tasks = 40
		for range tasks {
			w.enqueue(delayqueue.Request{Payload: make([]byte, delayqueue.MaxPayload), Delay: 5 * time.Second})
		}
		timersFire := w.revision() + 1
		time.Sleep(time.Minute)
		meter := &historyMeter{Store: w.store}
		q := w.open(meter, delayqueue.Options{})
		wantSmallReads := func(what string, got, want int) {
			w.Helper()
			if got != want || meter.largestGet > 5<<20 {
				w.Errorf("%s gave %d of %d, and read %d bytes at once", what, got, want, meter.largestGet)
			}
			meter.largestGet = 0
		}
		wantSmallReads("a replay of timers", countAll(w, q.Replay(w.ctx, delayqueue.ReplayOptions{From: timersFire})), tasks)

		rerun := delayqueue.RerunOptions{Events: delayqueue.ReplayOptions{To: timersFire - 1, Types: []delayqueue.EventType{delayqueue.EventEnqueued}}}
		rerun.Target = w.openNamed(w.store, "copies", delayqueue.Options{})
		countAll(w, w.q.Rerun(w.ctx, rerun))
		rerun.Target, rerun.DryRun = w.openNamed(meter, "copies", delayqueue.Options{}), true
		wantSmallReads("a dry run", countAll(w, q.Rerun(w.ctx, rerun)), tasks)

		w.compact()
		wantSmallReads("a rebuild", countAll(w, q.Watch(w.ctx, delayqueue.WatchOptions{From: 1, Rebuild: true, NoFollow: true})), 1+tasks)
	})
}

func TestReplayEndsSoonAfterUntil(t *testing.T) {
	onFakeTime(t, func(w *world) {
		writeWithClock := func(id string, ahead time.Duration) {
			q := w.open(w.store, delayqueue.Options{Clock: func() time.Time { return time.Now().Add(ahead) }})
			_, err := q.Enqueue(w.ctx, delayqueue.Request{ID: id, Delay: 48 * time.Hour})
			w.check(err)
		}
		write := func(prefix string, count int) {
			for i := range count {
				w.enqueue(delayqueue.Request{ID: fmt.Sprint(prefix, i), Payload: make([]byte, 32<<10), Delay: 48 * time.Hour})
			}
		}
		for i := range 70 {
			writeWithClock(fmt.Sprint("far-ahead", i), time.Hour)
		}
		batch := w.open(w.store, delayqueue.Options{Clock: ahead(5*time.Minute + 30*time.Second)})
		for _, result := range batch.EnqueueBatch(w.ctx, numbered(60, delayqueue.Request{ID: "ahead", Delay: 48 * time.Hour})) {
			w.check(result.Err)
		}
		write("early", 1)
		until := time.Now().Add(time.Second)
		time.Sleep(4 * time.Minute)
		write("soon-after", 20)
		writeWithClock("behind", -4*time.Minute)
		time.Sleep(2 * time.Minute)
		write("late", 150)
		enough := w.revision()
		write("later", 100)

		meter := &historyMeter{Store: w.store}
		got := w.tell(w.open(meter, delayqueue.Options{}).Replay(w.ctx, delayqueue.ReplayOptions{Until: until}))
		equal(w, "the replay", got, "enqueued early0, enqueued behind")
		if meter.reached > enough {
			w.Errorf("the replay read up to revision %d, want at most %d", meter.reached, enough)
		}
	})
}
