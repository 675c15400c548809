package schedule

import (
	"time"

	"github.com/delayq/delayq/delayqueue/internal/layout"
	"github.com/delayq/delayq/delayqueue/internal/state"
)

// Under Skip, a tick is run only if it is less than maxLateness late, and became due no more than handover
// before its leader was elected.
const (
	maxLateness = time.Minute
	handover    = time.Second
)

// Tick deals with the ticks that are due, for a leader that has led for some time.
// It runs at most one. Under Each it leaves the later ones due.
//
// It fails with a [*BlockedError] if the tick is to wait.
func Tick(led time.Duration) Transition {
	return func(s Schedule, now layout.Time) (Step, error) {
		switch err := s.Usable(); {
		case err != nil:
			return Step{}, err
		case s.Paused || s.Next == 0 || s.Next > now:
			return Step{}, state.ErrNoChange
		case s.Overlap == Wait && len(s.Open) > 0:
			return Step{}, &BlockedError{ID: layout.TickID(s.Name, s.Open[0])}
		}
		keep := 1
		if s.Missed == Each {
			keep = maxCatchUp
		}
		due := s.skipOverdue(now, keep, Missed)
		if len(due) == 0 { // the zone's rules have changed since Next was found
			s.Next = s.after(now)
			return Step{Next: &s.Schedule}, nil
		}
		tick := due[0]
		if s.Overlap == Skip && len(s.Open) > 0 && now < tick.Add(s.Offset) {
			return s.waitForOffset(tick)
		}
		s.Last, s.Next = tick, s.after(tick)
		if reason := s.skipReason(tick.Add(s.Offset), now.Add(-led), now); reason != "" {
			s.skip(layout.Skip{First: tick, Last: tick, Count: 1, Reason: reason})
			return Step{Next: &s.Schedule}, nil
		}
		return s.run(tick, max(tick.Add(s.Offset), now)), nil
	}
}

// waitForOffset holds a tick back until its task would be due. Jitter delays the earlier task
// too, so only then is it known whether they overlap. Any ticks that were missed are stored first.
func (s Schedule) waitForOffset(tick layout.Time) (Step, error) {
	if s.Next != tick {
		s.Next = tick
		return Step{Next: &s.Schedule}, nil
	}
	return Step{}, &BlockedError{ID: layout.TickID(s.Name, s.Open[0]), Until: tick.Add(s.Offset)}
}

// skipReason returns why a tick whose task would be due at some time is not to be run, or nothing.
func (s Schedule) skipReason(due, elected, now layout.Time) string {
	switch {
	case s.Missed == Skip && (now.Sub(due) >= maxLateness || elected.Sub(due) > handover):
		return Missed
	case s.Overlap == Skip && len(s.Open) > 0, len(s.Open) >= maxOpen:
		return Overlap
	default:
		return ""
	}
}
