package state_test

import (
	"errors"
	"math"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue/internal/layout"
	"github.com/delayq/delayq/delayqueue/internal/state"
)

const (
	due, now layout.Time = 50, 100
	token                = 7
)

// A task in each state.
var (
	absent    = state.Task{ID: "x"}
	waiting   = stored(layout.Retrying)
	running   = claimed(waiting)
	done      = stored(layout.Done)
	dead      = stored(layout.Dead)
	cancelled = stored(layout.Cancelled)
	damaged   = state.Load("x", backend.Entry{Value: []byte("junk"), Created: 5, Modified: 5}, backend.Entry{})
)

func stored(event layout.Event) state.Task {
	record := layout.Record{Event: event, At: 10, Due: due, ScheduledFor: 20, MaxAttempts: 3, Timeout: 1, Attempts: 1}
	return state.Task{ID: "x", Record: record, Revision: 5}
}

func claimed(t state.Task) state.Task {
	t.Claim, t.Token, t.ClaimRevision = layout.Claim{Consumer: "c", Due: due, Started: 60}, token, token
	return t
}

func enqueue(ifExists state.IfExists) state.Transition {
	return state.Enqueue(layout.Record{ScheduledFor: 200}, ifExists)
}

func TestWhatEachStateAllows(t *testing.T) {
	tasks := []state.Task{absent, waiting, running, done, dead, cancelled}
	const enqueued, replaced = string(layout.Enqueued), string(layout.Replaced)
	duplicate, finished, stale := state.ErrDuplicate.Error(), state.ErrFinished.Error()+": it is ", state.ErrStale.Error()
	notFound, busy := state.ErrNotFound.Error(), state.ErrRunning.Error()
	success := state.Result{Outcome: layout.OutcomeSucceeded}
	for name, row := range map[string]struct {
		transition state.Transition
		want       []string // the event or the refusal, for each of tasks
	}{
		"enqueue":      {enqueue(state.RefuseUnfinished), []string{enqueued, duplicate, duplicate, enqueued, enqueued, enqueued}},
		"replace":      {enqueue(state.Replace), []string{enqueued, replaced, replaced, enqueued, enqueued, enqueued}},
		"enqueue once": {enqueue(state.RefuseAny), []string{enqueued, duplicate, duplicate, duplicate, duplicate, duplicate}},
		"reschedule":   {state.Reschedule(200), []string{notFound, "rescheduled", busy, finished + "done", finished + "dead", finished + "cancelled"}},
		"cancel":       {state.Cancel, []string{notFound, "cancelled", busy, finished + "done", finished + "dead", state.ErrNoChange.Error()}},
		"end":          {state.End(token, success), []string{stale, stale, "done", stale, stale, stale}},
		"end too late": {state.End(token-1, success), []string{stale, stale, stale, stale, stale, stale}},
	} {
		for i, task := range tasks {
			record, err := row.transition(task, now)
			got := string(record.Event)
			if err != nil {
				got = err.Error()
			}
			if got != row.want[i] {
				t.Errorf("%s of task %d: %q, want %q", name, i, got, row.want[i])
			}
		}
	}
}

func TestTimesAndCounts(t *testing.T) {
	type summary struct {
		event             layout.Event
		due, scheduledFor layout.Time
		attempts, crashes int
	}
	end := func(result state.Result) state.Transition { return state.End(token, result) }
	failed, lost := state.Result{Outcome: layout.OutcomeFailed, Delay: 5}, state.Result{Outcome: layout.OutcomeLost}
	last := running
	last.Attempts = 2
	for name, row := range map[string]struct {
		task       state.Task
		transition state.Transition
		want       summary
	}{
		"replace":          {running, enqueue(state.Replace), summary{layout.Replaced, 200, 200, 0, 0}},
		"move":             {waiting, state.Reschedule(300), summary{layout.Rescheduled, 300, 300, 1, 0}},
		"move to the past": {waiting, state.Reschedule(1), summary{layout.Rescheduled, now, 1, 1, 0}},
		"succeed":          {last, end(state.Result{Outcome: layout.OutcomeSucceeded}), summary{layout.Done, due, 20, 3, 0}},
		"fail":             {running, end(failed), summary{layout.Retrying, now + 5, 20, 2, 0}},
		"fail at last":     {last, end(failed), summary{layout.Dead, due, 20, 3, 0}},
		"fail for good":    {running, end(state.Result{Outcome: layout.OutcomeFailed, Permanent: true}), summary{layout.Dead, due, 20, 2, 0}},
		"crash":            {running, end(lost), summary{layout.Retrying, now, 20, 2, 1}},
		"crash at last":    {last, end(lost), summary{layout.Dead, due, 20, 3, 1}},
		"hand back":        {last, end(state.Result{Outcome: layout.OutcomeReleased}), summary{layout.Released, due, 20, 2, 0}},
		"snooze for ever": {
			last, end(state.Result{Outcome: layout.OutcomeSnoozed, Delay: math.MaxInt64}),
			summary{layout.Snoozed, now.Add(state.MaxDelay), 20, 2, 0},
		},
	} {
		r, err := row.transition(row.task, now)
		if got := (summary{r.Event, r.Due, r.ScheduledFor, r.Attempts, r.Crashes}); err != nil || got != row.want || r.At != now {
			t.Errorf("%s: %+v at %d, %v, want %+v at %d", name, got, r.At, err, row.want, now)
		}
	}
}

func TestAnAttemptIsInTheHistoryOnce(t *testing.T) {
	for _, outcome := range []layout.Outcome{
		layout.OutcomeSucceeded, layout.OutcomeFailed, layout.OutcomeSnoozed,
		layout.OutcomeReleased, layout.OutcomeLost, layout.OutcomeExpired,
	} {
		next, err := state.End(token, state.Result{Outcome: outcome})(running, now)
		if added := len(next.History) - len(running.History); err != nil || added != 1 {
			t.Errorf("%s added %d attempts to the history, with error %v; want 1", outcome, added, err)
		}
	}
}

func TestHistoryIsBounded(t *testing.T) {
	task := running
	task.MaxAttempts = 100
	for range 15 {
		var err error
		result := state.Result{Outcome: layout.OutcomeFailed, Error: strings.Repeat("错", 1000)}
		if task.Record, err = state.End(token, result)(task, now); err != nil {
			t.Fatal(err)
		}
	}
	if len(task.History) != 10 || task.History[0].Number != 7 {
		t.Fatalf("the history is %+v, want attempts 7 to 16", task.History)
	}
	got := task.History[9]
	if len(got.Error) > 1030 || !utf8.ValidString(got.Error) || !strings.HasSuffix(got.Error, "错…") {
		t.Errorf("the error has %d bytes and ends in %q, want 1 KiB cut between characters", len(got.Error), got.Error[1014:])
	}
	got.Error = ""
	if want := (layout.Attempt{Number: 16, Consumer: "c", Due: now, Started: 60, Ended: now, Outcome: layout.OutcomeFailed}); got != want {
		t.Errorf("the last attempt is %+v, want %+v", got, want)
	}
}

func TestDamagedRecordIsSetAsideWithItsBytes(t *testing.T) {
	if _, err := state.Reschedule(200)(damaged, now); err == nil || !errors.Is(err, damaged.Damage) {
		t.Errorf("Reschedule = %v, want the damage", err)
	}
	next, err := state.End(token, state.Result{Outcome: layout.OutcomeReleased})(claimed(damaged), now)
	if err != nil {
		t.Fatal(err)
	}
	got, err := layout.DecodeRecord(next.Encode())
	if err != nil || got.Event != layout.Dead || string(got.Payload) != "junk" || got.History[0].Error != damaged.Damage.Error() {
		t.Errorf("stored %+v, %v, want it dead with its bytes and the reason", got, err)
	}
}
