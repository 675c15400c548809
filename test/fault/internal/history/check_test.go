package history_test

import (
	"slices"
	"testing"
	"time"

	"github.com/delayq/delayq/test/fault/internal/history"
)

// sound is the history of one task that ran once, with a watcher that saw it all.
// Each entry's Actor is its label.
func sound() []history.Entry {
	due, run := time.Unix(0, 50), history.Run{By: "c", Start: 51}
	put := func(label string, revision int64, folder string, at int64, value history.Value) history.Entry {
		return history.Entry{Actor: label, Change: &history.Change{Revision: revision, Folder: folder, ID: "a", Time: at, Value: value, Payload: "p"}}
	}
	remove := func(label string, revision int64, folder string, at int64) history.Entry {
		return history.Entry{Actor: label, Change: &history.Change{Revision: revision, Folder: folder, ID: "a", Time: at, Deleted: true}}
	}
	see := func(kind string, revision int64) history.Entry {
		return history.Entry{Actor: "see " + kind, Seen: &history.Seen{Cursor: "w", Type: kind, Revision: revision, ID: "a", Payload: "p"}}
	}
	return []history.Entry{
		{Actor: "join", Change: &history.Change{Revision: 2, Folder: "consumer", ID: "c"}},
		{Actor: "call", Call: &history.Call{ID: "a", Event: "enqueued", Payload: "p", For: due, Answer: history.Accepted}},
		put("index", 3, "due", 50, history.Value{}),
		put("record", 3, "task", 0, history.Value{Event: "enqueued", Due: 50, For: 50, Max: 2}),
		remove("unindex", 4, "due", 50),
		put("claim", 4, "run", 0, history.Value{Run: run}),
		{Actor: "start", Attempt: &history.Attempt{ID: "a", Token: 4, Payload: "p", Clock: due}},
		{Actor: "return", Attempt: &history.Attempt{ID: "a", Token: 4, Result: "succeeded"}},
		remove("unclaim", 5, "run", 0),
		put("result", 5, "task", 0, history.Value{Event: "done", Attempts: 1, History: []history.Run{{By: "c", Start: 51, Outcome: "succeeded"}}}),
		see("enqueued", 3), see("started", 4), see("done", 5),
	}
}

func TestEachPromiseCanBeBroken(t *testing.T) {
	if report := history.Check(sound()); len(report.Violations) > 0 || report.Tasks != 1 || report.Events != 3 {
		t.Fatalf("a sound history gives %+v", report)
	}
	drop := func(e *history.Entry) { *e = history.Entry{} }
	for _, c := range []struct {
		label  string
		spoil  func(*history.Entry)
		breaks history.Promise
	}{
		{"result", drop, history.NoneLost},
		{"call", func(e *history.Entry) { e.Call.ID = "b" }, history.NoneLost},
		{"call", func(e *history.Entry) { e.Call.Answer = history.Refused }, history.TrueAnswers},
		{"start", func(e *history.Entry) { e.Attempt.Clock = time.Unix(0, 49) }, history.NoneEarly},
		{"start", func(e *history.Entry) { e.Attempt.Token = 3 }, history.TokensRise},
		{"join", drop, history.OneClaim},
		{"record", func(e *history.Entry) { e.Change.Value.Event = "cancelled" }, history.CancelIsFinal},
		{"return", func(e *history.Entry) { e.Attempt.Result = "failed" }, history.NoStaleResult},
		{"return", func(e *history.Entry) { e.Attempt.Result, e.Attempt.Payload = "", "p" }, history.RepeatsHaveWhy},
		{"result", func(e *history.Entry) { e.Change.Value.History[0].By = "other" }, history.NoStaleResult},
		{"result", func(e *history.Entry) { e.Change.Value.History[0].Outcome = "lost" }, history.RepeatsHaveWhy},
		{"result", func(e *history.Entry) { e.Change.Value.Event = "retrying" }, history.RepeatsHaveWhy},
		{"result", func(e *history.Entry) { e.Change.Value.Attempts = 2 }, history.RepeatsHaveWhy},
		{"result", func(e *history.Entry) { e.Change.Value.History[0].Outcome = "aborted" }, history.NoneLost},
		{"record", func(e *history.Entry) { e.Change.Value.Event = "rescheduled" }, history.NoStaleResult},
		{"see done", func(e *history.Entry) { e.Seen.Type, e.Seen.GapTo = "gap", 5 }, history.NoSilentGap},
		{"see done", func(e *history.Entry) { e.Seen.Payload = "" }, history.NoSilentGap},
		{"unindex", drop, history.KeysAgree},
		{"see enqueued", drop, history.NoSilentGap},
		{"see started", drop, history.NoSilentGap},
		{"see done", drop, history.NoSilentGap},
		{"see done", func(e *history.Entry) { e.Seen.Payload = "other" }, history.NoSilentGap},
	} {
		entries := sound()
		c.spoil(&entries[slices.IndexFunc(entries, func(e history.Entry) bool { return e.Actor == c.label })])
		violations := history.Check(entries).Violations
		if !slices.ContainsFunc(violations, func(v history.Violation) bool { return v.Promise == c.breaks }) {
			t.Errorf("spoiling %q gives %v, want %q", c.label, violations, c.breaks)
		}
	}
}

func TestTicksAndHoldsCanBeBroken(t *testing.T) {
	tick := func(second int64) history.Entry {
		at := time.Unix(second, 0).UTC()
		return history.Entry{Change: &history.Change{
			Revision: 2, Folder: "task", ID: "beat@" + at.Format(time.RFC3339), Value: history.Value{Event: "enqueued", For: at.UnixNano()},
		}}
	}
	hold := func(token, from, until int64) history.Entry {
		return history.Entry{Hold: &history.Hold{Token: token, From: time.Unix(from, 0), Until: time.Unix(until, 0)}}
	}
	for name, c := range map[string]struct {
		entries []history.Entry
		promise history.Promise
		broken  bool
	}{
		"ticks in a row":    {[]history.Entry{tick(1), tick(2)}, history.OneTaskATick, false},
		"a tick twice":      {[]history.Entry{tick(1), tick(1)}, history.OneTaskATick, true},
		"a tick left out":   {[]history.Entry{tick(1), tick(3)}, history.OneTaskATick, true},
		"holds in turn":     {[]history.Entry{hold(1, 1, 2), hold(2, 2, 3)}, history.OneHolder, false},
		"holds at once":     {[]history.Entry{hold(1, 1, 3), hold(2, 2, 4)}, history.OneHolder, true},
		"a token that fell": {[]history.Entry{hold(2, 1, 2), hold(1, 2, 3)}, history.OneHolder, true},
	} {
		violations := history.Check(c.entries).Violations
		if slices.ContainsFunc(violations, func(v history.Violation) bool { return v.Promise == c.promise }) != c.broken {
			t.Errorf("%s gives %v", name, violations)
		}
	}
}

func TestATakeoverIsToldFromAResignation(t *testing.T) {
	for name, c := range map[string]struct {
		features              []string
		probeDeleted          int64
		takeovers, violations int
	}{
		"a takeover":              {[]string{"answers_probes"}, 5, 1, 0},
		"a takeover of release 1": {nil, 5, 1, 1},
		"a resignation":           {nil, 4, 0, 0},
	} {
		report := history.Check([]history.Entry{
			{Change: &history.Change{Revision: 2, Folder: "consumer", ID: "c", Value: history.Value{Features: c.features}}},
			{Change: &history.Change{Revision: 3, Folder: "probe"}},
			{Change: &history.Change{Revision: c.probeDeleted, Folder: "probe", Deleted: true}},
			{Change: &history.Change{Revision: 5, Folder: "consumer", ID: "c", Value: history.Value{Features: c.features, Draining: true}}},
		})
		if report.Probes != 1 || report.Takeovers != c.takeovers || len(report.Violations) != c.violations {
			t.Errorf("%s gives %+v", name, report)
		}
	}
}
