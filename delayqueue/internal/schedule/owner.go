package schedule

import (
	"fmt"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue/internal/layout"
	"github.com/delayq/delayq/delayqueue/internal/state"
)

// Put creates a schedule or changes its rule. A definition with no set leaves the schedule
// in the set that it has.
func Put(d Definition) Transition {
	return func(s Schedule, now layout.Time) (Step, error) {
		if owner := s.Details.Set; owner != "" && d.Details.Set != "" && owner != d.Details.Set {
			return Step{}, fmt.Errorf("%w: the set %q owns this name; choose another name, or first remove the schedule from that set",
				backend.ErrInvalid, owner)
		}
		if s.Usable() == nil && len(s.Differences(d)) == 0 {
			return Step{}, state.ErrNoChange
		}
		keepsTick := s.keepsOverdueTick(d, now)
		if !keepsTick && s.Usable() == nil {
			s.skipOverdue(now, 0, s.idleReason())
		}
		if s = s.with(d); !keepsTick {
			s.Next = s.after(max(now, s.Last))
		}
		if s.Next == 0 && !s.Extended {
			return Step{}, fmt.Errorf("%w: %q has no tick in the next ten years; check its day and month", backend.ErrInvalid, s.Written())
		}
		if d.RunOnCreate && s.Revision == 0 && s.Details.Start <= now && (now <= s.Details.End || !s.Ended(now)) {
			return s.run(now, now), nil
		}
		return Step{Next: &s.Schedule}, nil
	}
}

// keepsOverdueTick reports whether the schedule has a tick overdue that a definition has too. A change then
// leaves it to the policy for missed ticks, unless that would reach ticks after an end that has passed.
func (s Schedule) keepsOverdueTick(d Definition, now layout.Time) bool {
	if end := s.Details.End; s.Usable() != nil || end != 0 && end < now && end != d.Details.End {
		return false
	}
	return s.Next != 0 && s.Next <= now && s.with(d).after(s.Next-1) == s.Next
}

func (s Schedule) idleReason() string {
	if s.Paused {
		return Paused
	}
	return Missed
}

// Restore stores a schedule from another store under a name that is free. It
// fails with [state.ErrNoChange] if the name has that rule already, and with
// [state.ErrDuplicate] if it has another.
func Restore(saved layout.Schedule, d Definition) Transition {
	saved.Rule = d.Rule
	return func(s Schedule, _ layout.Time) (Step, error) {
		switch {
		case s.Revision == 0:
			return Step{Next: &saved}, nil
		case s.Usable() == nil && len(s.Differences(d)) == 0:
			return Step{}, state.ErrNoChange
		default:
			return Step{}, state.ErrDuplicate
		}
	}
}

// SetPaused pauses or resumes a schedule. The ticks in between are not run, and
// nor are those that were overdue at the pause. Resuming also moves back a schedule
// that is [Schedule.Ahead].
func SetPaused(paused bool) Transition {
	return func(s Schedule, now layout.Time) (Step, error) {
		if err := s.Usable(); err != nil {
			return Step{}, err
		}
		if !paused && s.Ahead(now) {
			s.rewind(now)
		} else if s.Paused == paused {
			return Step{}, state.ErrNoChange
		}
		s.skipOverdue(now, 0, s.idleReason())
		s.Paused, s.Next = paused, s.after(max(now, s.Last))
		return Step{Next: &s.Schedule}, nil
	}
}

// RunAt makes a task for a moment that is no tick.
func RunAt(at layout.Time) Transition {
	return func(s Schedule, now layout.Time) (Step, error) {
		if err := s.Usable(); err != nil {
			return Step{}, err
		}
		if s.Latest == at {
			return Step{}, state.ErrNoChange
		}
		if len(s.Open) >= maxOpen {
			return Step{}, fmt.Errorf("%w: it has %d unfinished tasks, which is the limit; let them run, or cancel them",
				backend.ErrInvalid, len(s.Open))
		}
		return s.run(at, max(at, now)), nil
	}
}

// Delete removes a schedule, even a damaged one.
func Delete(s Schedule, _ layout.Time) (Step, error) {
	if s.Revision == 0 {
		return Step{}, ErrNotFound
	}
	return Step{}, nil
}

// Prune removes a schedule if a set still owns it.
func Prune(set string) Transition {
	return func(s Schedule, _ layout.Time) (Step, error) {
		if s.Revision == 0 || s.Details.Set != set {
			return Step{}, state.ErrNoChange
		}
		return Step{}, nil
	}
}
