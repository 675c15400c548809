package state

import (
	"fmt"
	"time"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue/internal/layout"
)

// CheckDue refuses a due time that is after the last time to start, if there is one.
func CheckDue(due, notAfter time.Time) error {
	if !notAfter.IsZero() && due.After(notAfter) {
		return fmt.Errorf("%w: the task would be due at %s, after its last time to start, %s; move one of them",
			backend.ErrInvalid, due.Format(time.RFC3339), notAfter.Format(time.RFC3339))
	}
	return nil
}

// Expired reports whether it is too late to start the task.
func (t *Task) Expired(now layout.Time) bool { return t.NotAfter != 0 && now > t.NotAfter }

// Expire gives up on a waiting task that it is too late to start.
func Expire(t Task, now layout.Time) (layout.Record, error) {
	if !t.Waiting() || !t.Expired(now) {
		return layout.Record{}, ErrNoChange
	}
	return expire(t, now), nil
}

// expire gives up on a task that cannot start in time.
func expire(t Task, now layout.Time) layout.Record {
	reason := "expired: it could not start by " + t.NotAfter.Std().Format(time.RFC3339Nano)
	return withEvent(t.withAttempt(Result{Outcome: layout.OutcomeExpired, Error: reason}, now), layout.Dead, now)
}

// waitOrExpire is wait for a task that may have expired by then.
func waitOrExpire(r layout.Record, event layout.Event, until, now layout.Time) layout.Record {
	next := Task{Record: wait(r, event, until, now)}
	if next.Expired(next.Due) {
		return expire(next, now)
	}
	return next.Record
}
