package delayqueue_test

import (
	"context"
	"iter"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue"
)

const takeover = 500 * time.Millisecond

func TestAStandbyReplacesADeadLeaderLongBeforeItsLeaseEnds(t *testing.T) {
	onEachBackend(t, func(w *world) {
		handle, deliveries := manual()
		dead := w.consume(delayqueue.ConsumeOptions{Lease: time.Hour, Grace: time.Millisecond}, handle)
		w.consume(delayqueue.ConsumeOptions{Takeover: takeover}, succeed)
		held := w.enqueue(delayqueue.Request{ID: "held", Timeout: time.Hour})
		running := receive(w, deliveries)
		dead.link.cut()
		equal(w, "the task done", w.awaitOne(w.enqueue(delayqueue.Request{ID: "next"}), delayqueue.EventDone).ID, "next")

		// It was only cut off, so it finishes its task and joins again.
		dead.link.mend()
		dead.await(delayqueue.StatusStandby)
		w.check(running.ctx.Err())
		running.result <- nil
		w.await(held.Revision, 2, delayqueue.EventDone)
		w.wantStory(held, "enqueued", "due", "started", "done")
	})
}

func TestABusyLeaderIsNotReplacedUntilItDies(t *testing.T) {
	onFakeTime(t, func(w *world) {
		handle, _ := manual()
		options := delayqueue.ConsumeOptions{Concurrency: 1, Takeover: takeover}
		busy, standby := w.consume(options, handle), w.consume(options, succeed)
		w.enqueueAll(numbered(2, delayqueue.Request{Timeout: time.Hour}))
		time.Sleep(10 * time.Minute)
		equal(w, "the statuses that they have had", len(busy.statuses)+len(standby.statuses), 2)

		died := time.Now()
		busy.link.cut()
		standby.await(delayqueue.StatusLeader)
		if took := time.Since(died); took > takeover*3/2 {
			w.Errorf("the takeover took %v", took)
		}
	})
}

func TestAnOutageOfTheWholeStoreReplacesNoLeader(t *testing.T) {
	onFakeTime(t, func(w *world) {
		handle, _ := manual()
		options := delayqueue.ConsumeOptions{Concurrency: 1, Takeover: 100 * time.Millisecond}
		leader, standby := w.consume(options, handle), w.consume(options, handle)
		w.enqueueAll(numbered(2, delayqueue.Request{Timeout: time.Hour}))
		for range 20 {
			time.Sleep(10 * time.Second)
			standby.link.cut()
			leader.link.cut()
			time.Sleep(3 * time.Second)
			leader.link.mend()
			standby.link.mend()
		}
		equal(w, "the statuses that they have had", len(leader.statuses)+len(standby.statuses), 2)
	})
}

// lateWatches is a store whose watches bring each change late.
type lateWatches struct {
	backend.Store
	delay time.Duration
}

func (s lateWatches) Watch(ctx context.Context, keys backend.Range, from int64) iter.Seq2[backend.Update, error] {
	return func(yield func(backend.Update, error) bool) {
		for update, err := range s.Store.Watch(ctx, keys, from) {
			if len(update.Entries) > 0 {
				time.Sleep(s.delay)
			}
			if !yield(update, err) {
				return
			}
		}
	}
}

func TestATakeoverTimeThatIsTooShortIsWarnedOfAndChangesLeadersOnlyAFewTimes(t *testing.T) {
	for warning, slow := range map[string]func(backend.Store) backend.Store{
		"too short for the store's round trip": func(s backend.Store) backend.Store { return &slowStore{Store: s, delay: 300 * time.Millisecond} },
		"replaced several times":               func(s backend.Store) backend.Store { return lateWatches{s, time.Second} },
	} {
		t.Run(warning, func(t *testing.T) {
			onFakeTime(t, func(w *world) {
				w.enqueueAll(numbered(10, delayqueue.Request{Timeout: 2 * time.Hour}))
				w.store = slow(w.store)
				handle, _ := manual()
				options := delayqueue.ConsumeOptions{Concurrency: 1, Takeover: 100 * time.Millisecond}
				a, b := w.consumeWithLog(options, handle), w.consumeWithLog(options, handle)
				takeovers := func() int { return strings.Count(a.String()+b.String(), "did not answer a probe") }
				time.Sleep(5 * time.Minute)
				atFirst := takeovers()
				time.Sleep(30 * time.Minute)
				equal(w, "the takeovers after the first minutes", takeovers(), atFirst)
				equal(w, "whether there is a warning", strings.Contains(a.String()+b.String(), warning), true)
			})
		})
	}
}

func TestATakeoverTimeThatNoLeaderCouldMeetIsRefused(t *testing.T) {
	onFakeTime(t, func(w *world) {
		for _, short := range []time.Duration{-time.Second, 99 * time.Millisecond} {
			w.wantError(w.q.Consume(w.ctx, delayqueue.HandlerFunc(succeed), delayqueue.ConsumeOptions{Takeover: short}), delayqueue.ErrInvalid)
		}
	})
}

func TestALeaderThatIsMarkedAsDrainingFromOutsideJoinsAgain(t *testing.T) {
	onEachBackend(t, func(w *world) {
		leader := w.consume(delayqueue.ConsumeOptions{}, succeed)
		leader.await(delayqueue.StatusLeader)
		key := "consumer/" + w.stats().Consumers[0].ID
		w.edit(key, "{", `{"draining":true,`)
		leader.await(delayqueue.StatusDraining)
		w.awaitOne(w.enqueue(delayqueue.Request{}), delayqueue.EventDone)
		w.awaitGone(key)
	})
}

func TestAnIdleQueueWithTakeoverWritesNothing(t *testing.T) {
	onFakeTime(t, func(w *world) {
		for range 2 {
			w.consume(delayqueue.ConsumeOptions{Takeover: takeover}, succeed)
		}
		w.awaitOne(w.enqueue(delayqueue.Request{}), delayqueue.EventDone)
		synctest.Wait()
		before := w.revision()
		time.Sleep(time.Hour)
		equal(w, "the revision", w.revision(), before)
	})
}
