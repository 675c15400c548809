// Package schedule decides what each operation makes of a schedule, and which
// ticks get a task. Like package state, it does no I/O and reads no clock.
package schedule

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/delayq/delayq/delayqueue/cron"
	"github.com/delayq/delayq/delayqueue/internal/layout"
)

// The policies for missed ticks, and for a tick that overlaps an unfinished one.
const (
	Once  = "once"
	Each  = "each"
	Skip  = "skip"
	Wait  = "wait"
	Allow = "allow"
)

// Why a tick made no task.
const (
	Missed  = "missed"
	Overlap = "overlap"
	Paused  = "paused"
)

const (
	// maxCatchUp is how many missed ticks are run under Each.
	maxCatchUp = 100
	// maxOpen is how many unfinished tasks a schedule may have.
	maxOpen  = 100
	maxSkips = 10
)

// Why a transition is refused. It may also give [state.ErrNoChange].
var (
	ErrNotFound = errors.New("no such schedule")
	// ErrDamaged means that the stored schedule cannot be used.
	ErrDamaged = errors.New("the stored schedule cannot be decoded; put it again, or delete it")
)

// Schedule is what the store held under one name.
type Schedule struct {
	Name string
	layout.Schedule
	// Revision is when it was written, or zero if there is none.
	Revision int64
	// Expr is nil if there is none, or if it is damaged.
	Expr *cron.Expr
	// Offset is how long after each tick its task is due.
	Offset time.Duration

	found foundKeys
}

// Usable returns why the schedule cannot be read or run, or nil.
func (s Schedule) Usable() error {
	switch {
	case s.Revision == 0:
		return ErrNotFound
	case s.Expr == nil:
		return ErrDamaged
	}
	return nil
}

// Step is what should follow a schedule.
type Step struct {
	// Next is nil if the schedule is to be deleted.
	Next *layout.Schedule
	// Run is the tick to make a task for, if any.
	Run layout.Time
	// Due is when that task is due.
	Due layout.Time
}

// Transition returns the step that should follow a schedule, or why none should.
// The schedule's Open has only the tasks that are still unfinished.
type Transition func(s Schedule, now layout.Time) (Step, error)

// run returns the step that makes a task for a tick.
func (s Schedule) run(tick, due layout.Time) Step {
	s.Latest, s.Open = tick, append(slices.Clip(s.Open), tick)
	return Step{Next: &s.Schedule, Run: tick, Due: due}
}

// skipOverdue counts all but the newest of the ticks from Next until now as not run,
// and returns those that it keeps, oldest first.
func (s *Schedule) skipOverdue(now layout.Time, keep int, reason string) (kept []layout.Time) {
	if s.Next == 0 || s.Next > now {
		return nil
	}
	ticks, total := s.last(s.Next-1, now, keep+1)
	if dropped := total - int64(keep); dropped > 0 {
		s.skip(layout.Skip{First: s.Next, Last: layout.TimeOf(ticks[0]), Count: dropped, Reason: reason})
		ticks = ticks[1:]
	}
	for _, tick := range ticks {
		kept = append(kept, layout.TimeOf(tick))
	}
	return kept
}

// skip counts ticks that make no task.
func (s *Schedule) skip(skip layout.Skip) {
	s.Last = skip.Last
	s.NotRun += skip.Count
	s.Skips = slices.Clone(s.Skips)
	if n := len(s.Skips) - 1; n >= 0 && s.Skips[n].Reason == skip.Reason && s.after(s.Skips[n].Last) == skip.First {
		s.Skips[n].Last = skip.Last
		s.Skips[n].Count += skip.Count
		return
	}
	s.Skips = append(s.Skips[max(0, len(s.Skips)-maxSkips+1):], skip)
}

// BlockedError means that a tick waits for an unfinished task.
type BlockedError struct {
	ID string
	// Until, if it is set, is when the tick stops waiting.
	Until layout.Time
}

// Error names the task.
func (e *BlockedError) Error() string { return fmt.Sprintf("the tick waits for task %q", e.ID) }
