package delayqueue_test

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"strings"
	"testing"
	"time"

	"github.com/delayq/delayq/delayqueue"
)

// tell lists events by type and ID.
func (w *world) tell(events iter.Seq2[delayqueue.Event, error]) string {
	w.Helper()
	var told []string
	for event, err := range events {
		w.check(err)
		switch {
		case event.Gap != nil:
			told = append(told, string(event.Type))
		case event.Rebuilt:
			told = append(told, fmt.Sprint("rebuilt ", event.Type, " ", event.Task.ID))
		default:
			told = append(told, fmt.Sprint(event.Type, " ", event.Task.ID))
		}
	}
	return strings.Join(told, ", ")
}

func (w *world) wantReplay(options delayqueue.ReplayOptions, want string) {
	w.Helper()
	equal(w, "the replay", w.tell(w.q.Replay(w.ctx, options)), want)
}

func (w *world) wantRerun(options delayqueue.RerunOptions, want string) (results []delayqueue.RerunResult) {
	w.Helper()
	var outcomes []delayqueue.RerunOutcome
	for result, err := range w.q.Rerun(w.ctx, options) {
		w.check(err)
		results, outcomes = append(results, result), append(outcomes, result.Outcome)
	}
	equal(w, "the outcomes", fmt.Sprint(outcomes), want)
	return results
}

func TestReplaySelects(t *testing.T) {
	onEachBackend(t, func(w *world) {
		start := time.Now()
		a := w.enqueue(delayqueue.Request{ID: "x/a", Kind: "close", Delay: time.Hour})
		b := w.enqueueIDs("y/b")
		w.check(w.q.Cancel(w.ctx, "x/a"))
		w.wantReplay(delayqueue.ReplayOptions{Kind: "close"}, "enqueued x/a, cancelled x/a")
		w.wantReplay(delayqueue.ReplayOptions{IDPrefix: "y/"}, "enqueued y/b")
		w.wantReplay(delayqueue.ReplayOptions{From: b.Revision, To: b.Revision}, "enqueued y/b")
		w.wantReplay(delayqueue.ReplayOptions{Types: []delayqueue.EventType{delayqueue.EventCancelled}}, "cancelled x/a")

		w.compact()
		w.enqueueIDs("c")
		w.wantReplay(delayqueue.ReplayOptions{}, "enqueued c")
		w.wantReplay(delayqueue.ReplayOptions{Since: time.Now().Add(time.Second)}, "")
		for _, options := range []delayqueue.ReplayOptions{{From: a.Revision}, {To: b.Revision}, {Since: start}} {
			var last error
			for _, last = range w.q.Replay(w.ctx, options) {
				break
			}
			w.wantError(last, delayqueue.ErrCompacted)
		}
	})
}

func TestReplayFindsATimeInALongHistory(t *testing.T) {
	onFakeTime(t, func(w *world) {
		start := time.Now()
		for i := range 5000 {
			w.enqueueIDs(fmt.Sprint(i))
			time.Sleep(time.Second)
		}
		for _, i := range []int{0, 2499, 2900, 4998} {
			since := start.Add(time.Duration(i) * time.Second)
			w.wantReplay(delayqueue.ReplayOptions{Since: since, Until: since.Add(2 * time.Second)},
				fmt.Sprintf("enqueued %d, enqueued %d", i, i+1))
		}
	})
}

func TestRerunCopiesEachTaskOnce(t *testing.T) {
	onEachBackend(t, func(w *world) {
		id := strings.Repeat("é", 128)
		for _, payload := range []string{"first", "second"} {
			w.enqueue(delayqueue.Request{ID: id, Kind: "close", Payload: []byte(payload), Delay: time.Hour})
			w.check(w.q.Cancel(w.ctx, id))
		}
		w.wantRerun(delayqueue.RerunOptions{}, "[]") // neither has run

		events := delayqueue.ReplayOptions{Types: []delayqueue.EventType{delayqueue.EventEnqueued, delayqueue.EventCancelled}}
		other := w.openNamed(w.store, "other", delayqueue.Options{})
		w.wantRerun(delayqueue.RerunOptions{Events: events, Target: other, DryRun: true}, "[enqueued enqueued]")
		w.wantRerun(delayqueue.RerunOptions{Events: events, Target: other}, "[enqueued enqueued]")
		w.wantRerun(delayqueue.RerunOptions{Events: events, Target: other, DryRun: true}, "[exists exists]")

		copied := w.get(w.wantRerun(delayqueue.RerunOptions{Events: events}, "[enqueued enqueued]")[0].CopyID)
		equal(w, "the copy", copied.Kind+" "+string(copied.Payload), "close first")
		w.check(w.q.Cancel(w.ctx, copied.ID))
		w.wantRerun(delayqueue.RerunOptions{Events: events}, "[exists exists is_copy is_copy]")
	})
}

func TestAPurgeIsAnEventThatShowsTheDeadTask(t *testing.T) {
	onFakeTime(t, func(w *world) {
		w.consume(delayqueue.ConsumeOptions{}, func(context.Context, *delayqueue.Task) error { return errors.New("no") })
		dead := w.awaitOne(w.enqueue(delayqueue.Request{ID: "a", Payload: []byte("hello"), MaxAttempts: 1}), delayqueue.EventDead)
		time.Sleep(2 * time.Minute)
		w.check(w.q.Purge(w.ctx, "a"))
		w.wantStory(dead, "dead", "purged")
		purged := w.await(dead.Revision+1, 1, delayqueue.EventPurged)[0].Task
		equal(w, "the task", string(purged.State)+" "+string(purged.Payload), "dead hello")
	})
}
