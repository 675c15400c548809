package delayqueue_test

import (
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/delayq/delayq/delayqueue"
	"github.com/delayq/delayq/delayqueue/doctor"
)

const year = 365 * 24 * time.Hour

// wrongClock is a year ahead until it is corrected.
type wrongClock struct{ corrected atomic.Bool }

func (c *wrongClock) now() time.Time {
	if c.corrected.Load() {
		return time.Now()
	}
	return time.Now().Add(year)
}

// scheduleFailure returns what the doctor finds wrong, and its remedy.
func (w *world) scheduleFailure() string {
	for _, finding := range doctor.Check(w.ctx, w.store, doctor.Options{}) {
		if finding.Level == doctor.LevelFailure {
			return finding.Summary + " " + finding.Remedy
		}
	}
	return ""
}

// wantResumeToMend checks that the doctor names the schedule, and that its remedy works.
func (w *world) wantResumeToMend() {
	w.Helper()
	if failure := w.scheduleFailure(); !strings.Contains(failure, `schedule "s"`) || !strings.Contains(failure, "delayq schedule resume s -q orders") {
		w.Fatalf("the doctor says %q", failure)
	}
	w.check(w.q.ResumeSchedule(w.ctx, "s"))
	equal(w, "what the doctor says next", w.scheduleFailure(), "")
	before := w.stats().Done
	time.Sleep(5 * time.Second)
	synctest.Wait()
	equal(w, "the ticks run in 5 s", w.stats().Done-before, 5)
}

func TestAScheduleThatALeadersClockMovedAheadCanBeMended(t *testing.T) {
	for _, policy := range []delayqueue.MissedPolicy{delayqueue.MissedOnce, delayqueue.MissedEach, delayqueue.MissedSkip} {
		t.Run(string(policy), func(t *testing.T) {
			onFakeTime(t, func(w *world) {
				var clock wrongClock
				w.schedule(delayqueue.Schedule{Expr: everySecond, Missed: policy})
				w.consumeBy(clock.now, delayqueue.ConsumeOptions{}, succeed)
				time.Sleep(4500 * time.Millisecond)
				clock.corrected.Store(true)
				time.Sleep(10 * time.Second)
				w.wantResumeToMend()
				w.wantSkips("14 missed") // and not a year's worth
			})
		})
	}
}

func TestAScheduleThatWasPutByAWrongClockCanBeMended(t *testing.T) {
	onFakeTime(t, func(w *world) {
		// Its first task waits for a year, and must not count as an overlap meanwhile.
		s := delayqueue.Schedule{Name: "s", Expr: everySecond, RunOnCreate: true}
		w.check(w.open(w.store, delayqueue.Options{Clock: ahead(year)}).PutSchedule(w.ctx, s))
		w.consume(delayqueue.ConsumeOptions{}, succeed)
		w.wantResumeToMend()
	})
}

func TestAClockThatIsBehindMovesNoScheduleBackByItself(t *testing.T) {
	onFakeTime(t, func(w *world) {
		s := delayqueue.Schedule{Name: "s", Expr: "@every 10s"}
		w.schedule(s)
		leader := w.consume(delayqueue.ConsumeOptions{}, succeed)
		time.Sleep(25 * time.Second)
		leader.stop()

		before := w.revision()
		w.check(w.open(w.store, delayqueue.Options{Clock: ahead(-time.Hour)}).PutSchedule(w.ctx, s))
		w.check(w.open(w.store, delayqueue.Options{Clock: ahead(-20 * time.Second)}).ResumeSchedule(w.ctx, "s"))
		equal(w, "the revision", w.revision(), before)
		w.consumeBy(ahead(-time.Hour), delayqueue.ConsumeOptions{}, succeed)
		time.Sleep(time.Minute)
		w.wantTicks("[10s 20s]")
	})
}
