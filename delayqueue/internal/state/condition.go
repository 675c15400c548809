package state

import (
	"errors"
	"fmt"

	"github.com/delayq/delayq/delayqueue/internal/layout"
)

// ErrChanged means that the task is no longer as the caller saw it.
var ErrChanged = errors.New("task has changed")

// Condition is the revision that a task must have for a write to go ahead.
type Condition int64

// Always is the condition that every task meets, even one that does not exist.
const Always Condition = 0

// Check returns why a task does not meet the condition, or nil.
func (c Condition) Check(t *Task) error {
	switch {
	case c == Always || t.Revision == int64(c):
		return nil
	case !t.Exists():
		return ErrNotFound
	}
	return fmt.Errorf("%w: its revision is %d, not %d", ErrChanged, t.Revision, c)
}

// Guard returns a transition that checks the condition first. A write is guarded on the task
// that its transition was asked about, so the check is atomic with the write.
func (c Condition) Guard(transition Transition) Transition {
	if c == Always {
		return transition
	}
	return func(t Task, now layout.Time) (layout.Record, error) {
		if err := c.Check(&t); err != nil {
			return layout.Record{}, err
		}
		return transition(t, now)
	}
}

// GuardWaiting is Guard for a caller who saw the task waiting. A claim leaves the revision
// alone, but to such a caller it is a change.
func (c Condition) GuardWaiting(transition Transition) Transition {
	if c == Always {
		return transition
	}
	return c.Guard(func(t Task, now layout.Time) (layout.Record, error) {
		if t.Running() {
			return layout.Record{}, fmt.Errorf("%w: it has started to run", ErrChanged)
		}
		return transition(t, now)
	})
}
