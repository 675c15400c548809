package delayqueue

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/delayq/delayq/delayqueue/internal/group"
	"github.com/delayq/delayq/delayqueue/internal/limit"
)

var states = []State{StateScheduled, StateReady, StateRunning, StateDone, StateCancelled, StateDead}

// maxErrorFilter is more than any stored error has.
const maxErrorFilter = 4 << 10

// Filter selects the tasks that match all of its fields that are set.
type Filter struct {
	_ [0]func() // not comparable, so that it can gain any field

	State    State
	Kind     string
	IDPrefix string
	// Group is a group's name, or a prefix that ends in "*". As with a [GroupRule], no pattern
	// matches a task that has no group.
	Group string
	// Priority is a pointer because zero, the default priority, can be selected too.
	Priority *int
	// Since and Until bound the due time. Since is included and Until is not.
	Since, Until time.Time
	// Error is a part of the task's last error, or of that error's [ErrorCount.Pattern].
	Error string
}

// MatchesAll reports whether none of the filter's fields is set.
func (f Filter) MatchesAll() bool {
	return !slices.ContainsFunc(f.conditions(new(Task)), func(c condition) bool { return c.set })
}

func (f Filter) matches(t *Task) bool {
	return !slices.ContainsFunc(f.conditions(t), func(c condition) bool { return c.set && !c.holds })
}

// condition is one field of a filter: whether it is set, and whether a task meets it.
type condition struct{ set, holds bool }

func (f Filter) conditions(t *Task) []condition {
	return []condition{
		{f.State != "", t.State == f.State},
		{f.Kind != "", t.Kind == f.Kind},
		{f.IDPrefix != "", strings.HasPrefix(t.ID, f.IDPrefix)},
		{f.Group != "", group.Matches(f.Group, t.Group)},
		{f.Priority != nil, f.Priority != nil && t.Priority == *f.Priority},
		{!f.Since.IsZero() || !f.Until.IsZero(), within(t.Due, f.Since, f.Until)},
		{f.Error != "", f.Error != "" && t.failedWith(f.Error)},
	}
}

func (f Filter) validate() error {
	if f.State != "" && !slices.Contains(states, f.State) {
		return fmt.Errorf("%w: there is no state %.40q; choose from %v", ErrInvalid, f.State, states)
	}
	if f.Group != "" {
		if err := group.CheckPattern(f.Group); err != nil {
			return fmt.Errorf("group: %w", err)
		}
	}
	if len(f.Error) > maxErrorFilter {
		return fmt.Errorf("%w: the error to look for is %d bytes, and the limit is %d; give a part of it", ErrInvalid, len(f.Error), maxErrorFilter)
	}
	if f.Priority != nil {
		if err := checkPriority(*f.Priority); err != nil {
			return err
		}
	}
	return cmp.Or(limit.Text("kind", f.Kind), limit.Text("ID prefix", f.IDPrefix), checkPeriod(f.Since, f.Until))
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
