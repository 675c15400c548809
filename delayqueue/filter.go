package delayqueue

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/delayq/delayq/delayqueue/internal/limit"
)

var states = []State{StateScheduled, StateReady, StateRunning, StateDone, StateCancelled, StateDead}

// Filter selects the tasks that match all of its fields that are set.
type Filter struct {
	_ [0]func() // not comparable, so that it can gain any field

	State    State
	Kind     string
	IDPrefix string
	// Since and Until bound the due time. Since is included and Until is not.
	Since, Until time.Time
}

// MatchesAll reports whether none of the filter's fields is set.
func (f Filter) MatchesAll() bool {
	return f.State == "" && f.Kind == "" && f.IDPrefix == "" && f.Since.IsZero() && f.Until.IsZero()
}

func (f Filter) validate() error {
	if f.State != "" && !slices.Contains(states, f.State) {
		return fmt.Errorf("%w: there is no state %.40q; choose from %v", ErrInvalid, f.State, states)
	}
	return cmp.Or(limit.Text("kind", f.Kind), limit.Text("ID prefix", f.IDPrefix), checkPeriod(f.Since, f.Until))
}

func (f Filter) matches(t *Task) bool {
	return (f.State == "" || f.State == t.State) &&
		(f.Kind == "" || f.Kind == t.Kind) &&
		strings.HasPrefix(t.ID, f.IDPrefix) &&
		within(t.Due, f.Since, f.Until)
}

func checkPeriod(since, until time.Time) error {
	if !until.IsZero() && until.Before(since) {
		return fmt.Errorf("%w: the period ends (%s) before it starts (%s); swap since and until",
			ErrInvalid, until.Format(time.RFC3339), since.Format(time.RFC3339))
	}
	return nil
}

// within reports whether a time is in a period whose ends may be unset.
func within(t, since, until time.Time) bool {
	return !t.Before(since) && (until.IsZero() || t.Before(until))
}
