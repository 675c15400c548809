package schedule

import (
	"bytes"
	"fmt"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue/cron"
	"github.com/delayq/delayq/delayqueue/internal/layout"
	"github.com/delayq/delayq/delayqueue/internal/state"
)

// Put creates a schedule or changes its rule, of which expr is the parsed form.
func Put(rule layout.Rule, expr *cron.Expr, runOnCreate bool) Transition {
	return func(s Schedule, now layout.Time) (Step, error) {
		if s.Usable() == nil && sameRule(s.Rule, rule) {
			return Step{}, state.ErrNoChange
		}
		if !s.owes(expr, now) {
			if s.Usable() == nil {
				s.passOver(now, 0, s.idleReason())
			}
			s.Next = layout.TimeOf(expr.Next(max(now, s.Last).Std()))
		}
		if s.Next == 0 {
			return Step{}, fmt.Errorf("%w: %q has no tick in the next ten years; check its day and month", backend.ErrInvalid, rule.Expr)
		}
		if s.Rule = rule; runOnCreate && s.Revision == 0 {
			return s.run(now), nil
		}
		return Step{Next: &s.Schedule}, nil
	}
}

// owes reports whether the schedule has a tick overdue that expr has too. A change
// then leaves it to the policy for missed ticks.
func (s Schedule) owes(expr *cron.Expr, now layout.Time) bool {
	return s.Usable() == nil && s.Next != 0 && s.Next <= now && layout.TimeOf(expr.Next((s.Next-1).Std())) == s.Next
}

func sameRule(a, b layout.Rule) bool {
	return bytes.Equal(layout.Schedule{Rule: a}.Encode(), layout.Schedule{Rule: b}.Encode())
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
func Restore(saved layout.Schedule) Transition {
	return func(s Schedule, _ layout.Time) (Step, error) {
		switch {
		case s.Revision == 0:
			return Step{Next: &saved}, nil
		case sameRule(s.Rule, saved.Rule):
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
		s.passOver(now, 0, s.idleReason())
		s.Paused, s.Next = paused, s.after(max(now, s.Last))
		return Step{Next: &s.Schedule}, nil
	}
}

// RunAt makes a task for a moment that is no tick.
func RunAt(at layout.Time) Transition {
	return func(s Schedule, _ layout.Time) (Step, error) {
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
		return s.run(at), nil
	}
}

// Delete removes a schedule, even a damaged one.
func Delete(s Schedule, _ layout.Time) (Step, error) {
	if s.Revision == 0 {
		return Step{}, ErrNotFound
	}
	return Step{}, nil
}
