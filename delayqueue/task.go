package delayqueue

import (
	"bytes"
	"maps"
	"time"

	"github.com/delayq/delayq/delayqueue/internal/ledger"
)

// State is where a task is in its life.
type State string

// The states of a task. The last three are finished.
const (
	// StateScheduled waits for its due time.
	StateScheduled State = "scheduled"
	// StateReady is due, and waits for a consumer to claim it.
	StateReady State = "ready"
	// StateRunning is claimed by a consumer.
	StateRunning State = "running"
	// StateDone has succeeded.
	StateDone State = "done"
	// StateCancelled was cancelled.
	StateCancelled State = "cancelled"
	// StateDead has failed for good.
	StateDead State = "dead"
)

// Task is a copy of a task as it was at one moment. Changing it changes nothing
// in the queue.
type Task struct {
	ID      string
	Queue   string
	Kind    string
	Payload []byte
	Headers map[string]string
	// Group and Priority are as in the [Request].
	Group    string
	Priority int

	State State
	// Reason says why a scheduled or ready task is not running. Only [Queue.Get]
	// and [ListOptions.WaitsFor] set it.
	Reason Reason
	// WaitsFor is the ID of the task that an ordered group must finish first. Only
	// [Queue.Get] and [ListOptions.WaitsFor] set it.
	WaitsFor string

	// Due is when the present attempt is or was due.
	Due time.Time
	// ScheduledFor is the time that was asked for, unless [Request.MaxDelay] made it
	// earlier. Retries leave it alone.
	ScheduledFor time.Time
	// NotAfter, if set, is the last moment at which an attempt may start.
	NotAfter time.Time

	// Attempt is the number of the running attempt, from 1. For a task that is
	// not running it is how many attempts it has used.
	Attempt     int
	MaxAttempts int
	// Timeout is how long one attempt may take.
	Timeout time.Duration

	// Consumer is the ID of the consumer that is running the task, and Started is
	// when it claimed it.
	Consumer string
	Started  time.Time
	// Token is the running attempt's fencing token. A later claim of the task has
	// a higher one, so a system that remembers the highest that it has seen can
	// refuse a stale attempt.
	Token int64
	// Origin is set while the task is running, and tells it from other tasks that have had its ID.
	// Each enqueue and each replace gives a new one, and attempts and [Queue.Retry] keep it. With
	// the ID it makes an idempotency key.
	Origin string

	// Checkpoint is the latest progress that an attempt has saved with [Checkpoint]. A task that is done
	// has none.
	Checkpoint []byte
	// Result is what the handler passed to [SetResult]. Only a task that is done has one.
	Result []byte

	// Revision is the store's revision when the task was last written. A watch
	// from there starts with that event. See also [Queue.IfRevision].
	Revision int64
	// History is the last ten attempts that have ended, oldest first. While the store
	// is short of space it is only the last one.
	History []Attempt
}

// Outcome says how an attempt ended.
type Outcome string

// The outcomes of an attempt. Only succeeded, failed and lost count towards MaxAttempts.
const (
	// OutcomeSucceeded means that the handler returned nil.
	OutcomeSucceeded Outcome = "succeeded"
	// OutcomeFailed means that it returned an error, panicked or timed out.
	OutcomeFailed Outcome = "failed"
	// OutcomeSnoozed means that it returned [Snooze], or that the kind had no
	// handler.
	OutcomeSnoozed Outcome = "snoozed"
	// OutcomeReleased means that the consumer handed the task back, as it does
	// when it stops.
	OutcomeReleased Outcome = "released"
	// OutcomeLost means that the consumer crashed or lost its lease.
	OutcomeLost Outcome = "lost"
	// OutcomeAborted means that [Queue.Abort] ended it.
	OutcomeAborted Outcome = "aborted"
	// OutcomeExpired means that it could not start by the task's NotAfter.
	OutcomeExpired Outcome = "expired"
)

// Attempt is one ended run of a task.
type Attempt struct {
	Number int `json:"number"`
	// Consumer is the ID of the consumer that ran it, which starts with its host.
	Consumer string    `json:"consumer"`
	Due      time.Time `json:"due"`
	Started  time.Time `json:"started,omitzero"`
	Ended    time.Time `json:"ended"`
	Outcome  Outcome   `json:"outcome"`
	// Error is the first kilobyte of what went wrong. A success has one only if its result was not stored.
	Error string `json:"error,omitempty"`
}

// task returns the public copy of a stored task.
func (q *Queue) task(s ledger.Snapshot) *Task {
	t := &Task{
		ID:           s.ID,
		Queue:        q.name,
		Kind:         s.Kind,
		Payload:      bytes.Clone(s.Payload),
		Headers:      maps.Clone(s.Headers),
		Group:        s.Group,
		Priority:     s.Priority,
		State:        stateOf(s),
		Due:          s.Due.Std(),
		ScheduledFor: s.ScheduledFor.Std(),
		NotAfter:     s.NotAfter.Std(),
		Attempt:      s.Attempts,
		MaxAttempts:  s.MaxAttempts,
		Timeout:      s.Timeout,
		Checkpoint:   s.LatestCheckpoint().Copy(),
		Result:       s.Result.Copy(),
		Revision:     s.Revision,
	}
	if t.State == StateRunning {
		t.Attempt++
		t.Consumer, t.Started, t.Token, t.Origin = s.Claim.Consumer, s.Claim.Started.Std(), s.Token, s.Origin
	}
	for _, a := range s.History {
		t.History = append(t.History, Attempt{
			Number: a.Number, Consumer: a.Consumer,
			Due: a.Due.Std(), Started: a.Started.Std(), Ended: a.Ended.Std(),
			Outcome: Outcome(a.Outcome), Error: a.Error,
		})
	}
	return t
}

func stateOf(s ledger.Snapshot) State {
	switch {
	case s.Finished():
		return State(s.Event) // done, cancelled and dead are named after their events
	case s.Running():
		return StateRunning
	case s.Fired:
		return StateReady
	default:
		return StateScheduled
	}
}
