package picker_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/delayq/delayq/delayqueue/internal/consumer/picker"
	"github.com/delayq/delayq/delayqueue/internal/group"
	"github.com/delayq/delayq/delayqueue/internal/layout"
)

// putInEach puts a task in each of many groups.
func (w *waiting) putInEach(prefix string, groups, priority int, delay time.Duration) {
	for i := range groups {
		w.put(fmt.Sprintf("%s%05d", prefix, i), priority, delay)
	}
}

func (w *waiting) claim(p *picker.Pick) {
	w.delete(p.Entry)
	w.revision++
	w.Claimed(p, w.revision, false)
}

// runAll runs every task that can start now.
func (w *waiting) runAll() (ran int) {
	for p := w.next().Pick; p != nil; p = w.next().Pick {
		w.claim(p)
		w.Finish(p, true)
		ran++
	}
	return ran
}

func TestMemoryIsBoundedHoweverManyGroupsAreDue(t *testing.T) {
	const groups = 20_000
	w := newWaiting(nil)
	w.putInEach("", groups, 0, 0)
	for taken := 0; taken < groups; {
		choice := w.next()
		if held := w.Groups(); held > picker.MaxGroups {
			t.Fatalf("the picker holds %d groups", held)
		}
		if p := choice.Pick; p != nil {
			w.claim(p)
			w.Finish(p, true)
			taken++
		} else if w.now = w.now.Add(choice.Wait); w.now > start.Add(time.Second) {
			t.Fatalf("only %d tasks were found", taken)
		}
	}
	if w.keysRead > 3*groups {
		t.Errorf("it read %d keys for %d tasks", w.keysRead, groups)
	}
}

func TestGroupsWhoseTasksAreFarAheadAreNotRead(t *testing.T) {
	w := newWaiting(nil)
	w.putInEach("", 10_000, 0, time.Hour)
	w.put("now", 0, 0)
	w.Reset()
	if p := w.next().Pick; p == nil || w.keysRead > 10 {
		t.Errorf("took %+v after reading %d keys", p, w.keysRead)
	}
}

func TestAGroupThatWasLeftOutIsFoundOnceItsRateAllows(t *testing.T) {
	w := newWaiting(map[string]layout.GroupRule{"p*": {Paused: true}, "z": {Rate: 0.1}})
	w.put("z", 0, 0)
	w.put("z", 0, 0)
	w.runAll()
	w.putInEach("p", 4200, 0, 0)
	w.runAll()
	w.now = w.now.Add(time.Second)
	w.putInEach("q", 2000, 0, 0) // which leave the set full of empty groups
	w.runAll()
	w.now = w.now.Add(10 * time.Second)
	if choice := w.next(); choice.Pick == nil {
		t.Errorf("z is due, and the choice is %+v", choice)
	}
}

func TestAGroupThatWasLeftOutGoesOnWhenItsHoldEnds(t *testing.T) {
	w := newWaiting(map[string]layout.GroupRule{"p*": {Paused: true}, "z": {Ordered: true}})
	w.put("z", 0, 0)
	w.UsageChanged("z", group.Usage{Hold: group.Known[layout.Hold]{Value: layout.Hold{ID: "x", Due: w.now.Add(time.Hour)}, Revision: 1, AsOf: 1}}, w.now)
	w.runAll()
	w.putInEach("p", 4200, 0, 0)
	if ran := w.runAll(); ran > 0 {
		t.Fatalf("%d tasks ran", ran)
	}
	w.UsageChanged("z", group.Usage{Hold: group.Known[layout.Hold]{AsOf: 2}}, w.now)
	if ran := w.runAll(); ran != 1 {
		t.Errorf("%d tasks ran after the hold had ended", ran)
	}
}

func TestGroupsThatGetNoTurnDoNotHideAHigherPriority(t *testing.T) {
	w := newWaiting(nil)
	w.putInEach("a", 13_000, -1, time.Millisecond)
	w.put("z", 100, 2*time.Millisecond)
	for w.now = w.now.Add(time.Second); w.now < start.Add(time.Minute); w.now = w.now.Add(100 * time.Millisecond) {
		w.put("", 0, 0) // which keeps the one handler busy
		p := w.next().Pick
		if p.Group == "z" {
			return
		}
		w.claim(p)
		w.Finish(p, true)
	}
	t.Error("the task of priority 100 was not found")
}

func TestPlainTasksDoNotWaitForABacklogAgainWhenTheShareChanges(t *testing.T) {
	w := newWaiting(map[string]layout.GroupRule{"big": {Paused: true}})
	for range 3 * picker.WindowSize {
		w.put("big", 0, 0)
	}
	w.next()
	w.now = w.now.Add(time.Second)
	w.put("", 0, 0)
	w.now = w.now.Add(time.Second)
	w.SetShare(picker.Share{Self: "a", Workers: []string{"a", "b"}})
	w.stuckOnBacklog = true
	if w.next().Pick == nil {
		t.Error("the plain task was not found")
	}
}

func TestALongLaneGoesOnPastATaskThatALateReadHasBroughtBack(t *testing.T) {
	w := newWaiting(nil)
	for range 2000 {
		w.put("g", 0, 0)
	}
	long := w.next().Pick
	w.Reset()
	w.beginReads()
	w.claim(long)
	if ran := w.runAll(); ran != 1999 {
		t.Errorf("%d of 1999 tasks ran beside the long one", ran)
	}
}

func TestANewOrderedRuleWaitsForAPickOfTheOldOne(t *testing.T) {
	w := newWaiting(nil)
	for range 5000 { // so that the lanes are read
		w.put("g", 0, 0)
	}
	w.next()
	w.Reset()
	w.delete(w.due[0])
	first := w.next().Pick
	w.rules = group.Rules{ByPattern: map[string]layout.GroupRule{"g": {Ordered: true}}, Revision: 2}
	w.RulesChanged()
	if p := w.next().Pick; p != nil {
		t.Fatalf("took %s while the claim of %s may be refused", p.IndexEntry, first.IndexEntry)
	}
	w.Checked(first, group.CheckResult{StillDue: true, RulesRevision: 2})
	if p := w.next().Pick; p == nil || p.Entry != first.Entry {
		t.Errorf("took %+v, want %s again", p, first.IndexEntry)
	}
}
