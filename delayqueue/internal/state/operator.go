package state

import (
	"fmt"
	"time"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue/internal/layout"
)

// MinRetention is the least time that a finished task is kept. A write whose answer was lost looks for its
// request ID in the record, well within this time.
const MinRetention = time.Minute

// Abort is [Cancel] for a task that may be running.
func Abort(t Task, now layout.Time) (layout.Record, error) {
	if !t.Unfinished() || !t.Running() {
		return Cancel(t, now)
	}
	return withEvent(t.withAttempt(Result{Outcome: layout.OutcomeAborted}, now), layout.Cancelled, now), nil
}

// Retry starts a finished task again, now. It keeps its history and any checkpoint, gets
// all its attempts back, and no longer expires.
func Retry(t Task, now layout.Time) (layout.Record, error) {
	if err := t.mustBeFinished(); err != nil {
		return layout.Record{}, err
	}
	if t.MaxAttempts <= 0 {
		return layout.Record{}, fmt.Errorf("%w: its record was damaged, so enqueue it as a new task", backend.ErrInvalid)
	}
	t.Attempts, t.Crashes, t.NotAfter, t.FirstEnqueued, t.Result = 0, 0, 0, 0, ""
	return wait(t.Record, layout.Enqueued, now, now), nil
}

// Purge returns the change that erases a finished task, as it was read.
//
// A refused change reads the task's entries, for [Load].
func Purge(keys *layout.Keys, t Task, now layout.Time) (backend.Change, error) {
	if err := t.mustBeFinished(); err != nil {
		return backend.Change{}, err
	}
	if left := t.At.Add(MinRetention).Sub(now); left > 0 {
		return backend.Change{}, fmt.Errorf("%w: it can be purged in %v, a minute after it finished",
			ErrTooSoon, left.Truncate(time.Second)+time.Second)
	}
	record := keys.Task.Key(t.ID)
	change := backend.Change{Guards: t.guards(keys), ReadIfRefused: []string{record, keys.Run.Key(t.ID)}}
	for _, key := range append(t.entries(keys), record) {
		change.Writes = append(change.Writes, backend.Delete(key))
	}
	return change, nil
}

// RetryAt is [Retry] for a task that is to wait until a time.
func RetryAt(at layout.Time) Transition {
	return func(t Task, now layout.Time) (layout.Record, error) {
		r, err := Retry(t, now)
		r.Due = max(r.Due, at)
		return r, err
	}
}

func (t *Task) mustBeFinished() error {
	switch {
	case !t.Exists():
		return ErrNotFound
	case t.Running():
		return ErrRunning
	case !t.Finished():
		return ErrUnfinished
	}
	return nil
}
