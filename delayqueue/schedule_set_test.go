package delayqueue_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue"
	"github.com/delayq/delayq/delayqueue/cron"
)

var pruning = delayqueue.ApplyOptions{Prune: true}

// setOf returns a version of the set "app", whose hourly schedules have that version as their kind.
func setOf(version int64, names ...string) delayqueue.ScheduleSet {
	set := delayqueue.ScheduleSet{Name: "app", Version: version}
	for _, name := range names {
		set.Schedules = append(set.Schedules, delayqueue.Schedule{Name: name, Expr: "@hourly", Task: delayqueue.Request{Kind: fmt.Sprint("v", version)}})
	}
	return set
}

// apply returns what was done, in words.
func (w *world) apply(set delayqueue.ScheduleSet, options delayqueue.ApplyOptions) string {
	w.Helper()
	result, err := w.q.ApplySchedules(w.ctx, set, options)
	w.check(err)
	if result.Outdated {
		return fmt.Sprint("outdated by ", result.Version)
	}
	var words []string
	for _, s := range result.Schedules {
		words = append(words, strings.Join(append([]string{s.Name, string(s.Action)}, s.Fields...), " "))
	}
	return strings.Join(words, ", ")
}

// wantSchedules checks the name, set and kind of each stored schedule.
func (w *world) wantSchedules(want string) {
	w.Helper()
	var words []string
	for s, err := range w.q.Schedules(w.ctx) {
		w.check(err)
		words = append(words, s.Name+":"+s.Set+":"+s.Task.Kind)
	}
	equal(w, "the schedules", strings.Join(words, " "), want)
}

func TestApplyMakesASetMatchItsList(t *testing.T) {
	onEachBackend(t, func(w *world) {
		w.check(w.q.PutSchedule(w.ctx, setOf(1, "b").Schedules[0]))
		w.check(w.q.PutSchedule(w.ctx, setOf(1, "loose").Schedules[0]))
		w.apply(delayqueue.ScheduleSet{Schedules: setOf(1, "other").Schedules}, pruning)
		equal(w, "the first apply", w.apply(setOf(1, "c", "b", "a"), pruning), "c added, b changed set, a added")

		next := setOf(2, "a", "d")
		next.Schedules[0].End = time.Now().AddDate(1, 0, 0)
		before := w.revision()
		equal(w, "a dry run", w.apply(next, delayqueue.ApplyOptions{Prune: true, DryRun: true}), "a changed end kind, d added, b pruned, c pruned")
		equal(w, "the revision after it", w.revision(), before)
		equal(w, "an apply without pruning", w.apply(next, delayqueue.ApplyOptions{}), "a changed end kind, d added, b kept, c kept")
		equal(w, "one with it", w.apply(next, pruning), "a unchanged, d unchanged, b pruned, c pruned")
		w.wantSchedules("a:app:v2 d:app:v2 loose::v1 other:default:v1")
	})
}

func TestApplyingAgainWritesNothingAndKeepsThePast(t *testing.T) {
	onFakeTime(t, func(w *world) {
		set := setOf(1, "s", "zoned")
		set.Schedules[1] = delayqueue.Schedule{Name: "zoned", Expr: "0 2 * * ? *", Dialect: cron.AWS, Jitter: time.Hour}
		w.apply(set, pruning)
		time.Sleep(3 * time.Hour)
		w.check(w.q.PauseSchedule(w.ctx, "s"))

		before := w.revision()
		equal(w, "the same list", w.apply(set, pruning), "s unchanged, zoned unchanged")
		set.Schedules = nil
		for info, err := range w.q.Schedules(w.ctx) {
			w.check(err)
			set.Schedules = append(set.Schedules, info.Schedule)
		}
		equal(w, "the list as it is read back", w.apply(set, pruning), "s unchanged, zoned unchanged")
		equal(w, "the revision", w.revision(), before)

		w.apply(setOf(2, "s"), pruning)
		equal(w, "paused after a change", w.scheduleInfo().Paused, true)
		w.wantSkips("3 missed")
	})
}

func TestAnOldReplicaChangesNothing(t *testing.T) {
	onFakeTime(t, func(w *world) {
		w.apply(setOf(1, "old"), pruning)
		w.apply(setOf(2, "new"), pruning)
		higher := setOf(2, "new")
		higher.Version = 3
		equal(w, "a new version of the same list", w.apply(higher, pruning), "new unchanged")
		before := w.revision()
		for version := range int64(3) {
			equal(w, "a lower version", w.apply(setOf(version, "old"), pruning), "outdated by 3")
		}
		equal(w, "the revision", w.revision(), before)

		equal(w, "a reset", w.apply(setOf(1, "old"), delayqueue.ApplyOptions{ResetVersion: true}), "old added, new kept")
		equal(w, "the version after it", w.apply(setOf(0, "old"), pruning), "outdated by 1")
	})
}

// overtaken is a store that runs a function before one of its commits.
type overtaken struct {
	backend.Store
	commitsBefore int64
	commits       atomic.Int64
	interrupt     func()
}

func (s *overtaken) Commit(ctx context.Context, changes ...backend.Change) ([]backend.Outcome, error) {
	if s.commits.Add(1) == s.commitsBefore+1 {
		s.interrupt()
	}
	return s.Store.Commit(ctx, changes...)
}

func TestAppliesThatOverlapEndOnTheHigherVersion(t *testing.T) {
	lower, higher := setOf(2, "both", "lower"), setOf(3, "both", "higher")
	for name, order := range map[string][2]delayqueue.ScheduleSet{"higher inside lower": {lower, higher}, "lower inside higher": {higher, lower}} {
		for commits := range int64(2) { // before it takes the set, and before it writes a schedule
			t.Run(fmt.Sprint(name, " ", commits), func(t *testing.T) {
				onFakeTime(t, func(w *world) {
					w.apply(setOf(1, "both"), pruning)
					store := &overtaken{Store: w.store, commitsBefore: commits, interrupt: func() { w.apply(order[1], pruning) }}
					result, err := w.open(store, delayqueue.Options{}).ApplySchedules(w.ctx, order[0], pruning)
					w.check(err)
					equal(w, "the result", fmt.Sprint(result.Version, result.Outdated), fmt.Sprint(3, order[0].Version == 2))
					w.wantSchedules("both:app:v3 higher:app:v3")
				})
			})
		}
	}
}

func TestReplicasApplyOneListTogether(t *testing.T) {
	onEachBackend(t, func(w *world) {
		w.together(func(int) error {
			result, err := w.open(w.store, delayqueue.Options{}).ApplySchedules(w.ctx, setOf(1, "a", "b"), pruning)
			if result.Outdated {
				return errors.New("a replica's list was outdated by the same list")
			}
			return err
		})
		w.wantSchedules("a:app:v1 b:app:v1")
	})
}

func TestABadListWritesNothing(t *testing.T) {
	onFakeTime(t, func(w *world) {
		w.apply(delayqueue.ScheduleSet{Name: "billing", Schedules: setOf(1, "taken").Schedules}, pruning)
		w.apply(setOf(1, "s"), pruning)
		before := w.revision()
		badExpr := setOf(2, "a", "b", "a")
		badExpr.Schedules[1].Expr = "61 * * * *"
		for _, row := range []struct {
			set  delayqueue.ScheduleSet
			want []string
		}{
			{badExpr, []string{`schedules[1] ("b"): cron expression`, `schedules[2] ("a"): an earlier schedule`}},
			{setOf(2, "a", "taken"), []string{`schedules[1] ("taken"): the set "billing" owns this name`}},
			{setOf(2), []string{"set AllowEmpty"}},
			{setOf(-1, "a"), []string{"the version is -1"}},
			{delayqueue.ScheduleSet{Name: "a/b"}, []string{"a set name is"}},
			{delayqueue.ScheduleSet{Schedules: make([]delayqueue.Schedule, delayqueue.MaxSetSchedules+1)}, []string{"the limit is 100000"}},
		} {
			_, err := w.q.ApplySchedules(w.ctx, row.set, pruning)
			w.wantError(err, delayqueue.ErrInvalid)
			w.wantText(err.Error(), row.want...)
		}
		equal(w, "the revision", w.revision(), before)
		equal(w, "an empty list that is allowed", w.apply(setOf(2), delayqueue.ApplyOptions{Prune: true, AllowEmpty: true}), "s pruned")
	})
}

func TestAPutLeavesAScheduleInItsSet(t *testing.T) {
	onFakeTime(t, func(w *world) {
		w.apply(setOf(1, "s"), pruning)
		w.schedule(delayqueue.Schedule{Expr: "@hourly", Task: delayqueue.Request{Kind: "by-hand"}})
		w.wantSchedules("s:app:by-hand")
		equal(w, "the next apply", w.apply(setOf(1, "s"), pruning), "s changed kind")
	})
}

func TestPlainAndExtendedSchedulesAreListedInOneOrder(t *testing.T) {
	const count = 2500 // over two pages of names, with most of the extended ones at the end
	onFakeTime(t, func(w *world) {
		var set delayqueue.ScheduleSet
		for i := range count {
			s := delayqueue.Schedule{Name: fmt.Sprintf("%04d", i), Expr: "@hourly"}
			if i%100 == 0 || i > 1300 {
				s.End = bubbleEpoch.AddDate(1, 0, 0)
			}
			set.Schedules = append(set.Schedules, s)
		}
		w.apply(set, pruning)
		i := 8
		for s, err := range w.q.SchedulesAfter(w.ctx, "0007") {
			w.check(err)
			equal(w, "the name", s.Name, set.Schedules[i].Name)
			i++
		}
		equal(w, "the end of the list", i, count)
	})
}

func TestExportCarriesSetsAndAllKindsOfSchedule(t *testing.T) {
	onFakeTime(t, func(w *world) {
		source, set := w.source(), setOf(7)
		set.Schedules = []delayqueue.Schedule{{Name: "a", Expr: "0 0 9 ? * 2-6", Zone: "Asia/Tokyo", Dialect: cron.Quartz, Jitter: time.Hour}}
		source.apply(set, pruning)
		w.wantText(w.export(source.q, delayqueue.ExportOptions{}), `"type":"schedule",`)
		set.Schedules = append(set.Schedules, delayqueue.Schedule{Name: "b", Expr: "0 2 * * ? 2005", Dialect: cron.AWS, Start: atSecond(5)})
		source.apply(set, pruning)
		w.wantText(w.export(source.q, delayqueue.ExportOptions{}), `"type":"schedule-of-release-2",`)

		for range 2 {
			result := w.importFrom(source, delayqueue.ImportOptions{})
			equal(w, "the schedules, and those refused", [2]int{result.Schedules, result.SchedulesRefused}, [2]int{2, 0})
		}
		w.wantScheduleKeys("extra extra schedule schedule2 set tick tick2")
		equal(w, "the same list", w.apply(set, pruning), "a unchanged, b unchanged")
		equal(w, "an older one", w.apply(setOf(6, "c"), pruning), "outdated by 7")
	})
}
