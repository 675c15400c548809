package state_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue/internal/group"
	"github.com/delayq/delayq/delayqueue/internal/layout"
	"github.com/delayq/delayq/delayqueue/internal/state"
)

var keys = layout.NewKeys("", "q")

// describe lists a change's guards as key@revision, its deletes as -key, and
// its puts as +key, with a star if they are on a lease.
func describe(change backend.Change) string {
	var words []string
	for _, guard := range change.Guards {
		words = append(words, fmt.Sprintf("%s@%d", guard.Key, guard.Modified))
	}
	for _, write := range change.Writes {
		switch {
		case write.Op != backend.OpPut:
			words = append(words, "-"+write.Key)
		case write.Lease != 0:
			words = append(words, "+"+write.Key+"*")
		default:
			words = append(words, "+"+write.Key)
		}
	}
	return strings.NewReplacer(string(keys.Root), "", "/x", "", strings.Repeat("0", 17), "").Replace(strings.Join(words, " "))
}

func TestGuardsAndWrites(t *testing.T) {
	write := func(task state.Task, event layout.Event, until layout.Time) backend.Change {
		return state.Write(&keys, &task, &layout.Record{Event: event, At: 70, Due: until}, 1)
	}
	claim := state.Claim(&keys, group.Candidate{Entry: layout.Entry{IndexEntry: waiting.IndexEntry(), Revision: 5}}, layout.Claim{Consumer: "c"}, 3, state.Leases{})
	for _, row := range []struct {
		change backend.Change
		want   string
	}{
		{write(absent, layout.Enqueued, 90), "task@0 +due/90 +timer/90* +task"},
		{write(done, layout.Enqueued, 90), "task@5 +due/90 +timer/90* +task"},
		{write(dead, layout.Enqueued, 90), "task@5 +due/90 +timer/90* -dead/10 +task"},
		{write(cancelled, layout.Enqueued, 90), "task@5 +due/90 +timer/90* -cancelled/10 +task"},
		{write(waiting, layout.Rescheduled, 90), "task@5 run@0 +due/90 +timer/90* -due/50 -timer/50 +task"},
		{write(waiting, layout.Rescheduled, due), "task@5 run@0 +due/50 +timer/50* +task"},
		{write(waiting, layout.Cancelled, due), "task@5 run@0 +cancelled/70* -due/50 -timer/50 +task*"},
		{write(running, layout.Replaced, 90), "run@7 +due/90 +timer/90* -run +task"},
		{write(running, layout.Released, due), "run@7 +due/50 +timer/50* -run +task"},
		{write(running, layout.Done, due), "run@7 -run +task*"},
		{write(running, layout.Dead, due), "run@7 +dead/70 -run +task"},
		{write(running, layout.Cancelled, due), "run@7 +cancelled/70* +abort/c* -run +task*"},
		{claim, "consumer/c@3 due/50@5 paused@0 -timer/50 -due/50 +run"},
		{state.DropClaim(&keys, new(claimed(absent))), "run@7 -run"},
	} {
		if got := describe(row.change); got != row.want {
			t.Errorf("the change is %q, want %q", got, row.want)
		}
		if err := backend.Check([]backend.Change{row.change}); err != nil {
			t.Errorf("%s: %v", row.want, err)
		}
	}
	if got := claim.ReadIfRefused; !slices.Equal(got, []string{keys.Paused}) {
		t.Errorf("a refused claim reads %q", got)
	}
}
