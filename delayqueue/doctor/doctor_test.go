package doctor_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/backend/memory"
	"github.com/delayq/delayq/delayqueue"
	"github.com/delayq/delayq/delayqueue/doctor"
	"github.com/delayq/delayq/delayqueue/internal/layout"
)

var keys = layout.NewKeys(delayqueue.DefaultPrefix, "orders")

// patient is a store with one queue, whose task "a" is due in an hour.
type patient struct {
	*memory.Store
	t          *testing.T
	queue      *delayqueue.Queue
	indexEntry layout.IndexEntry
	health     backend.Health

	refuseWrites, refuseReads error
	beforeGet                 func()
}

func withPatient(t *testing.T, test func(*patient)) {
	synctest.Test(t, func(t *testing.T) {
		p := &patient{Store: memory.New(), t: t, health: backend.Health{
			Product: "etcd", Version: "3.7.4", SpaceRemedy: "Make room.",
			Space: backend.Space{Used: 10, Live: 5, Quota: 100},
			Clock: &backend.Clock{Ahead: 2 * time.Second, Margin: 1500 * time.Millisecond},
		}}
		defer p.Close()
		var err error
		p.queue, err = delayqueue.New(p.Store, "orders", delayqueue.Options{})
		p.check(err)
		defer p.queue.Close()
		p.indexEntry = p.enqueue("a")
		test(p)
	})
}

func (p *patient) Space(context.Context) (backend.Space, error)    { return p.health.Space, nil }
func (p *patient) Inspect(context.Context) (backend.Health, error) { return p.health, nil }

func (p *patient) Get(ctx context.Context, refs ...backend.Ref) ([]backend.Entry, int64, error) {
	if p.refuseReads != nil {
		return nil, 0, p.refuseReads
	}
	if p.beforeGet != nil {
		p.beforeGet()
	}
	return p.Store.Get(ctx, refs...)
}

func (p *patient) Commit(ctx context.Context, changes ...backend.Change) ([]backend.Outcome, error) {
	if p.refuseWrites != nil {
		return nil, p.refuseWrites
	}
	return p.Store.Commit(ctx, changes...)
}

func (p *patient) enqueue(id string) layout.IndexEntry {
	task, err := p.queue.Enqueue(p.t.Context(), delayqueue.Request{ID: id, Delay: time.Hour, IfExists: delayqueue.Replace})
	p.check(err)
	return layout.NewIndexEntry(layout.TimeOf(task.Due), id)
}

func (p *patient) write(writes ...backend.Write) int64 {
	outcomes, err := p.Store.Commit(p.t.Context(), backend.Change{Writes: writes})
	p.check(err)
	return outcomes[0].Revision
}

func (p *patient) plant(key string) { p.write(backend.Put(key, nil, 0)) }

// leaveOverdue puts schedules, and lets 80 seconds pass.
func (p *patient) leaveOverdue(schedules ...delayqueue.Schedule) {
	_, err := p.queue.ApplySchedules(p.t.Context(), delayqueue.ScheduleSet{Schedules: schedules}, delayqueue.ApplyOptions{})
	p.check(err)
	time.Sleep(80 * time.Second)
}

func (p *patient) examine() doctor.Report { return doctor.Check(p.t.Context(), p, doctor.Options{}) }

func (p *patient) check(err error) {
	p.t.Helper()
	if err != nil {
		p.t.Fatal(err)
	}
}

func (p *patient) wantHealthy(report doctor.Report) {
	p.t.Helper()
	if faults := faultsOf(report); len(faults) > 0 {
		p.t.Errorf("got %+v, want no fault", faults)
	}
}

func faultsOf(report doctor.Report) doctor.Report {
	return slices.DeleteFunc(slices.Clone(report), func(f doctor.Finding) bool { return f.Level == doctor.LevelOK })
}

func TestPlantedFaults(t *testing.T) {
	for _, row := range []struct {
		want  string // how the one finding that is not ok begins
		plant func(*patient)
	}{
		{"failure reachability: store is unavailable", func(p *patient) { p.refuseReads = backend.ErrUnavailable }},
		{"failure permissions: access denied", func(p *patient) { p.refuseReads = backend.ErrDenied }},
		{"failure permissions: cannot write", func(p *patient) { p.refuseWrites = backend.ErrDenied }},
		{"failure version: old", func(p *patient) { p.health.Unsupported = &backend.Problem{Summary: "old", Remedy: "Upgrade."} }},
		{"unknown version: etcd does not tell", func(p *patient) { p.health.Version = "" }},
		{"warning alarms: risky", func(p *patient) { p.health.Warnings = []backend.Problem{{Summary: "risky", Remedy: "Look."}} }},
		{"failure alarms: full", func(p *patient) { p.health.Alarms = []backend.Problem{{Summary: "full", Remedy: "Disarm."}} }},
		{"warning space: 80 B used", func(p *patient) { p.health.Space.Used = 80 }},
		{"failure space: 95 B used", func(p *patient) { p.health.Space.Used = 95 }},
		{"unknown space: 10 B used", func(p *patient) { p.health.Space.Quota = 0 }},
		{"warning clock: this machine is 5s behind", func(p *patient) { p.health.Clock.Ahead = 5 * time.Second }},
		{"failure clock: this machine is 1h0m0s ahead", func(p *patient) { p.health.Clock.Ahead = -time.Hour }},
		{"unknown clock", func(p *patient) { p.health.Clock = nil }},
		{"failure overdue: 1 ready, the oldest for 1h0m0s, and there is no consumer", func(*patient) { time.Sleep(2 * time.Hour) }},
		{"warning overdue: 1 ready, the oldest for 1h0m0s, and the queue is paused", func(p *patient) {
			p.plant(keys.Paused)
			time.Sleep(2 * time.Hour)
		}},
		{"warning overdue: 1 ready, the oldest for 1h0m0s, although", func(p *patient) {
			p.write(backend.Put(keys.Consumer.Key("stuck"), layout.Member{Concurrency: 1}.Encode(), 0))
			time.Sleep(2 * time.Hour)
		}},
		{`failure overdue: 2 schedules have overdue ticks, "b" for 1m10s, and there is no consumer`, func(p *patient) {
			p.leaveOverdue(delayqueue.Schedule{Name: "a", Expr: "@every 20s"}, delayqueue.Schedule{Name: "b", Expr: "@every 10s"})
		}},
		{`warning overdue: schedule "s" has overdue ticks, for 1m10s, although there is a consumer`, func(p *patient) {
			p.write(backend.Put(keys.Consumer.Key("stuck"), layout.Member{Features: layout.Features()}.Encode(), 0))
			p.leaveOverdue(delayqueue.Schedule{Name: "s", Expr: "@every 10s"})
		}},
		{`warning overdue: schedule "s" has overdue ticks, for 1m10s, because an earlier task is unfinished`, func(p *patient) {
			p.write(backend.Put(keys.Consumer.Key("busy"), layout.Member{Features: layout.Features()}.Encode(), 0))
			p.leaveOverdue(delayqueue.Schedule{Name: "s", Expr: "@every 10s", Overlap: delayqueue.OverlapWait, RunOnCreate: true})
			_, err := p.queue.Reschedule(p.t.Context(), "s@2000-01-01T00:00:00Z", time.Now().Add(time.Hour))
			p.check(err)
		}},
		{`warning consumers: consumer "old" lacks the feature extended_schedules, which this queue uses`, func(p *patient) {
			p.write(backend.Put(keys.Consumer.Key("old"), layout.Member{}.Encode(), 0))
			p.check(p.queue.PutSchedule(p.t.Context(), delayqueue.Schedule{Name: "s", Expr: "@hourly", Jitter: time.Minute}))
		}},
		{"failure overdue: 1 claimed", func(p *patient) {
			p.write(backend.Delete(keys.Due.At(p.indexEntry)), backend.Delete(keys.Timer.At(p.indexEntry)), backend.Put(keys.Run.Key("a"), nil, 0))
		}},
		{`warning consumers: consumer "old" lacks the features [answers_probes checkpoints extended_schedules groups keeps_unknown trims_retention]`, func(p *patient) {
			p.write(backend.Put(keys.Consumer.Key("old"), layout.Member{}.Encode(), 0),
				backend.Put(keys.Consumer.Key("new"), layout.Member{Features: layout.Features()}.Encode(), 0))
		}},
		{"warning space: 70 B used, 70 B of it by data and history; 70% of the quota of 100 B; there is little or no room", func(p *patient) {
			p.health.Space = backend.Space{Used: 70, Live: 70, Quota: 100, SelfCompacting: true}
		}},
		{"warning retention: 7 done or cancelled tasks were deleted early for lack of space; the last at 2000-01-01T00:00:00Z, 5m0s after", func(p *patient) {
			now := layout.TimeOf(time.Now())
			p.write(backend.Put(keys.Dropped, layout.Dropped{Tasks: 7, At: now, Finished: now.Add(-5 * time.Minute)}.Encode(), 0))
		}},
		{`failure schedules: schedule "s" cannot be decoded`, func(p *patient) { p.plant(keys.Schedule.Key("s")) }},
		{`failure index: waiting task "a"`, func(p *patient) { p.write(backend.Delete(keys.Due.At(p.indexEntry))) }},
		{`failure index: cancelled task "a"`, func(p *patient) {
			p.check(p.queue.Cancel(p.t.Context(), "a"))
			p.write(backend.DeleteRange(keys.Cancelled.Range()))
		}},
		{`failure index: the record of task "b"`, func(p *patient) { p.plant(keys.Task.Key("b")) }},
		{`failure index: no task's record calls for the index entry "` + keys.Dead.Key(""), func(p *patient) { p.plant(keys.Dead.At(p.indexEntry)) }},
		{`failure index: no task's record calls for the index entry "` + keys.Cancelled.Key("junk"), func(p *patient) { p.plant(keys.Cancelled.Key("junk")) }},
		{`failure index: no task's record calls for the index entry "` + keys.Due.Key(""), func(p *patient) {
			p.write(backend.Put(keys.Consumer.Key("busy"), layout.Member{Concurrency: 1}.Encode(), 0), backend.Put(keys.Run.Key("a"), nil, 0))
		}},
	} {
		withPatient(t, func(p *patient) {
			row.plant(p)
			faults := faultsOf(p.examine())
			if len(faults) != 1 {
				p.t.Fatalf("got %+v, want only %q", faults, row.want)
			}
			f := faults[0]
			if got := fmt.Sprintf("%s %s: %s", f.Level, f.Topic, f.Summary); !strings.HasPrefix(got, row.want) || (f.Remedy == "") != (f.Level == doctor.LevelUnknown) {
				p.t.Errorf("got %q with remedy %q, want %q", got, f.Remedy, row.want)
			}
		})
	}
}

func TestTicksThatWaitForANewerLeaderAreAFailure(t *testing.T) {
	withPatient(t, func(p *patient) {
		p.write(backend.Put(keys.Consumer.Key("old"), layout.Member{}.Encode(), 0))
		p.leaveOverdue(delayqueue.Schedule{Name: "s", Expr: "@every 10s", End: time.Now().Add(time.Hour)})
		if f := faultsOf(p.examine())[0]; f.Level != doctor.LevelFailure || !strings.HasSuffix(f.Summary, "because the leader is of release 1") {
			p.t.Errorf("got %+v, want a failure that blames the leader", f)
		}
	})
}

func TestReschedulingMendsAMissingEntry(t *testing.T) {
	withPatient(t, func(p *patient) {
		p.write(backend.Delete(keys.Due.At(p.indexEntry)))
		_, err := p.queue.Reschedule(p.t.Context(), "a", time.Now().Add(time.Hour))
		p.check(err)
		p.wantHealthy(p.examine())
	})
}

func TestManyFaultsAreCounted(t *testing.T) {
	withPatient(t, func(p *patient) {
		for i := range 5000 {
			p.plant(keys.Dead.At(layout.NewIndexEntry(1, fmt.Sprint(i))))
		}
		if report := p.examine(); report.Failures() != 11 || report[len(report)-1].Summary != "4990 more faults" {
			p.t.Errorf("got %+v, want ten faults and a count", faultsOf(report))
		}
	})
}

func TestTaskThatMovesBetweenReadsIsNoFault(t *testing.T) {
	withPatient(t, func(p *patient) {
		p.beforeGet = func() {
			time.Sleep(time.Millisecond)
			p.enqueue("a")
		}
		p.wantHealthy(p.examine())
	})
}

func TestHistoryIsDated(t *testing.T) {
	withPatient(t, func(p *patient) {
		time.Sleep(time.Minute)
		compacted := p.write(backend.Put("other", nil, 0))
		p.enqueue("b")
		p.Compact(compacted)
		time.Sleep(time.Minute)
		report := p.examine()
		got := report[slices.IndexFunc(report, func(f doctor.Finding) bool { return f.Topic == doctor.TopicHistory })].Summary
		if !strings.Contains(got, fmt.Sprintf("revision %d;", compacted+1)) || !strings.HasSuffix(got, " 1m0s ago") {
			p.t.Errorf("got %q, want revision %d and a minute", got, compacted+1)
		}
	})
}

func TestCheckLeavesNothingAndRaisesNoEvent(t *testing.T) {
	withPatient(t, func(p *patient) {
		ctx, everything := p.t.Context(), backend.Query{Range: backend.Prefix("/")}
		before, err := p.List(ctx, everything)
		p.check(err)
		p.wantHealthy(p.examine())
		p.wantHealthy(doctor.Check(ctx, p, doctor.Options{Queue: "orders"}))
		after, err := p.List(ctx, everything)
		p.check(err)
		if len(after.Entries) != len(before.Entries) {
			p.t.Errorf("%d keys became %d", len(before.Entries), len(after.Entries))
		}

		p.enqueue("next")
		for event, err := range p.queue.Watch(ctx, delayqueue.WatchOptions{From: before.Revision + 1}) {
			p.check(err)
			if event.Task.ID != "next" {
				p.t.Errorf("the check raised %+v", event)
			}
			break
		}
	})
}
