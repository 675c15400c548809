package delayqueue_test

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/delayq/delayq/delayqueue"
)

// source returns a world with another queue of the same store.
func (w *world) source() *world {
	other := *w
	other.q = w.openNamed(w.store, "source", delayqueue.Options{})
	return &other
}

func (w *world) importFrom(source *world, options delayqueue.ImportOptions) delayqueue.ImportResult {
	w.Helper()
	result, err := w.q.Import(w.ctx, strings.NewReader(w.export(source.q, delayqueue.ExportOptions{})), options)
	w.check(err)
	return result
}

func (w *world) rulesInWords() string {
	w.Helper()
	rules, err := w.q.GroupRules(w.ctx)
	w.check(err)
	var words strings.Builder
	for _, r := range rules {
		fmt.Fprintf(&words, "%s: %d at once, %v a second, paused %t\n", r.Pattern, r.Concurrency, r.Rate, r.Paused)
	}
	return words.String()
}

func TestImportRestoresGroups(t *testing.T) {
	onEachBackend(t, func(w *world) {
		source := w.source()
		w.check(source.q.SetGroup(w.ctx, delayqueue.GroupRule{Pattern: "租户/*", Concurrency: 2, Rate: 0.5}))
		w.check(source.q.SetGroup(w.ctx, delayqueue.GroupRule{Pattern: "order", Ordered: true}))
		w.check(source.q.PauseGroup(w.ctx, "租户/7"))
		source.enqueue(delayqueue.Request{ID: "a", Group: "租户/7", Priority: -3})
		w.check(source.q.PutSchedule(w.ctx, delayqueue.Schedule{Name: "s", Expr: "@hourly", Task: delayqueue.Request{Group: "order", Priority: 4}}))

		want := delayqueue.ImportResult{Tasks: 1, Schedules: 1, GroupRules: 3}
		equal(w, "the result of a dry run", w.importFrom(source, delayqueue.ImportOptions{DryRun: true}), want)
		equal(w, "the rules after it", w.rulesInWords(), "")
		want.Stored = 1
		equal(w, "the result", w.importFrom(source, delayqueue.ImportOptions{}), want)

		_, exported, _ := strings.Cut(w.export(source.q, delayqueue.ExportOptions{}), `"group_rules"`)
		_, again, _ := strings.Cut(w.export(w.q, delayqueue.ExportOptions{}), `"group_rules"`)
		if got, want := strings.Split(again, "\n")[:2], strings.Split(exported, "\n")[:2]; !reflect.DeepEqual(got, want) || !strings.Contains(got[1], `"group":"order","priority":4`) {
			w.Errorf("the rules and the schedule are\n%s\nwant\n%s", got, want)
		}
		equal(w, "the priority", w.get("a").Priority, -3)
		w.wantGroups(delayqueue.GroupStatsOptions{}, "租户/7 rule=租户/* ready=1 running=0 group_paused")
	})
}

func TestImportTakesNothingFromARule(t *testing.T) {
	onFakeTime(t, func(w *world) {
		source := w.source()
		for _, pattern := range []string{"other", "paused-here", "paused-there"} {
			w.check(source.q.SetGroup(w.ctx, delayqueue.GroupRule{Pattern: pattern, Concurrency: 2}))
		}
		for _, pattern := range []string{"other", "paused-there", "only-paused-there"} {
			w.check(source.q.PauseGroup(w.ctx, pattern))
		}
		w.check(w.q.SetGroup(w.ctx, delayqueue.GroupRule{Pattern: "other", Concurrency: 5}))
		w.check(w.q.SetGroup(w.ctx, delayqueue.GroupRule{Pattern: "paused-there", Concurrency: 2}))
		w.check(w.q.SetGroup(w.ctx, delayqueue.GroupRule{Pattern: "only-paused-there", Rate: 3}))
		w.check(w.q.PauseGroup(w.ctx, "paused-here"))
		for range 2 {
			var refused string
			result := w.importFrom(source, delayqueue.ImportOptions{OnRefused: func(pattern string) { refused += pattern }})
			equal(w, "the result", result, delayqueue.ImportResult{GroupRules: 4, GroupRulesRefused: 1})
			equal(w, "the pattern refused", refused, "other")
			equal(w, "the rules", w.rulesInWords(), `only-paused-there: 0 at once, 3 a second, paused true
other: 5 at once, 0 a second, paused false
paused-here: 2 at once, 0 a second, paused true
paused-there: 2 at once, 0 a second, paused true
`)
		}
	})
}

func TestAnImportedGroupWaitsForTheTaskThatHadStarted(t *testing.T) {
	onFakeTime(t, func(w *world) {
		source := w.source()
		for _, q := range []*delayqueue.Queue{source.q, w.q} {
			w.check(q.SetGroup(w.ctx, delayqueue.GroupRule{Pattern: "*", Ordered: true}))
		}
		for _, group := range []string{"running", "failed", "busy"} {
			source.enqueueAll(numbered(2, delayqueue.Request{ID: group, Group: group}))
			if receipt := source.receiveOnly(group + "00000"); group == "failed" {
				w.check(source.q.Nack(w.ctx, receipt, delayqueue.RetryAfter(time.Hour, errors.New("later"))))
			}
		}
		equal(w, "the held tasks", strings.Count(w.export(source.q, delayqueue.ExportOptions{}), `"held":true`), 3)
		w.enqueue(delayqueue.Request{ID: "here", Group: "busy"})
		w.receiveOnly("here")

		w.importFrom(source, delayqueue.ImportOptions{})
		w.wantWait("running00001", delayqueue.ReasonGroupOrder, "running00000")
		w.wantWait("failed00001", delayqueue.ReasonGroupOrder, "failed00000")
		w.wantWait("busy00000", delayqueue.ReasonGroupOrder, "here")
	})
}

func TestAnImportBesideAConsumerKeepsTheOrder(t *testing.T) {
	onFakeTime(t, func(w *world) {
		const tasks, groups = 900, 3
		source := w.source()
		w.check(source.q.SetGroup(w.ctx, delayqueue.GroupRule{Pattern: "*", Ordered: true}))
		want := make(map[string][]string)
		for i := range tasks {
			// The export is in order of ID, which is the reverse of this one. Many due times are equal.
			task := source.enqueue(delayqueue.Request{ID: fmt.Sprintf("%04d", tasks-i), Group: fmt.Sprint(i % groups), Priority: i % 7})
			want[task.Group] = append(want[task.Group], task.ID)
			if i%100 == 0 {
				time.Sleep(time.Millisecond)
			}
		}
		file, from := w.export(source.q, delayqueue.ExportOptions{}), w.revision()+1
		w.consume(delayqueue.ConsumeOptions{}, succeed)

		// The consumer runs all that the first import has stored before the second begins.
		ctx, interrupt := context.WithCancel(w.ctx)
		defer interrupt()
		first, err := w.q.Import(ctx, strings.NewReader(file), delayqueue.ImportOptions{OnProgress: func(done, _ int) {
			if done == 50 {
				interrupt()
			}
		}})
		w.wantError(err, context.Canceled)
		w.await(from, first.Stored, delayqueue.EventDone)
		_, err = w.q.Import(w.ctx, strings.NewReader(file), delayqueue.ImportOptions{})
		w.check(err)

		got := make(map[string][]string)
		for _, event := range w.await(from, tasks, delayqueue.EventDone) {
			got[event.Task.Group] = append(got[event.Task.Group], event.Task.ID)
		}
		if !reflect.DeepEqual(got, want) {
			w.Errorf("the tasks ran as %v, want %v", got, want)
		}
	})
}

func TestAnExportWithNoGroupsHasNoFieldForThem(t *testing.T) {
	onFakeTime(t, func(w *world) {
		file := w.exportOfMany(1)
		for _, field := range []string{"group", "priority", "stamp", "held"} {
			equal(w, "whether it has "+field, strings.Contains(file, field), false)
		}
	})
}

func TestImportRefusesBadGroups(t *testing.T) {
	const task = `{"type":"task","task":{"id":"a","state":"ready","due":"2000-01-01T00:00:00Z"`
	onFakeTime(t, func(w *world) {
		before := w.revision()
		for want, c := range map[string]struct{ rules, line string }{
			`line 1: the rule for "a*b": the pattern is`:       {rules: `"a":{},"a*b":{}`},
			`line 1: the rule for "a": the concurrency is -1`:  {rules: `"a":{"concurrency":-1}`},
			`line 1: the rule for "a": it is marked as only a`: {rules: `"a":{"pause_only":true,"rate":1}`},
			"line 1: the line is damaged":                      {rules: `"a":{"rate":"fast"}`},
			"line 2: the priority is 101":                      {rules: `"a":{}`, line: task + `,"priority":101}}`},
			"line 2: the group must be UTF-8 without control":  {line: task + `,"group":"a\nb"}}`},
			"line 2: the task is held, and has no group":       {line: task + `},"held":true}`},
			"line 2: the stamp is -1, and cannot be negative":  {line: task + `,"group":"g"},"stamp":-1}`},
		} {
			first := `{"type":"delayq-export","version":1,"group_rules":{` + c.rules + `}}`
			file := fmt.Sprintf("%s\n%s\n"+`{"type":"end","sha256":"%x"}`, first, c.line, sha256.Sum256([]byte(first+c.line)))
			_, err := w.q.Import(w.ctx, strings.NewReader(file), delayqueue.ImportOptions{})
			if w.wantError(err, delayqueue.ErrInvalid); !strings.Contains(err.Error(), want) {
				w.Errorf("got %v, want %q", err, want)
			}
		}
		equal(w, "the revision", w.revision(), before)
	})
}
