package state

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue/internal/layout"
	"github.com/delayq/delayq/delayqueue/internal/limit"
)

// ErrNeedsReplace means that a request has a maximum delay, and would not replace a task.
var ErrNeedsReplace = fmt.Errorf(`%w: a maximum delay limits replacing, so set IfExists to Replace ("if_exists": "replace" in JSON)`, backend.ErrInvalid)

// CheckMaxDelay checks a request's maximum delay. Zero means none.
func CheckMaxDelay(maxDelay time.Duration, ifExists IfExists) error {
	switch {
	case maxDelay > MaxDelay:
		return fmt.Errorf("%w: the maximum delay is %v, and the limit is 100 years", backend.ErrInvalid, maxDelay)
	case maxDelay > 0 && ifExists != Replace:
		return ErrNeedsReplace
	}
	return limit.NotNegative("the maximum delay", maxDelay)
}

// LimitDelay returns an [Enqueue] that keeps the due time within maxDelay of the first enqueue
// that has not yet run. Zero means no limit.
func LimitDelay(enqueue Transition, maxDelay time.Duration) Transition {
	if maxDelay == 0 {
		return enqueue
	}
	return func(t Task, now layout.Time) (layout.Record, error) {
		r, err := enqueue(t, now)
		if err != nil {
			return r, err
		}
		continues := t.awaitsFirstRun()
		r.FirstEnqueued = now
		if continues {
			r.FirstEnqueued = cmp.Or(t.FirstEnqueued, t.At)
		}
		latest := r.FirstEnqueued.Add(maxDelay)
		if now < latest {
			r.Due = min(r.Due, latest)
		} else {
			// The task keeps its place in line. If it was put off past the limit, it joins the
			// line now, and not ahead of the tasks that have been due in the meantime.
			r.Due = min(t.Due, now)
		}
		r.ScheduledFor = min(r.ScheduledFor, r.Due)
		// Only a task with a lane has a stamp, and this replace may add or remove the lane.
		if continues && r.Due == t.Due && max(now, r.Due) >= latest && r.Stamp != 0 {
			r.Stamp = cmp.Or(t.Stamp, r.Stamp)
		}
		return r, nil
	}
}

// staysInLine reports whether the next record is a replace with a maximum delay, and has the very
// entry that the task has now.
func (t *Task) staysInLine(next *layout.Record) bool {
	if next.Event != layout.Replaced || next.FirstEnqueued == 0 || !t.Waiting() || t.Held || t.Due != next.Due {
		return false
	}
	return bytes.Equal(t.Entry(t.ID).Encode(), next.Entry(t.ID).Encode())
}

// awaitsFirstRun reports whether the task is waiting and has had no attempt. A released attempt
// does not count.
func (t *Task) awaitsFirstRun() bool {
	ran := func(a layout.Attempt) bool { return a.Outcome != layout.OutcomeReleased }
	return t.Waiting() && t.Damage == nil && t.Attempts == 0 && !slices.ContainsFunc(t.History, ran)
}
