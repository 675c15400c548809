package picker_test

import (
	"testing"
	"time"

	"github.com/delayq/delayq/delayqueue/internal/consumer/picker"
)

// newLongGroups returns a backlog in which a scan needs a read for almost every group.
func newLongGroups() *waiting {
	w := newWaiting(nil)
	for range 300 {
		w.putInEach("g", 100, 0, 0)
	}
	w.now = w.now.Add(time.Minute)
	return w
}

// timeToPick answers each read after a round trip, until there is a pick.
func (w *waiting) timeToPick(t *testing.T, roundTrip time.Duration) time.Duration {
	t.Helper()
	for began := w.now; w.now.Sub(began) < time.Minute; {
		w.beginReads()
		if w.Next(w.now).Pick != nil {
			return w.now.Sub(began)
		}
		w.now = w.now.Add(roundTrip)
		for range len(w.answers) {
			w.answer(0)
		}
	}
	t.Fatal("no task was picked")
	return 0
}

func TestASlowScanDoesNotHoldUpTheFirstTask(t *testing.T) {
	w := newLongGroups()
	w.Reset()
	if took := w.timeToPick(t, 50*time.Millisecond); took > 1500*time.Millisecond {
		t.Errorf("the first task was picked after %v", took)
	}
}

func TestGroupsAreNotReadAgainWhenAWorkerJoins(t *testing.T) {
	w := newLongGroups()
	w.Reset()
	w.next()
	w.SetShare(picker.Share{Self: "a", Workers: []string{"a", "b"}})
	if took := w.timeToPick(t, 50*time.Millisecond); took > 50*time.Millisecond {
		t.Errorf("the next task was picked after %v", took)
	}
}

func TestTheTasksOfGroupsFollowTheShare(t *testing.T) {
	const tasks = 100
	w := newWaiting(nil)
	w.putInEach("g", tasks, 0, 0)
	w.PutBack(w.next().Pick)

	w.SetShare(picker.Share{Self: "a", Workers: []string{"a", "b"}, HelpAfter: time.Hour})
	own := w.runAll()
	if own < tasks/4 || own > tasks*3/4 {
		t.Errorf("one of two workers ran %d tasks of %d", own, tasks)
	}
	w.SetShare(picker.Share{Self: "a", Workers: []string{"a"}, HelpAfter: time.Hour})
	if rest := w.runAll(); own+rest != tasks {
		t.Errorf("it ran %d tasks once it was alone, want %d", rest, tasks-own)
	}
}
