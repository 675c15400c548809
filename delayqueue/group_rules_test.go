package delayqueue_test

import (
	"encoding/json"
	"fmt"
	"math"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/delayq/delayq/delayqueue"
)

func (w *world) wantRules(want string) {
	w.Helper()
	rules, err := w.q.GroupRules(w.ctx)
	w.check(err)
	got, err := json.Marshal(rules)
	w.check(err)
	equal(w, "the list of rules", string(got), want)
}

func TestRulesAreSetPausedAndDeleted(t *testing.T) {
	onEachBackend(t, func(w *world) {
		w.check(w.q.PauseGroup(w.ctx, "a/ü *"))
		w.wantRules(`[{"pattern":"a/ü *","concurrency":0,"rate":0,"ordered":false,"paused":true,"pause_only":true}]`)
		w.check(w.q.ResumeGroup(w.ctx, "a/ü *"))
		w.wantRules(`[]`)

		w.check(w.q.PauseGroup(w.ctx, "b"))
		w.rule(delayqueue.GroupRule{Pattern: "b", Concurrency: 2, Rate: 0.5})
		w.wantRules(`[{"pattern":"b","concurrency":2,"rate":0.5,"ordered":false,"paused":true}]`)
		before := w.stored("rules").Modified
		w.rule(delayqueue.GroupRule{Pattern: "b", Concurrency: 2, Rate: 0.5})
		w.check(w.q.ResumeGroup(w.ctx, "c"))
		equal(w, "the revision of the rules after calls that change nothing", w.stored("rules").Modified, before)

		w.check(w.q.DeleteGroup(w.ctx, "b"))
		w.wantError(w.q.DeleteGroup(w.ctx, "b"), delayqueue.ErrNoGroupRule)
		w.wantRules(`[]`)
	})
}

func TestBadGroupsPrioritiesAndRulesAreRefused(t *testing.T) {
	onFakeTime(t, func(w *world) {
		set := func(rule delayqueue.GroupRule) error { return w.q.SetGroup(w.ctx, rule) }
		enqueue := func(r delayqueue.Request) error {
			_, err := w.q.Enqueue(w.ctx, r)
			return err
		}
		for want, err := range map[string]error{
			`the pattern is "", and must be`:            set(delayqueue.GroupRule{}),
			`the pattern is "a*b", and must be`:         set(delayqueue.GroupRule{Pattern: "a*b"}),
			`the pattern is "**", and must be`:          w.q.PauseGroup(w.ctx, "**"),
			"the pattern is 257 bytes":                  set(delayqueue.GroupRule{Pattern: strings.Repeat("g", 257)}),
			"the concurrency is -1, and must be from 1": set(delayqueue.GroupRule{Pattern: "g", Concurrency: -1}),
			"the rate is -1, and must be":               set(delayqueue.GroupRule{Pattern: "g", Rate: -1}),
			"the rate is NaN":                           set(delayqueue.GroupRule{Pattern: "g", Rate: math.NaN()}),
			"the rate is +Inf":                          set(delayqueue.GroupRule{Pattern: "g", Rate: math.Inf(1)}),
			"the concurrency is 2, and an ordered":      set(delayqueue.GroupRule{Pattern: "g", Concurrency: 2, Ordered: true}),
			"the priority is 101, and must be from":     enqueue(delayqueue.Request{Priority: 101}),
			"the priority is -101, and must be from":    enqueue(delayqueue.Request{Priority: -101}),
			"the group is 257 bytes, and the limit":     enqueue(delayqueue.Request{Group: strings.Repeat("g", 257)}),
			"the group must be UTF-8":                   enqueue(delayqueue.Request{Group: "a\nb"}),
		} {
			if w.wantError(err, delayqueue.ErrInvalid); !strings.Contains(err.Error(), want) {
				w.Errorf("the error is %q, want %q in it", err, want)
			}
		}
		w.wantRules(`[]`)
	})
}

func TestTheNumberOfRulesIsLimited(t *testing.T) {
	onFakeTime(t, func(w *world) {
		for i := range delayqueue.MaxGroupRules {
			w.rule(delayqueue.GroupRule{Pattern: fmt.Sprint(i)})
		}
		w.wantError(w.q.SetGroup(w.ctx, delayqueue.GroupRule{Pattern: "more"}), delayqueue.ErrInvalid)
		w.rule(delayqueue.GroupRule{Pattern: "7", Concurrency: 1})
	})
}

func TestAChangeOfRulesNeedsNoRestart(t *testing.T) {
	onFakeTime(t, func(w *world) {
		w.rule(delayqueue.GroupRule{Pattern: "t*", Concurrency: 1})
		w.enqueueIn("tenant", 0, "1", "2", "3", "4", "5", "6")
		handle, deliveries := manual()
		w.consume(delayqueue.ConsumeOptions{}, handle)
		w.wantStarts(deliveries, "1")
		w.rule(delayqueue.GroupRule{Pattern: "ten*", Concurrency: 2})
		second := w.wantStarts(deliveries, "2")["2"]

		w.check(w.q.PauseGroup(w.ctx, "*"))
		second.result <- nil
		w.rule(delayqueue.GroupRule{Pattern: "tenant", Rate: 1.0 / 3600})
		w.wantStarts(deliveries)
		w.check(w.q.ResumeGroup(w.ctx, "*"))
		w.wantStarts(deliveries, "3")
		w.rule(delayqueue.GroupRule{Pattern: "tenant", Rate: 1}) // which does not wait out the old rate's hour
		w.wantStarts(deliveries, "4")
		w.rule(delayqueue.GroupRule{Pattern: "tenant"})
		w.wantStarts(deliveries, "5", "6")
	})
}

func TestAConsumerThatMissesANewRuleClaimsNothingUnderTheOld(t *testing.T) {
	onFakeTime(t, func(w *world) {
		w.enqueueAll(numbered(3, delayqueue.Request{Group: "g", Delay: 2 * time.Second}))
		handle, deliveries := manual()
		w.keepConsuming(w.open(timersOnly{w.store}, delayqueue.Options{}), delayqueue.ConsumeOptions{}, handle)
		time.Sleep(time.Second)
		w.rule(delayqueue.GroupRule{Pattern: "g", Concurrency: 1})
		time.Sleep(time.Second)
		synctest.Wait()
		equal(w, "the tasks that have started", len(deliveries), 1) // whichever of the refused claims was tried again first
	})
}
