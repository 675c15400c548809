package delayqueue_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/delayq/delayq/delayqueue"
)

func TestRetryGivesAFinishedTaskItsAttemptsBack(t *testing.T) {
	onEachBackend(t, func(w *world) {
		w.populate()
		for id, want := range map[string]error{
			"none": delayqueue.ErrNotFound, "scheduled": delayqueue.ErrUnfinished, "running": delayqueue.ErrRunning,
			"done": nil, "cancelled": nil, "dead": nil,
		} {
			_, err := w.q.Retry(w.ctx, id)
			w.wantError(err, want)
		}
		again := w.get("dead")
		equal(w, "the attempts used", again.Attempt, 0)
		equal(w, "the error kept", lastAttempt(again).Error, "no signal")
		s := w.stats()
		equal(w, "the number waiting", s.Scheduled+s.Ready, 5)
	})
}

func TestPurgeErasesWhatHasBeenFinishedForAMinute(t *testing.T) {
	onFakeTime(t, func(w *world) {
		w.populate()
		w.wantError(w.q.Purge(w.ctx, "dead"), delayqueue.ErrTooSoon)
		time.Sleep(time.Minute)
		from := w.revision() + 1
		for id, want := range map[string]error{
			"none": delayqueue.ErrNotFound, "ready": delayqueue.ErrUnfinished, "running": delayqueue.ErrRunning,
			"done": nil, "cancelled": nil, "dead": nil,
		} {
			w.wantError(w.q.Purge(w.ctx, id), want)
		}
		equal(w, "what is left", strings.Join(w.list(delayqueue.Filter{}), " "), "ready running scheduled")
		events := w.history(from)
		if len(events) != 1 || events[0].Type != "purged" || events[0].Task.Kind != "sms" {
			w.Errorf("the events are %+v, want only the dead task's purge", events)
		}
	})
}

func TestPurgeOnEachBackend(t *testing.T) {
	onEachBackend(t, func(w *world) {
		w.put("task/old", `{"event":"dead","at":1}`+"\n")
		w.put("dead/0000000000000000001/old", "")
		w.check(w.q.Purge(w.ctx, "old"))
		equal(w, "the dead count", w.stats().Dead, 0)
	})
}

func TestBulkTakesTheTasksThatSuitItsAction(t *testing.T) {
	for _, c := range []struct {
		action  delayqueue.Action
		options delayqueue.BulkOptions
		changed string
		skipped int
	}{
		{delayqueue.ActionCancel, delayqueue.BulkOptions{All: true}, "ready scheduled", 1},
		{delayqueue.ActionAbort, delayqueue.BulkOptions{Filter: delayqueue.Filter{IDPrefix: "ru"}}, "running", 0},
		{delayqueue.ActionRetry, delayqueue.BulkOptions{All: true}, "dead", 0},
		{delayqueue.ActionRetry, delayqueue.BulkOptions{Filter: delayqueue.Filter{State: "done"}}, "done", 0},
		{delayqueue.ActionPurge, delayqueue.BulkOptions{All: true}, "cancelled dead done", 0},
		{delayqueue.ActionPurge, delayqueue.BulkOptions{Filter: delayqueue.Filter{Kind: "mail"}}, "done", 0},
	} {
		onFakeTime(t, func(w *world) {
			w.populate()
			time.Sleep(time.Minute)
			for _, c.options.DryRun = range []bool{true, false} {
				var ids []string
				c.options.OnTask = func(t *delayqueue.Task) { ids = append(ids, t.ID) }
				before := w.revision()
				result, err := w.q.Bulk(w.ctx, c.action, c.options)
				w.check(err)
				slices.Sort(ids)
				equal(w, "the tasks of a "+string(c.action), strings.Join(ids, " "), c.changed)
				equal(w, "the result", result, delayqueue.BulkResult{Changed: len(ids), Skipped: c.skipped})
				equal(w, "whether nothing was written", w.revision() == before, c.options.DryRun)
			}
		})
	}
}

func TestBulkRefusesWhatIsLikelyASlip(t *testing.T) {
	onFakeTime(t, func(w *world) {
		for action, options := range map[delayqueue.Action]delayqueue.BulkOptions{
			delayqueue.ActionCancel: {},
			delayqueue.ActionPurge:  {Filter: delayqueue.Filter{State: "scheduled"}},
			delayqueue.ActionRetry:  {Filter: delayqueue.Filter{State: "failed"}},
			"erase":                 {All: true},
		} {
			_, err := w.q.Bulk(w.ctx, action, options)
			w.wantError(err, delayqueue.ErrInvalid)
		}
	})
}

func TestABulkRetryTakesEachTaskOnceThoughItDiesAgain(t *testing.T) {
	onEachBackend(t, func(w *world) {
		const n = 300
		from := w.revision() + 1
		w.consume(delayqueue.ConsumeOptions{}, func(context.Context, *delayqueue.Task) error { return errors.New("no") })
		w.enqueueAll(numbered(n, delayqueue.Request{MaxAttempts: 1}))
		w.await(from, n, delayqueue.EventDead)
		result, err := w.q.Bulk(w.ctx, delayqueue.ActionRetry, delayqueue.BulkOptions{All: true})
		w.check(err)
		equal(w, "the number retried", result.Changed, n)
		w.await(from, 2*n, delayqueue.EventDead)
	})
}

func TestABulkAbortCatchesTasksThatKeepSnoozing(t *testing.T) {
	onEachBackend(t, func(w *world) {
		w.enqueueAll(numbered(200, delayqueue.Request{}))
		w.consume(delayqueue.ConsumeOptions{}, func(context.Context, *delayqueue.Task) error { return delayqueue.Snooze(time.Millisecond) })
		result, err := w.q.Bulk(w.ctx, delayqueue.ActionAbort, delayqueue.BulkOptions{All: true})
		w.check(err)
		equal(w, "the result", result, delayqueue.BulkResult{Changed: 200})
	})
}
