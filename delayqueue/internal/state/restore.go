package state

import (
	"bytes"

	"github.com/delayq/delayq/delayqueue/internal/layout"
)

// Restore stores a task from another store under an ID that is free. It keeps
// its due time even if that has passed, and so its place in line.
//
// It fails with [ErrNoChange] if that task is there already, in any state, and
// with [ErrDuplicate] if another is.
func Restore(saved layout.Record) Transition {
	return func(t Task, now layout.Time) (layout.Record, error) {
		switch {
		case t.Exists() && t.ScheduledFor == saved.ScheduledFor && t.Kind == saved.Kind && bytes.Equal(t.Payload, saved.Payload):
			return layout.Record{}, ErrNoChange
		case t.Exists():
			return layout.Record{}, ErrDuplicate
		case saved.Event == layout.Dead:
			return withEvent(saved, layout.Dead, now), nil
		default:
			return withEvent(saved, layout.Enqueued, now), nil
		}
	}
}
