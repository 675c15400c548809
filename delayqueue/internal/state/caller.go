package state

import (
	"errors"
	"fmt"
	"time"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue/internal/layout"
)

// Why a transition is refused.
var (
	ErrNotFound   = errors.New("no such task")
	ErrDuplicate  = errors.New("a task with this ID exists")
	ErrRunning    = errors.New("task is running")
	ErrFinished   = errors.New("task has finished")
	ErrUnfinished = errors.New("task has not finished")
	ErrTooSoon    = errors.New("task has only just finished")
	// ErrPaused means that the queue refuses every claim.
	ErrPaused = errors.New("queue is paused")
	// ErrStale means that the attempt no longer holds the claim.
	ErrStale = errors.New("the attempt has ended")
	// ErrNoChange means that the task is already as asked.
	ErrNoChange = errors.New("nothing to change")
)

// DuplicateError is [ErrDuplicate] with the task that has the ID.
type DuplicateError struct{ Task Task }

func (*DuplicateError) Error() string { return ErrDuplicate.Error() }
func (*DuplicateError) Unwrap() error { return ErrDuplicate }

// MaxDelay is how far ahead a task can be due: a hundred years.
const MaxDelay = 36525 * 24 * time.Hour

// Transition returns the record that should follow a task, or why none should.
type Transition func(t Task, now layout.Time) (layout.Record, error)

// IfExists says what [Enqueue] does when the ID is taken.
type IfExists string

// The choices of [IfExists]. The zero value acts as RefuseUnfinished.
const (
	RefuseUnfinished IfExists = "refuse_unfinished"
	Replace          IfExists = "replace"
	RefuseAny        IfExists = "refuse_any"
)

// Enqueue starts a new task from a request, whose ScheduledFor is set. If its Due is set too, that stands,
// however late the write is.
func Enqueue(request layout.Record, ifExists IfExists) Transition {
	return func(t Task, now layout.Time) (layout.Record, error) {
		if t.Exists() && ifExists == RefuseAny || t.Unfinished() && ifExists != Replace {
			return layout.Record{}, &DuplicateError{Task: t}
		}
		r, event := request, layout.Enqueued
		if t.Unfinished() {
			event = layout.Replaced
		}
		if t.awaitsFirstRun() {
			r.FirstEnqueued = t.FirstEnqueued // for a later [LimitDelay]
		}
		if r.Due != 0 {
			return withEvent(r, event, now), nil
		}
		return wait(r, event, r.ScheduledFor, now), nil
	}
}

// Reschedule moves a waiting task.
func Reschedule(at layout.Time) Transition {
	return func(t Task, now layout.Time) (layout.Record, error) {
		if err := t.mustBeWaiting(); err != nil {
			return layout.Record{}, err
		}
		if t.Damage != nil {
			return layout.Record{}, t.Damage
		}
		if err := CheckDue(at.Std(), t.NotAfter.Std()); err != nil {
			return layout.Record{}, err
		}
		t.ScheduledFor = at
		return wait(t.Record, layout.Rescheduled, at, now), nil
	}
}

// Shift moves a waiting task by a time. Unlike [Reschedule] it keeps a due time that has passed,
// so that tasks which are shifted together keep their order.
func Shift(by time.Duration) Transition {
	return func(t Task, now layout.Time) (layout.Record, error) {
		if by > now.Add(MaxDelay).Sub(t.Due) || t.Due.Add(by) <= 0 || t.Damage != nil {
			return layout.Record{}, fmt.Errorf("%w: the task would have no valid due time", backend.ErrInvalid)
		}
		r, err := Reschedule(t.Due.Add(by))(t, now)
		r.Due, r.ScheduledFor = t.Due.Add(by), max(1, t.ScheduledFor.Add(by))
		return r, err
	}
}

// Cancel finishes a waiting task without running it.
func Cancel(t Task, now layout.Time) (layout.Record, error) {
	switch {
	case t.CanBeUncancelled():
		return layout.Record{}, ErrMarked
	case t.Event == layout.Cancelled:
		return layout.Record{}, ErrNoChange
	}
	if err := t.mustBeWaiting(); err != nil {
		return layout.Record{}, err
	}
	return withEvent(t.Record, layout.Cancelled, now), nil
}

func (t *Task) mustBeWaiting() error {
	switch {
	case !t.Exists():
		return ErrNotFound
	case t.Finished():
		return fmt.Errorf("%w: it is %s", ErrFinished, t.Event)
	case t.Running():
		return ErrRunning
	}
	return nil
}

// withEvent returns r as written by an event.
func withEvent(r layout.Record, event layout.Event, now layout.Time) layout.Record {
	r.Event, r.At, r.Undo = event, now, ""
	r.Held = r.Held && !r.Finished()
	return r
}

// wait returns r as waiting until a time. A past time means now.
func wait(r layout.Record, event layout.Event, until, now layout.Time) layout.Record {
	r.Due = max(until, now)
	return withEvent(r, event, now)
}
