package delayqueue_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/delayq/delayq/delayqueue"
)

const everySecond = "* * * * * *"

// schedule puts a schedule named "s".
func (w *world) schedule(s delayqueue.Schedule) {
	w.Helper()
	s.Name = "s"
	w.check(w.q.PutSchedule(w.ctx, s))
}

func (w *world) scheduleInfo() *delayqueue.ScheduleInfo {
	w.Helper()
	info, err := w.q.GetSchedule(w.ctx, "s")
	w.check(err)
	return info
}

// bubbleEpoch is where fake time starts.
var bubbleEpoch = time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)

// wantTicks checks the ticks that have got tasks, as times since fake time began.
func (w *world) wantTicks(want string) {
	w.Helper()
	synctest.Wait()
	var ticks []time.Duration
	for _, event := range w.history(1) {
		if event.Type == delayqueue.EventEnqueued {
			ticks = append(ticks, event.Task.ScheduledFor.Sub(bubbleEpoch))
		}
	}
	equal(w, "the ticks", fmt.Sprint(ticks), want)
}

// wantSkips checks the count and the reason of each run of skipped ticks.
func (w *world) wantSkips(want string) {
	w.Helper()
	var skips []string
	var sum int64
	info := w.scheduleInfo()
	for _, skip := range info.Skips {
		skips, sum = append(skips, fmt.Sprint(skip.Count, " ", skip.Reason)), sum+skip.Count
	}
	equal(w, "the skips", strings.Join(skips, ", "), want)
	equal(w, "the number not run", info.NotRun, sum)
}

func TestThreeReplicasYieldOneTaskATick(t *testing.T) {
	onEachBackend(t, func(w *world) {
		s := delayqueue.Schedule{
			Name: "s", Expr: everySecond, Missed: delayqueue.MissedEach,
			Task: delayqueue.Request{Kind: "report", Payload: []byte("p"), Headers: map[string]string{"a": "b"}, Timeout: time.Minute},
		}
		before := w.revision()
		for range 3 {
			w.check(w.open(w.store, delayqueue.Options{}).PutSchedule(w.ctx, s))
			equal(w, "the revision after a put", w.revision(), before+1)
		}
		first := w.scheduleInfo().Next[0]
		for range 3 {
			w.consume(delayqueue.ConsumeOptions{}, succeed)
		}
		for i, event := range w.await(1, 3, delayqueue.EventDone) {
			task, tick := event.Task, first.Add(time.Duration(i)*time.Second)
			equal(w, "the ID", task.ID, "s@"+tick.Format(time.RFC3339))
			equal(w, "ScheduledFor", task.ScheduledFor, tick)
			equal(w, "the task", fmt.Sprintf("%s %s %v %d %v", task.Kind, task.Payload, task.Headers, task.MaxAttempts, task.Timeout), "report p map[a:b] 3 1m0s")
		}
	})
}

func TestLeadersThatKeepDyingLoseAndRepeatNoTick(t *testing.T) {
	onFakeTime(t, func(w *world) {
		w.schedule(delayqueue.Schedule{Expr: "@every 2s", Missed: delayqueue.MissedEach})
		for i := range 5 {
			leader := w.consume(delayqueue.ConsumeOptions{Lease: 2 * time.Second}, succeed)
			leader.await(delayqueue.StatusLeader)
			time.Sleep(time.Duration(i+1) * 500 * time.Millisecond)
			leader.link.cut()
		}
		w.consume(delayqueue.ConsumeOptions{}, succeed)
		time.Sleep(time.Until(bubbleEpoch.Add(21 * time.Second)))
		w.wantTicks("[2s 4s 6s 8s 10s 12s 14s 16s 18s 20s]")
	})
}

func TestASlowerClockDoesNotFireATickAgain(t *testing.T) {
	onFakeTime(t, func(w *world) {
		s := delayqueue.Schedule{Expr: "@every 10s"}
		w.schedule(s)
		fast := w.consumeBy(ahead(3*time.Second), delayqueue.ConsumeOptions{}, succeed)
		w.consume(delayqueue.ConsumeOptions{}, succeed)
		time.Sleep(8 * time.Second)
		w.wantTicks("[10s]")
		fast.stop()
		s.Expr = "@every 5s" // nor does a change go back to it
		w.schedule(s)
		time.Sleep(8 * time.Second)
		w.wantTicks("[10s 15s]")
	})
}

func TestADeadTickDoesNotStopTheNext(t *testing.T) {
	onFakeTime(t, func(w *world) {
		w.schedule(delayqueue.Schedule{Expr: everySecond, Task: delayqueue.Request{MaxAttempts: 1, IfExists: delayqueue.RefuseUnfinished}})
		w.consume(delayqueue.ConsumeOptions{}, func(context.Context, *delayqueue.Task) error { return errors.New("no") })
		time.Sleep(3 * time.Second)
		w.wantTicks("[1s 2s 3s]")
		equal(w, "the first tick's state", w.get("s@2000-01-01T00:00:01Z").State, delayqueue.StateDead)
		equal(w, "the last result", lastAttempt(w.scheduleInfo().LastTask).Error, "no")
	})
}

func TestMissedTicksFollowThePolicy(t *testing.T) {
	for policy, want := range map[delayqueue.MissedPolicy]struct{ ticks, skips string }{
		delayqueue.MissedOnce: {"[3m0s 4m0s]", "2 missed"},
		delayqueue.MissedEach: {"[1m0s 2m0s 3m0s 4m0s]", ""},
		delayqueue.MissedSkip: {"[4m0s]", "3 missed"},
	} {
		onFakeTime(t, func(w *world) {
			s := delayqueue.Schedule{Expr: "* * * * *", Missed: policy}
			w.schedule(s)
			time.Sleep(3*time.Minute + 2*time.Second)
			s.Task.Kind, s.Zone = "deployed meanwhile", "UTC"
			w.schedule(s)
			w.consume(delayqueue.ConsumeOptions{}, succeed)
			time.Sleep(time.Minute)
			w.wantTicks(want.ticks)
			w.wantSkips(want.skips)
		})
	}
}

func TestCatchingUpOnAMonthIsBounded(t *testing.T) {
	const month = 30 * 24 * time.Hour
	for policy, want := range map[delayqueue.MissedPolicy]int64{delayqueue.MissedOnce: 1, delayqueue.MissedEach: 100} {
		onFakeTime(t, func(w *world) {
			w.schedule(delayqueue.Schedule{Expr: everySecond, Missed: policy})
			w.consumeBy(ahead(month), delayqueue.ConsumeOptions{}, succeed)
			time.Sleep(2 * time.Second)
			synctest.Wait()
			equal(w, "the number done, with two on time", w.stats().Done, want+2)
			w.wantSkips(fmt.Sprint(int64(month/time.Second)-want, " missed"))
		})
	}
}

func TestAJumpOfTheClockIsNoBurst(t *testing.T) {
	onFakeTime(t, func(w *world) {
		var skew atomic.Int64
		w.schedule(delayqueue.Schedule{Expr: "*/5 * * * * *"})
		w.consumeBy(func() time.Time { return time.Now().Add(time.Duration(skew.Load())) }, delayqueue.ConsumeOptions{}, succeed)
		time.Sleep(5500 * time.Millisecond)
		skew.Store(int64(time.Hour))
		time.Sleep(5 * time.Second)
		w.wantTicks("[5s 1h0m5s 1h0m10s]")
		w.wantSkips("719 missed")
	})
}

func TestARepeatedHourFiresOnceAcrossAChangeOfLeader(t *testing.T) {
	onFakeTime(t, func(w *world) {
		clock := ahead(time.Until(time.Date(2027, 10, 30, 23, 59, 0, 0, time.UTC)))
		s := delayqueue.Schedule{Name: "s", Expr: "0 2 * * *", Zone: "Europe/Berlin"}
		w.check(w.open(w.store, delayqueue.Options{Clock: clock}).PutSchedule(w.ctx, s))
		first := w.consumeBy(clock, delayqueue.ConsumeOptions{}, succeed)
		time.Sleep(31 * time.Minute)
		first.stop()
		w.consumeBy(clock, delayqueue.ConsumeOptions{}, succeed)
		time.Sleep(time.Hour)
		equal(w, "the tasks", fmt.Sprint(w.list(delayqueue.Filter{})), "[s@2027-10-31T00:00:00Z]")
	})
}

func TestOverlappingTicksFollowThePolicy(t *testing.T) {
	for policy, want := range map[delayqueue.OverlapPolicy]struct{ ticks, skips string }{
		delayqueue.OverlapSkip:  {"[1m0s 4m0s]", "2 overlap"},
		delayqueue.OverlapWait:  {"[1m0s 3m0s 4m0s]", "1 missed"},
		delayqueue.OverlapAllow: {"[1m0s 2m0s 3m0s 4m0s]", ""},
	} {
		onFakeTime(t, func(w *world) {
			w.schedule(delayqueue.Schedule{Expr: "* * * * *", Overlap: policy})
			w.consume(delayqueue.ConsumeOptions{}, func(_ context.Context, task *delayqueue.Task) error {
				if task.ScheduledFor.Minute() == 1 {
					time.Sleep(150 * time.Second)
				}
				return nil
			})
			time.Sleep(4 * time.Minute)
			w.wantTicks(want.ticks)
			w.wantSkips(want.skips)
		})
	}
}

func TestTicksDoNotPileUpOnAPausedQueue(t *testing.T) {
	onFakeTime(t, func(w *world) {
		w.check(w.q.Pause(w.ctx))
		w.schedule(delayqueue.Schedule{Expr: everySecond, Overlap: delayqueue.OverlapAllow})
		w.consume(delayqueue.ConsumeOptions{}, succeed)
		time.Sleep(150 * time.Second)
		synctest.Wait()
		equal(w, "the number ready", w.stats().Ready, 100)
		w.wantSkips("50 overlap")
	})
}

func TestPauseRunAndDeleteASchedule(t *testing.T) {
	onFakeTime(t, func(w *world) {
		s := delayqueue.Schedule{Expr: "@every 10s", RunOnCreate: true}
		w.consume(delayqueue.ConsumeOptions{}, succeed)
		w.schedule(s)
		w.check(w.q.PauseSchedule(w.ctx, "s"))
		s.Task.Kind = "changed"
		w.schedule(s)
		equal(w, "the number of next ticks", len(w.scheduleInfo().Next), 0)
		time.Sleep(25 * time.Second)
		task, err := w.q.RunSchedule(w.ctx, "s")
		w.check(err)
		equal(w, "its kind", task.Kind, "changed")
		w.check(w.q.ResumeSchedule(w.ctx, "s"))
		time.Sleep(6 * time.Second)
		w.wantSkips("2 paused")

		w.check(w.q.DeleteSchedule(w.ctx, "s"))
		time.Sleep(time.Minute)
		w.wantTicks("[0s 25s 30s]")
		w.wantError(w.q.DeleteSchedule(w.ctx, "s"), delayqueue.ErrNoSchedule)
		_, err = w.q.RunSchedule(w.ctx, "s")
		w.wantError(err, delayqueue.ErrNoSchedule)
	})
}

func TestTicksOverdueAtAPauseOrAChangeAreCountedAsMissed(t *testing.T) {
	onFakeTime(t, func(w *world) {
		w.schedule(delayqueue.Schedule{Expr: "@every 2s"})
		time.Sleep(5 * time.Second)
		w.check(w.q.PauseSchedule(w.ctx, "s"))
		time.Sleep(2 * time.Second)
		w.check(w.q.ResumeSchedule(w.ctx, "s"))
		time.Sleep(2 * time.Second)
		w.schedule(delayqueue.Schedule{Expr: "CRON_TZ=Asia/Shanghai 0 2 * * *", Zone: "Europe/Berlin"})
		w.wantSkips("2 missed, 1 paused, 1 missed")
		equal(w, "the zone", w.scheduleInfo().Zone, "Asia/Shanghai")
	})
}

func TestATickWhoseIDIsTakenOnlyMovesOn(t *testing.T) {
	onFakeTime(t, func(w *world) {
		w.enqueue(delayqueue.Request{ID: "s@2000-01-01T00:00:01Z"})
		w.schedule(delayqueue.Schedule{Expr: everySecond})
		w.consume(delayqueue.ConsumeOptions{}, succeed)
		time.Sleep(2 * time.Second)
		w.wantTicks("[0s 2s]")
	})
}

func TestADamagedScheduleStopsAloneAndCanBePutAgain(t *testing.T) {
	onFakeTime(t, func(w *world) {
		s := delayqueue.Schedule{Expr: everySecond}
		w.schedule(s)
		w.put("schedule/s", "{")
		w.consume(delayqueue.ConsumeOptions{}, succeed)
		w.awaitGone("tick/0946684801000000000/s")
		w.schedule(s)
		time.Sleep(time.Second)
		w.wantTicks("[2s]")
	})
}

func TestBadSchedulesStoreNothing(t *testing.T) {
	onFakeTime(t, func(w *world) {
		for _, s := range []delayqueue.Schedule{
			{Name: "a/b", Expr: everySecond},
			{Name: "s", Expr: "TZ="},
			{Name: "s", Expr: "* * * 31 FEB *", Zone: "UTC"},
			{Name: "s", Expr: "0 2 * * *"},
			{Name: "s", Expr: "0 0 * FEB MON#5", Zone: "UTC"}, // the next is in 2016
			{Name: "s", Expr: everySecond, Missed: "all"},
			{Name: "s", Expr: everySecond, Overlap: "queue"},
			{Name: "s", Expr: everySecond, Missed: delayqueue.MissedEach, Overlap: delayqueue.OverlapSkip},
			{Name: "s", Expr: everySecond, Task: delayqueue.Request{ID: "mine"}},
			{Name: "s", Expr: everySecond, Task: delayqueue.Request{IfExists: delayqueue.Replace}},
			{Name: "s", Expr: everySecond, Task: delayqueue.Request{Payload: make([]byte, delayqueue.MaxPayload+1)}},
		} {
			w.wantError(w.q.PutSchedule(w.ctx, s), delayqueue.ErrInvalid)
		}
		equal(w, "the revision", w.revision(), 1)
	})
}

func TestTheLargestScheduleTicks(t *testing.T) {
	onEachBackend(t, func(w *world) {
		headers := map[string]string{"h": strings.Repeat("\x01", 16<<10-1)}
		w.schedule(delayqueue.Schedule{Expr: everySecond, Task: delayqueue.Request{Payload: make([]byte, delayqueue.MaxPayload), Headers: headers}})
		w.consume(delayqueue.ConsumeOptions{Count: 1}, succeed)
		equal(w, "the payload's size", len(w.await(1, 1, delayqueue.EventDone)[0].Task.Payload), delayqueue.MaxPayload)
	})
}

func TestAnExportCarriesSchedules(t *testing.T) {
	onFakeTime(t, func(w *world) {
		w.schedule(delayqueue.Schedule{Expr: everySecond, Task: delayqueue.Request{Payload: []byte{0xff}}})
		time.Sleep(time.Minute)
		w.consume(delayqueue.ConsumeOptions{Count: 1}, succeed).await(delayqueue.StatusDraining)
		var file bytes.Buffer
		exported, err := w.q.Export(w.ctx, &file, delayqueue.ExportOptions{})
		equal(w, "the schedules exported", exported.Schedules, 1)
		w.check(err)
		other := w.openNamed(w.store, "other", delayqueue.Options{})
		importIt := func(want delayqueue.ImportResult) {
			result, err := other.Import(w.ctx, bytes.NewReader(file.Bytes()), delayqueue.ImportOptions{})
			w.check(err)
			equal(w, "the result", result, want)
		}
		importIt(delayqueue.ImportResult{Schedules: 1})
		importIt(delayqueue.ImportResult{Schedules: 1})

		want := w.scheduleInfo()
		want.Queue, want.LastTask = "other", nil
		got, err := other.GetSchedule(w.ctx, "s")
		if w.check(err); !reflect.DeepEqual(got, want) {
			w.Errorf("imported %+v, want %+v", got, want)
		}
		w.check(other.PutSchedule(w.ctx, delayqueue.Schedule{Name: "s", Expr: "@every 5s"}))
		importIt(delayqueue.ImportResult{Schedules: 1, SchedulesRefused: 1})
	})
}
