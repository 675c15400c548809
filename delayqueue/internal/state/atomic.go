package state

import (
	"errors"
	"fmt"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue/internal/layout"
)

// ErrRefused means that a guard on one of the caller's own keys does not hold.
var ErrRefused = errors.New("a guard does not hold")

// The most guards and writes that [Write] needs for one task, whatever the store holds.
const (
	EnqueueOperations = 6
	CancelOperations  = 8
	ReplaceOperations = 10
	SuccessOperations = 6
)

// Atomic is a change to the caller's own keys and to some tasks, which is stored whole or not at all.
// It names no task twice.
type Atomic struct {
	Guards  []backend.Guard
	Writes  []backend.Write
	Enqueue []NewTask
	Cancel  []string
}

// NewTask is a transition that stores a record as a new task.
type NewTask struct {
	ID         string
	Record     layout.Record
	Transition Transition
}

// CancelIfUnfinished is [Cancel], but has nothing to change if the task is absent or finished.
func CancelIfUnfinished(t Task, now layout.Time) (layout.Record, error) {
	if !t.Unfinished() && t.Event != layout.Cancelled {
		return layout.Record{}, ErrNoChange
	}
	return Cancel(t, now)
}

// Keep returns a change that writes nothing, and is refused unless the task is as it was read.
func Keep(keys *layout.Keys, t *Task) backend.Change { return backend.Change{Guards: t.guards(keys)} }

// StaysOutdated reports whether the guards of a write to t fail, given the task that is stored, and
// will for as long as such a write can be on its way.
func (t *Task) StaysOutdated(stored *Task, now layout.Time) bool {
	if !t.Exists() && stored.Finished() && now.Sub(stored.At) > MinRetention/2 {
		return false // the record may go at any moment, and the task is then absent again
	}
	return stored.Revision != t.Revision || stored.ClaimRevision != t.ClaimRevision
}

// CheckGuard returns [ErrRefused], with the reason, unless a guard holds for its key's entry.
func CheckGuard(guard backend.Guard, entry backend.Entry) error {
	switch {
	case guard.Modified == entry.Modified, guard.Modified == backend.AnyRevision && entry.Exists():
		return nil
	case !entry.Exists():
		return fmt.Errorf("%w: the key %.256q is absent", ErrRefused, guard.Key)
	case guard.Modified == 0:
		return fmt.Errorf("%w: the key %.256q exists", ErrRefused, guard.Key)
	default:
		return fmt.Errorf("%w: the key %.256q was last put at revision %d, not %d", ErrRefused, guard.Key, entry.Modified, guard.Modified)
	}
}

// NeverHoldsAgain reports whether a guard has failed for good, given its key's entry at a revision
// of the store. A key can become absent or present again, but no put gets a past revision.
func NeverHoldsAgain(guard backend.Guard, entry backend.Entry, revision int64) bool {
	return 0 < guard.Modified && guard.Modified <= revision && guard.Modified != entry.Modified
}
