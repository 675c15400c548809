package state

import "github.com/delayq/delayq/delayqueue/internal/layout"

// Restore stores a task from another store under an ID that is free. A dead one
// keeps its time of death. Any other keeps its due time even if that has passed,
// and so its place in line.
func Restore(saved layout.Record) Transition {
	return func(t Task, now layout.Time) (layout.Record, error) {
		switch {
		case t.Exists():
			return layout.Record{}, ErrDuplicate
		case saved.Event == layout.Dead:
			return saved, nil
		default:
			return mark(saved, layout.Enqueued, now), nil
		}
	}
}
