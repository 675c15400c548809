package picker_test

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/delayq/delayq/delayqueue/internal/consumer/picker"
	"github.com/delayq/delayq/delayqueue/internal/group"
	"github.com/delayq/delayq/delayqueue/internal/layout"
)

// waiting is a picker of tasks, with the store that it reads and a clock.
type waiting struct {
	*picker.Tasks
	now      layout.Time
	revision int64
	// due and lanes are in the order of their keys.
	due   []layout.Entry
	lanes []*placed
	rules group.Rules
	// answers are those of the reads that have been made, and not yet given to the picker.
	answers  []func()
	keysRead int
	// stuckOnBacklog says that a read of Due that is cut short is never answered.
	stuckOnBacklog bool
}

type placed struct {
	layout.Entry
	place layout.Place
}

func newWaiting(rules map[string]layout.GroupRule) *waiting {
	w := &waiting{Tasks: picker.NewTasks(), now: start, rules: group.Rules{ByPattern: rules, Revision: 1}}
	w.SetShare(picker.Share{Self: "a", Workers: []string{"a"}})
	return w
}

func (w *waiting) findDue(indexEntry layout.IndexEntry) int {
	i, _ := slices.BinarySearchFunc(w.due, indexEntry, func(e layout.Entry, indexEntry layout.IndexEntry) int { return cmp.Compare(e.IndexEntry, indexEntry) })
	return i
}

func (w *waiting) findPlace(place layout.Place) int {
	i, _ := slices.BinarySearchFunc(w.lanes, place, func(p *placed, place layout.Place) int { return cmp.Compare(p.place, place) })
	return i
}

func (w *waiting) put(name string, priority int, delay time.Duration) {
	w.revision++
	e := layout.Entry{IndexEntry: layout.NewIndexEntry(w.now.Add(delay), fmt.Sprintf("%07d", w.revision)), Revision: w.revision, Group: name, Priority: priority}
	if e.HasLane() {
		e.Stamp = layout.Time(w.revision)
		place := e.Place()
		w.lanes = slices.Insert(w.lanes, w.findPlace(place), &placed{e, place})
	}
	w.due = slices.Insert(w.due, w.findDue(e.IndexEntry), e)
	w.Put(e, w.now)
}

// delete reports false if the entry has gone already.
func (w *waiting) delete(e layout.Entry) bool {
	i := w.findDue(e.IndexEntry)
	if i == len(w.due) || w.due[i].IndexEntry != e.IndexEntry {
		return false
	}
	w.due = deleteAt(w.due, i)
	if w.Deleted(e.IndexEntry); e.HasLane() {
		i := w.findPlace(e.Place())
		w.lanes = deleteAt(w.lanes, i)
		w.LeftLane(e)
	}
	return true
}

func (w *waiting) beginReads() {
	for _, query := range w.Queries(w.now) {
		page := picker.Page{Rules: w.rules}
		if read := query.Due; read != nil {
			all := w.due[w.findDue(read.From):w.findDue(max(read.From, read.Until))]
			page.Entries, page.More = slices.Clone(all[:min(len(all), read.Limit)]), len(all) > read.Limit
		} else if read := query.Lanes; read != nil {
			all := w.lanes[w.findPlace(read.From):w.findPlace(max(read.From, read.Until))]
			for _, p := range all[:min(len(all), read.Limit)] {
				page.Entries, page.More, page.Rest = append(page.Entries, p.Entry), len(all) > read.Limit, p.place.Next()
			}
		}
		w.keysRead += len(page.Entries)
		if !w.stuckOnBacklog || query.Due == nil || !page.More {
			w.answers = append(w.answers, func() { w.Loaded(query, page) })
		}
	}
}

// answer gives the picker one of the answers that are on their way.
func (w *waiting) answer(i int) {
	give := w.answers[i]
	w.answers = slices.Delete(w.answers, i, i+1)
	give()
	w.beginReads()
}

// next answers every read, and returns the choice after that.
func (w *waiting) next() picker.Choice {
	for {
		for w.beginReads(); len(w.answers) > 0; {
			w.answer(0)
		}
		choice := w.Next(w.now)
		if choice.MustRead {
			panic("the picker waits for a read, and none is under way")
		}
		if choice.Pick != nil || choice.Wait > 0 {
			return choice
		}
	}
}

// fairness checks a picker against all the tasks, and the attempts that are at work.
type fairness struct {
	*waiting
	atWork  []*picker.Pick
	running map[string]int
	served  map[string]int64
	bulks   int
}

var (
	anyGroup    = rapid.SampledFrom([]string{"", "free", "two", "ordered", "paused"})
	anyPriority = rapid.SampledFrom([]int{0, 0, 1, -1})
)

// expected returns the tasks that may go next. There are several only among groups that were never served.
func (f *fairness) expected(by layout.Time) (best []layout.Entry) {
	heads := make(map[string]layout.Entry)
	for _, e := range f.due[:f.findDue(layout.Edge(by+1))] {
		rule := f.rules.ByPattern[e.Group]
		if rule.Paused || rule.Concurrency > 0 && f.running[e.Group] >= rule.Concurrency {
			continue
		}
		if head, ok := heads[e.Group]; !ok || e.Priority > head.Priority && !rule.Ordered {
			heads[e.Group] = e
		}
	}
	rank := func(a, b layout.Entry) int {
		return cmp.Or(cmp.Compare(b.Priority, a.Priority), cmp.Compare(f.running[a.Group], f.running[b.Group]), cmp.Compare(f.served[a.Group], f.served[b.Group]))
	}
	best = slices.SortedFunc(maps.Values(heads), rank)
	return slices.DeleteFunc(slices.Clone(best), func(e layout.Entry) bool { return rank(e, best[0]) != 0 })
}

func (f *fairness) putSome(t *rapid.T) {
	count := rapid.SampledFrom([]int{1, 1, 1, 3, 600, picker.WindowSize + 10}).Draw(t, "count")
	if count > 3 {
		if f.bulks++; f.bulks > 2 {
			t.Skip("enough for a quick test")
		}
	}
	name, priority, delay := anyGroup.Draw(t, "group"), anyPriority.Draw(t, "priority"), anyTime.Draw(t, "delay")
	for range count {
		f.put(name, priority, delay)
	}
}

func (f *fairness) cancelFirst(t *rapid.T) {
	count := rapid.SampledFrom([]int{1, 550}).Draw(t, "count")
	for _, e := range slices.Clone(f.due[:min(count, len(f.due))]) {
		f.delete(e)
	}
}

func (f *fairness) take(t *rapid.T) {
	for range rapid.IntRange(1, 8).Draw(t, "count") {
		choice, want := f.next(), f.expected(f.now)
		p := choice.Pick
		switch {
		case p == nil:
			if missed := f.expected(f.now.Add(choice.Wait - 1)); len(missed) > 0 {
				t.Fatalf("the caller sleeps for %v, past %+v", choice.Wait, missed)
			}
			return
		case !f.delete(p.Entry): // which the claim's guard finds out
			f.Checked(p, group.CheckResult{RulesRevision: f.rules.Revision})
			continue
		case !slices.Contains(want, p.Entry):
			t.Fatalf("took %+v, want one of %+v", p.Entry, want)
		}
		f.revision++
		f.Claimed(p, f.revision, false)
		f.atWork, f.served[p.Group] = append(f.atWork, p), f.revision
		f.running[p.Group]++
	}
}

func (f *fairness) finishOne(t *rapid.T) {
	if len(f.atWork) == 0 {
		t.Skip("nothing runs")
	}
	i := rapid.IntRange(0, len(f.atWork)-1).Draw(t, "attempt")
	f.Finish(f.atWork[i], true)
	f.running[f.atWork[i].Group]--
	f.atWork = slices.Delete(f.atWork, i, i+1)
}

// joinAndLeave has another worker own half of the tasks, while some reads are made and answered.
func (f *fairness) joinAndLeave(t *rapid.T) {
	f.SetShare(picker.Share{Self: "a", Workers: []string{"a", "b"}, HelpAfter: time.Hour})
	f.beginReads()
	for range rapid.IntRange(0, len(f.answers)).Draw(t, "answers") {
		f.answer(0)
	}
	f.SetShare(picker.Share{Self: "a", Workers: []string{"a"}, HelpAfter: time.Hour})
}

// The reads are answered late and in any order, while tasks come and go.
func TestTheNextTaskIsTheOneThatIsPromised(t *testing.T) {
	check(t, func(t *rapid.T) {
		f := &fairness{running: make(map[string]int), served: make(map[string]int64), waiting: newWaiting(map[string]layout.GroupRule{
			"two": {Concurrency: 2}, "ordered": {Ordered: true, Concurrency: 1}, "paused": {Paused: true},
		})}
		f.put("paused", 0, 0) // so that the turns are counted from the start
		t.Repeat(map[string]func(*rapid.T){
			"put": f.putSome, "cancel": f.cancelFirst, "take": f.take, "finish": f.finishOne,
			"wait":           func(t *rapid.T) { f.now = f.now.Add(anyTime.Draw(t, "time")) },
			"reset":          func(*rapid.T) { f.Reset() },
			"join and leave": f.joinAndLeave,
			"read":           func(*rapid.T) { f.beginReads() },
			"answer": func(t *rapid.T) {
				if len(f.answers) > 0 {
					f.answer(rapid.IntRange(0, len(f.answers)-1).Draw(t, "read"))
				}
			},
		})
	})
}

// After a replace, the picker may know a task in its old group and in its new one.
func TestAnIDIsHandedOutOnceAtATime(t *testing.T) {
	w := newWaiting(nil)
	w.put("old", 0, 0)
	w.put("other", 1, 0)
	w.put("other", 1, 0)
	w.next()
	replaced := w.due[0]
	replaced.Group, replaced.Revision = "new", w.revision+1
	w.Put(replaced, w.now)

	var picks []*picker.Pick
	for pick := w.next().Pick; pick != nil; pick = w.next().Pick {
		if pick.IndexEntry == replaced.IndexEntry {
			picks = append(picks, pick)
		}
	}
	if len(picks) != 1 {
		t.Fatalf("the task was handed out %d times, want once", len(picks))
	}
	w.Finish(picks[0], false)
	if next := w.next().Pick; next == nil || next.IndexEntry != replaced.IndexEntry || next.Group == picks[0].Group {
		t.Errorf("then came %+v, want the task in its other group", next)
	}
}
