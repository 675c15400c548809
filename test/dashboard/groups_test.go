package dashboard_test

import (
	"errors"
	"reflect"
	"testing"

	"github.com/delayq/delayq/delayqueue"
)

func TestATaskShowsItsGroupAndWhatItWaitsFor(t *testing.T) {
	t.Parallel()
	const group, first = `租户/<b id=injected>`, `<img src=x> #1&2`
	s := newSite(t)
	b := s.open("")
	q := s.queue("orders")
	holdGroups(t, q)
	for group, want := range map[string]string{"narrow": "as many attempts at work", "slow": "rate allows", "stopped": "Its group is paused."} {
		b.visit("task?q=orders&id=" + group + "-waiting")
		b.sees(want)
	}

	check(t, q.SetGroup(t.Context(), delayqueue.GroupRule{Pattern: "租户/*", Ordered: true}))
	q.start(q.add(delayqueue.Request{ID: first, Group: group}).ID)
	must(q.Enqueue(t.Context(), delayqueue.Request{ID: "second", Group: group, Priority: -17}))
	b.visit("task?q=orders&id=second")
	b.sees("Its group is ordered.", "It waits for "+first, group, "Priority", "-17")
	if evaluate[bool](b, `Boolean(document.querySelector('main img, #injected'))`) {
		t.Error("the page made elements of a task's text")
	}
	b.press(first)
	b.sees("Attempt 1 is running")
}

func TestTheGroupsPageSaysWhichLimitHoldsEachGroup(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	q := s.queue("orders")
	holdGroups(t, q)
	b := s.open("groups?q=orders")
	b.lists("tenant:a", "narrow", "slow", "stopped") // the furthest behind first
	b.seesRow("tenant:a", "Ordering", "waits for tenant:a-running", "ordered", "by tenant:*")
	b.seesRow("narrow", "Concurrency limit", "1 at once")
	b.seesRow("slow", "Rate limit", "0.001 a second")
	b.seesRow("stopped", "Group paused", "stopped is paused")

	b.fill("Group", " tenant:* \r")
	b.lists("tenant:a")
	b.focus(`document.querySelector('[data-label=Ready] a')`)
	b.keys("\r")
	b.lists("tenant:a-waiting")
	b.sees("or later are listed")
	b.visit("groups?q=orders")
	b.press("tenant:a")
	b.lists("tenant:a-running", "tenant:a-waiting")
	b.seesRow("tenant:a-waiting", "waits for tenant:a-running")
	b.focus(`document.querySelector('tbody tr:last-child small a')`)
	b.keys("\r")
	b.seesIn("h1", "tenant:a-running")
}

// holdGroups makes four groups, each with a due task that a different limit holds.
func holdGroups(t *testing.T, q queue) {
	t.Helper()
	check(t, errors.Join(
		q.SetGroup(t.Context(), delayqueue.GroupRule{Pattern: "tenant:*", Ordered: true}),
		q.SetGroup(t.Context(), delayqueue.GroupRule{Pattern: "narrow", Concurrency: 1}),
		q.SetGroup(t.Context(), delayqueue.GroupRule{Pattern: "slow", Rate: 0.001}),
		q.PauseGroup(t.Context(), "stopped"),
	))
	for _, group := range []string{"tenant:a", "narrow", "slow"} {
		q.start(q.add(delayqueue.Request{ID: group + "-running", Group: group}).ID)
	}
	for _, group := range []string{"tenant:a", "narrow", "slow", "stopped"} {
		q.add(delayqueue.Request{ID: group + "-waiting", Group: group})
	}
}

func TestGroupsArePausedAndResumedAndTheirRulesEdited(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	q := s.queue("orders")
	q.add(delayqueue.Request{ID: "invoice", Group: "tenant:a"})
	b := s.open("groups?q=orders")
	hasRule := func(want delayqueue.GroupRule) {
		t.Helper()
		if got := q.rule(want.Pattern).GroupRule; !reflect.DeepEqual(got, want) {
			t.Errorf("the rule is %+v, want %+v", got, want)
		}
	}

	b.press("Add a rule")
	b.fill("Pattern", " tenant:* ")
	b.fill("Concurrency", "3")
	b.confirm("Save the rule")
	hasRule(delayqueue.GroupRule{Pattern: "tenant:*", Concurrency: 3})
	b.seesRow("tenant:a", "3 at once", "by tenant:*")

	b.press("Edit tenant:*")
	b.fill("Rate", "0.5")
	b.confirm("Save the rule")
	hasRule(delayqueue.GroupRule{Pattern: "tenant:*", Concurrency: 3, Rate: 0.5})

	b.press("Pause tenant:a")
	b.seesRow("tenant:a", "tenant:a is paused")
	if got := q.get("invoice").Reason; got != delayqueue.ReasonGroupPaused {
		t.Errorf("after Pause the task's reason is %q", got)
	}
	b.press("Resume tenant:a")
	b.sees("The pause of tenant:a has ended.")
	if q.rule("tenant:a").Paused {
		t.Error("the group is still paused")
	}

	b.press("Delete tenant:*")
	b.confirm("Delete the rule")
	b.sees("The queue has no rules")
	if rules := must(q.GroupRules(t.Context())); len(rules) > 0 {
		t.Errorf("the queue still has the rules %+v", rules)
	}
}

func TestTasksAreFilteredByGroupAndPriority(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	q := s.queue("orders")
	q.add(delayqueue.Request{ID: "a-plain", Group: "tenant:a"})
	q.add(delayqueue.Request{ID: "a-urgent", Group: "tenant:a", Priority: 77})
	q.add(delayqueue.Request{ID: "b-urgent", Group: "tenant:b", Priority: 77})
	q.add(delayqueue.Request{ID: "no-group"})
	b := s.open("tasks?q=orders")
	b.seesRow("b-urgent", "tenant:b", "77")
	for _, filter := range []struct {
		group, priority string
		want            []string
	}{
		{"tenant:a", "", []string{"a-plain", "a-urgent"}},
		{"tenant:*", "77", []string{"a-urgent", "b-urgent"}},
		{"tenant:b", "77", []string{"b-urgent"}},
		{"", "0", []string{"a-plain", "no-group"}},
	} {
		b.fill("Group", filter.group)
		b.fill("Priority", filter.priority)
		b.press("Filter")
		b.lists(filter.want...)
	}
}
