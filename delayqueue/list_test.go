package delayqueue_test

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/delayq/delayq/delayqueue"
)

// list returns the IDs on the first page.
func (w *world) list(filter delayqueue.Filter) []string {
	w.Helper()
	page, err := w.q.List(w.ctx, delayqueue.ListOptions{Filter: filter})
	w.check(err)
	return idsOf(page.Tasks)
}

func idsOf(tasks []*delayqueue.Task) (ids []string) {
	for _, task := range tasks {
		ids = append(ids, task.ID)
	}
	return ids
}

// populate stores a task in each state, with that state for its ID. It returns
// the running one's attempt.
func (w *world) populate() delivery {
	w.Helper()
	handle, deliveries := manual()
	w.consume(delayqueue.ConsumeOptions{Concurrency: 1, Grace: time.Millisecond, Host: "web"}, handle)
	done := w.enqueue(delayqueue.Request{ID: "done", Kind: "mail"})
	receive(w, deliveries).result <- nil
	w.awaitOne(done, delayqueue.EventDone)
	dead := w.enqueue(delayqueue.Request{ID: "dead", Kind: "sms", MaxAttempts: 1})
	receive(w, deliveries).result <- errors.New("no signal")
	w.awaitOne(dead, delayqueue.EventDead)
	w.enqueue(delayqueue.Request{ID: "running"})
	running := receive(w, deliveries)
	w.awaitOne(w.enqueue(delayqueue.Request{ID: "ready", Kind: "sms"}), delayqueue.EventDue)
	w.enqueue(delayqueue.Request{ID: "scheduled", Kind: "mail", Delay: time.Hour})
	w.enqueue(delayqueue.Request{ID: "cancelled", Delay: 3 * time.Hour})
	w.check(w.q.Cancel(w.ctx, "cancelled"))
	return running
}

func TestListAndStatsTellTheStatesApart(t *testing.T) {
	onEachBackend(t, func(w *world) {
		running := w.populate()
		soon, later := time.Now().Add(time.Minute), time.Now().Add(2*time.Hour)
		for want, filter := range map[string]delayqueue.Filter{
			"cancelled dead done ready running scheduled": {},
			"done scheduled":      {Kind: "mail"},
			"ready running":       {IDPrefix: "r"},
			"cancelled scheduled": {Since: soon},
			"scheduled":           {State: "scheduled", Since: soon, Until: later},
			"":                    {State: "scheduled", Since: later},
			"ready":               {State: "ready", Kind: "sms"},
			"running":             {State: "running"},
			"done":                {State: "done"},
			"dead":                {State: "dead", IDPrefix: "de"},
			"cancelled":           {State: "cancelled"},
		} {
			equal(w, "the list", strings.Join(w.list(filter), " "), want)
		}
		s := w.stats()
		equal(w, "the counts", [...]int64{s.Scheduled, s.Ready, s.Running, s.Done, s.Cancelled, s.Dead}, [...]int64{1, 1, 1, 1, 1, 1})
		equal(w, "the oldest ready", s.OldestReady, w.get("ready").Due)
		equal(w, "the leader", s.Consumers[0].ID, running.Consumer)
		equal(w, "its status", s.Consumers[0].Status, delayqueue.StatusLeader)
		equal(w, "the token", w.get("running").Token, running.Token)
	})
}

func TestPagesSurviveTheLossOfTheirLastTask(t *testing.T) {
	onEachBackend(t, func(w *world) {
		requests := numbered(250, delayqueue.Request{At: time.Now().Add(time.Hour)})
		w.enqueueAll(requests)
		var listed []string
		options := delayqueue.ListOptions{Filter: delayqueue.Filter{State: delayqueue.StateScheduled}, Limit: 100}
		for more := true; more; more = options.After != "" {
			page, err := w.q.List(w.ctx, options)
			w.check(err)
			listed, options.After = append(listed, idsOf(page.Tasks)...), page.Next
			w.check(w.q.Cancel(w.ctx, listed[len(listed)-1]))
		}
		if !slices.EqualFunc(listed, requests, func(id string, r delayqueue.Request) bool { return id == r.ID }) {
			w.Fatalf("listed %v", listed)
		}
	})
}

func TestBadListOptions(t *testing.T) {
	onFakeTime(t, func(w *world) {
		for _, options := range []delayqueue.ListOptions{
			{Limit: -1}, {Limit: 1001}, {After: "?"},
			{Filter: delayqueue.Filter{State: "waiting"}},
			{Filter: delayqueue.Filter{Since: time.Now(), Until: time.Now().Add(-time.Hour)}},
		} {
			_, err := w.q.List(w.ctx, options)
			w.wantError(err, delayqueue.ErrInvalid)
		}
	})
}
