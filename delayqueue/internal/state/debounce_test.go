package state_test

import (
	"errors"
	"testing"
	"time"

	"github.com/delayq/delayq/delayqueue/internal/layout"
	"github.com/delayq/delayq/delayqueue/internal/state"
)

func TestLimitDelay(t *testing.T) {
	// Each task was first enqueued at 10 and last written at 40. It is now 100.
	dueAt := func(due, stamp layout.Time) state.Task {
		return state.Task{ID: "x", Revision: 5, Record: layout.Record{Event: layout.Replaced, At: 40, FirstEnqueued: 10, Due: due, Stamp: stamp}}
	}
	after := func(event layout.Event, attempts int, outcomes ...layout.Outcome) state.Task {
		task := dueAt(60, 0)
		task.Event, task.Attempts = event, attempts
		for _, outcome := range outcomes {
			task.History = append(task.History, layout.Attempt{Outcome: outcome})
		}
		return task
	}
	noFirst := dueAt(300, 0)
	noFirst.FirstEnqueued = 0
	plain := func(asked layout.Time) layout.Record { return layout.Record{ScheduledFor: asked} }
	lane := func(asked layout.Time) layout.Record {
		return layout.Record{Group: "g", ScheduledFor: asked, Due: asked, Stamp: 99}
	}
	type times struct{ first, scheduledFor, due, stamp layout.Time }
	newLimit := times{100, 150, 150, 0}
	for name, c := range map[string]struct {
		task     state.Task
		request  layout.Record
		maxDelay time.Duration
		want     times
	}{
		"first enqueue":                 {absent, plain(120), 50, times{100, 120, 120, 0}},
		"first enqueue, past the limit": {absent, plain(500), 50, newLimit},
		"first enqueue, a past time":    {absent, plain(20), 50, times{100, 20, 100, 0}},
		"within the limit":              {dueAt(110, 40), lane(120), 200, times{10, 120, 120, 99}},
		"the same time again":           {dueAt(120, 40), lane(120), 200, times{10, 120, 120, 99}},
		"moves to the limit":            {dueAt(110, 40), lane(500), 200, times{10, 210, 210, 99}},
		"stays at the limit":            {dueAt(210, 40), lane(500), 200, times{10, 210, 210, 40}},
		"comes back from the limit":     {dueAt(210, 40), lane(120), 200, times{10, 120, 120, 99}},
		"limit is now":                  {dueAt(70, 40), lane(500), 90, times{10, 70, 70, 40}},
		"limit has passed":              {dueAt(60, 40), lane(500), 50, times{10, 60, 60, 40}},
		"limit has passed, a past time": {dueAt(60, 0), plain(20), 50, times{10, 20, 60, 0}},
		"gains a lane":                  {dueAt(60, 0), lane(500), 50, times{10, 60, 60, 99}},
		"loses its lane":                {dueAt(60, 40), plain(500), 50, times{10, 60, 60, 0}},
		"put off past a coming limit":   {dueAt(900, 40), lane(500), 200, times{10, 210, 210, 99}},
		"put off past an old limit":     {dueAt(900, 40), lane(500), 50, times{10, 100, 100, 99}},
		"due since after the limit":     {dueAt(80, 40), lane(500), 50, times{10, 80, 80, 40}},
		"no first time is stored":       {noFirst, plain(500), 200, times{40, 240, 240, 0}},
		"released":                      {after(layout.Released, 0, layout.OutcomeReleased), plain(500), 50, times{10, 60, 60, 0}},
		"snoozed, then released":        {after(layout.Released, 0, layout.OutcomeSnoozed, layout.OutcomeReleased), plain(500), 50, newLimit},
		"failed, with a short history":  {after(layout.Released, 1, layout.OutcomeReleased), plain(500), 50, newLimit},
		"running":                       {claimed(dueAt(60, 0)), plain(500), 50, newLimit},
		"cancelled":                     {after(layout.Cancelled, 0), plain(500), 50, newLimit},
		"damaged":                       {damaged, plain(500), 50, newLimit},
		"no limit keeps the first time": {dueAt(60, 40), lane(500), 0, times{10, 500, 500, 99}},
		"no limit adds no first time":   {noFirst, plain(500), 0, times{0, 500, 500, 0}},
		"no limit, running":             {claimed(dueAt(60, 0)), plain(500), 0, times{0, 500, 500, 0}},
	} {
		r, err := state.LimitDelay(state.Enqueue(c.request, state.Replace), c.maxDelay)(c.task, now)
		if got := (times{r.FirstEnqueued, r.ScheduledFor, r.Due, r.Stamp}); err != nil || got != c.want {
			t.Errorf("%s: got %+v, %v; want %+v", name, got, err, c.want)
		}
	}
}

func TestLimitDelayPassesOnARefusal(t *testing.T) {
	if _, err := state.LimitDelay(enqueue(state.RefuseAny), 50)(waiting, now); !errors.Is(err, state.ErrDuplicate) {
		t.Errorf("got %v, want ErrDuplicate", err)
	}
}
