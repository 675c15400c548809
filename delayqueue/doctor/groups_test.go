package doctor_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue"
	"github.com/delayq/delayq/delayqueue/doctor"
	"github.com/delayq/delayq/delayqueue/internal/layout"
)

func (p *patient) enqueueRequest(r delayqueue.Request) {
	_, err := p.queue.Enqueue(p.t.Context(), r)
	p.check(err)
}

func (p *patient) join(id string, features ...layout.Feature) {
	p.write(backend.Put(keys.Consumer.Key(id), layout.Member{Concurrency: 1, Features: features}.Encode(), 0))
}

// startOrdered starts a task of the ordered group "g/1", and returns its receipt.
func (p *patient) startOrdered() string {
	p.check(p.queue.SetGroup(p.t.Context(), delayqueue.GroupRule{Pattern: "g/*", Ordered: true}))
	p.enqueueRequest(delayqueue.Request{ID: "first", Group: "g/1"})
	deliveries, err := p.queue.Receive(p.t.Context(), delayqueue.ReceiveOptions{Wait: time.Second})
	p.check(err)
	return deliveries[0].Receipt
}

func TestPlantedFaultsOfGroups(t *testing.T) {
	const lacksGroups = `consumers: consumer "old" lacks the feature groups, which this queue uses`
	for _, row := range []struct {
		want  []string // how each warning begins
		plant func(*patient)
	}{
		{nil, func(p *patient) { p.join("old") }},
		{[]string{lacksGroups}, func(p *patient) {
			p.join("old")
			p.enqueueRequest(delayqueue.Request{Priority: 1, Delay: time.Hour})
		}},
		{[]string{lacksGroups}, func(p *patient) {
			p.join("old")
			p.check(p.queue.PutSchedule(p.t.Context(), delayqueue.Schedule{Name: "s", Expr: "@hourly", Task: delayqueue.Request{Group: "g"}}))
		}},
		{[]string{lacksGroups}, func(p *patient) {
			p.join("old")
			p.join("new", layout.KeepsGroups)
			p.check(p.queue.SetGroup(p.t.Context(), delayqueue.GroupRule{Pattern: "*", Rate: 1}))
		}},
		{[]string{`overdue: 1 ready, the oldest for 2m0s; its group "g" holds it back (group_paused)`, `groups: the groups that match ["g*"] are paused`}, func(p *patient) {
			p.join("new", layout.Features()...)
			p.check(p.queue.PauseGroup(p.t.Context(), "g*"))
			p.enqueueRequest(delayqueue.Request{Group: "g"})
			time.Sleep(2 * time.Minute)
		}},
		{[]string{`index: waiting task "b" is missing from the lane`}, func(p *patient) {
			p.enqueueRequest(delayqueue.Request{ID: "b", Group: "g", Delay: time.Hour})
			p.write(backend.DeleteRange(keys.Lane.Range()))
		}},
		{[]string{`index: the lane entry "` + keys.Lane.Key("g/100/")}, func(p *patient) {
			p.write(keys.Lane.Put(layout.Entry{IndexEntry: p.indexEntry, Group: "g"}))
		}},
		{[]string{`index: the lane entry "` + keys.Lane.Key("junk")}, func(p *patient) { p.plant(keys.Lane.Key("junk")) }},
		{[]string{`index: the hold of group "g/1" for task "a" is left over`}, func(p *patient) {
			p.write(backend.Put(keys.Hold.Of("g/1"), layout.Hold{ID: "a"}.Encode(), 0))
		}},
		{[]string{`index: the ordered group "g/1" has no hold for task "first"`}, func(p *patient) {
			p.startOrdered()
			p.write(backend.DeleteRange(keys.Hold.Range()))
		}},
	} {
		withPatient(t, func(p *patient) {
			row.plant(p)
			faults := faultsOf(p.examine())
			if !slices.EqualFunc(faults, row.want, func(f doctor.Finding, want string) bool {
				return f.Level == doctor.LevelWarning && f.Remedy != "" && strings.HasPrefix(fmt.Sprintf("%s: %s", f.Topic, f.Summary), want)
			}) {
				p.t.Errorf("got %+v, want the warnings %q", faults, row.want)
			}
		})
	}
}

func TestAnOrderedGroupAtWorkIsHealthy(t *testing.T) {
	withPatient(t, func(p *patient) {
		receipt := p.startOrdered()
		p.enqueueRequest(delayqueue.Request{Group: "g/1", Priority: 3})
		p.wantHealthy(p.examine())
		p.check(p.queue.Nack(p.t.Context(), receipt, delayqueue.Snooze(time.Hour)))
		p.wantHealthy(p.examine())

		p.write(backend.DeleteRange(keys.Hold.Range()))
		_, err := p.queue.Reschedule(p.t.Context(), "first", time.Now().Add(time.Hour))
		p.check(err)
		p.wantHealthy(p.examine())
	})
}

func TestAGroupedTaskThatMovesBetweenReadsIsNoFault(t *testing.T) {
	withPatient(t, func(p *patient) {
		p.beforeGet = func() {
			time.Sleep(time.Millisecond)
			p.enqueueRequest(delayqueue.Request{ID: "a", Group: "g", Delay: time.Hour, IfExists: delayqueue.Replace})
		}
		p.wantHealthy(p.examine())
	})
}
