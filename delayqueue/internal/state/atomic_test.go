package state_test

import (
	"testing"

	"github.com/delayq/delayq/delayqueue/internal/layout"
	"github.com/delayq/delayq/delayqueue/internal/state"
)

// everyTask returns a task in each state, with each mix of a group, a priority, a hold, a permit and a deadline.
func everyTask() []state.Task {
	tasks := []state.Task{absent, damaged}
	for _, t := range []state.Task{waiting, done, dead, cancelled} {
		for _, t.Group = range []string{"", "g"} {
			for _, t.Priority = range []int{0, 5} {
				t.Held = false
				tasks = append(tasks, t)
				if t.Held = true; t.Waiting() && t.Group != "" {
					tasks = append(tasks, t)
				}
			}
		}
	}
	for _, t := range tasks {
		if !t.Waiting() || t.Damage != nil { // no handler runs a damaged task
			continue
		}
		t = claimed(t)
		t.Claim.Group = t.Group
		for _, t.Claim.Deadline = range []layout.Time{0, 90} {
			for _, t.Claim.Permit = range []int{0, 1} {
				for _, t.Claim.Held = range []bool{false, true} {
					tasks = append(tasks, t)
				}
			}
		}
	}
	return tasks
}

func TestTheWeightsOfAnAtomicChangeAreTheWorstCases(t *testing.T) {
	enqueues := func(choices ...state.IfExists) (transitions []state.Transition) {
		for _, ifExists := range choices {
			for _, request := range []layout.Record{{}, {Priority: 1}, {Group: "g"}, {Group: "other"}} {
				request.ScheduledFor = 200
				transitions = append(transitions, state.Enqueue(request, ifExists))
			}
		}
		return transitions
	}
	succeed := func(t state.Task, now layout.Time) (layout.Record, error) {
		if t.Received() { // a delivery has no OnSuccess
			return layout.Record{}, state.ErrStale
		}
		return state.End(token, state.Result{Outcome: layout.OutcomeSucceeded})(t, now)
	}
	for name, row := range map[string]struct {
		weight      int
		transitions []state.Transition
	}{
		"an enqueue": {state.EnqueueOperations, enqueues("", state.RefuseUnfinished, state.RefuseAny)},
		"a replace":  {state.ReplaceOperations, enqueues(state.Replace)},
		"a cancel":   {state.CancelOperations, []state.Transition{state.CancelIfUnfinished}},
		"a success":  {state.SuccessOperations, []state.Transition{succeed}},
	} {
		most, worst := 0, ""
		for _, task := range everyTask() {
			for _, transition := range row.transitions {
				change := state.Keep(&keys, &task)
				if next, err := transition(task, now); err == nil {
					change = state.Write(&keys, &task, &next, 1)
				}
				if n := len(change.Guards) + len(change.Writes) + len(change.Read) + len(change.ReadIfRefused); n > most {
					most, worst = n, describe(change)
				}
			}
		}
		if most != row.weight {
			t.Errorf("%s has the weight %d, and needs up to %d operations: %s", name, row.weight, most, worst)
		}
	}
}
