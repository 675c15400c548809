package state

import (
	"slices"
	"strings"
	"time"

	"github.com/delayq/delayq/delayqueue/internal/layout"
)

// MaxHistory is how many attempts a record remembers.
const MaxHistory = 10

// How much of an attempt's error is stored: as a rule, and while space is short.
const maxErrorBytes, shortErrorBytes = 1024, 256

// Result is how an attempt ended.
type Result struct {
	Outcome layout.Outcome
	Error   string
	// Cause is the error that the handler returned, if it did.
	Cause error
	// Delay is how long the task waits if it is to run again.
	Delay time.Duration
	// Permanent gives up on a failed task whatever attempts it has left.
	Permanent bool
	// WorkDone says that a failure came after the work, so the task must not be handed back.
	WorkDone bool
	// NoHandler says that the task is snoozed because its kind has no handler.
	NoHandler bool
	// Output is stored with a success, as the task's result.
	Output layout.Bytes
	// OnSuccess, if it is set, is stored with a success. If it is refused, the attempt fails.
	OnSuccess *Atomic
}

// WithoutOutput returns a success whose output is not stored, with a note that says why.
func (r Result) WithoutOutput(why error) Result {
	r.Output, r.Error = "", "the result was not stored: "+why.Error()
	return r
}

// IsLast reports whether a failure leaves a task dead, given the number of its attempt.
func (r Result) IsLast(attempt, maxAttempts int) bool { return r.Permanent || attempt >= maxAttempts }

// BackedOff returns the result with a delay, if it names none and is a failure, may
// become one, or lacked a handler.
func (r Result) BackedOff(t Task, backoff Backoff, jitter float64) Result {
	switch {
	case r.Delay != 0:
	case r.NoHandler:
		r.Delay = t.noHandlerDelay()
	case r.Outcome == layout.OutcomeFailed, r.OnSuccess != nil:
		r.Delay = backoff.After(t.Attempts+1, jitter)
	}
	return r
}

// End records the result of the attempt that holds token, and decides what
// comes next.
func End(token int64, result Result) Transition {
	return func(t Task, now layout.Time) (layout.Record, error) {
		if t.Token != token {
			return layout.Record{}, ErrStale
		}
		if t.Damage != nil {
			t.Due, t.ScheduledFor = t.Claim.Due, t.Claim.Due
			failure := Result{Outcome: layout.OutcomeFailed, Error: t.Damage.Error()}
			return withEvent(t.withAttempt(failure, now), layout.Dead, now), nil
		}
		delay := min(result.Delay, MaxDelay)
		if result.Outcome == layout.OutcomeSnoozed {
			delay = t.snoozeDelay(delay, now)
		}
		// Not before this attempt was due: a successor's clock may not have got there.
		r, again := t.withAttempt(result, now), max(t.Due, now.Add(delay))
		switch result.Outcome {
		case layout.OutcomeExpired:
			return expire(t, now), nil
		case layout.OutcomeReleased:
			return withEvent(r, layout.Released, now), nil // and keeps its place in line
		case layout.OutcomeSnoozed:
			return waitOrExpire(r, layout.Snoozed, again, now), nil
		case layout.OutcomeLost:
			r.Crashes++
		}
		r.Attempts++
		switch {
		case result.Outcome == layout.OutcomeSucceeded:
			r.Result, r.Checkpoint = result.Output, ""
			return withEvent(r, layout.Done, now), nil
		case result.IsLast(r.Attempts, r.MaxAttempts):
			return withEvent(r, layout.Dead, now), nil
		default:
			return waitOrExpire(r, layout.Retrying, again, now), nil
		}
	}
}

// Lost returns the result of an attempt whose consumer is gone. The first time, the task runs again at
// once. Later it backs off, so that a task which kills its process does not run beside the same other tasks
// again.
func Lost(t Task, backoff Backoff, jitter float64) Result {
	result := Result{Outcome: layout.OutcomeLost, Error: "the consumer crashed or lost its lease"}
	if t.Crashes > 0 {
		result.Delay = backoff.After(t.Attempts+1, jitter)
	}
	return result
}

// withAttempt returns the record with the running attempt added to its history, and with what
// the claim held for it.
func (t *Task) withAttempt(result Result, now layout.Time) layout.Record {
	r := t.Record
	r.Held, r.Checkpoint = t.HeldGroup() != "", t.LatestCheckpoint()
	kept := t.History[max(0, len(t.History)-MaxHistory+1):]
	r.History = append(slices.Clone(kept), layout.Attempt{
		Number:    t.Attempts + 1,
		Consumer:  t.Claim.Consumer,
		Due:       t.Due,
		Started:   t.Claim.Started,
		Ended:     now,
		Outcome:   result.Outcome,
		Error:     Shorten(result.Error),
		NoHandler: result.NoHandler,
	})
	return r
}

// WithLastAttempt returns the record with only its last attempt, and less of that one's
// error. An expiry is kept besides, since it does not say why the task was late.
func WithLastAttempt(r layout.Record) layout.Record {
	if len(r.History) == 0 {
		return r
	}
	i := len(r.History) - 1
	if i > 0 && r.History[i].Outcome == layout.OutcomeExpired {
		i--
	}
	r.History = slices.Clone(r.History[i:])
	last := &r.History[0]
	for text, keep := last.Error, shortErrorBytes; layout.StoredSize(last.Error) > shortErrorBytes; keep = keep * 7 / 8 {
		last.Error = cut(text, keep-len("…"))
	}
	// No history will show for how long it has lacked a handler. A task that has little
	// time left keeps the short delay.
	if later := last.Ended.Add(longNoHandlerDelay); r.Event == layout.Snoozed && last.NoHandler && !(&Task{Record: r}).Expired(later) {
		r.Due = max(r.Due, later)
	}
	return r
}

// Shorten returns as much of an error's text as is stored and logged, as valid UTF-8.
func Shorten(text string) string { return cut(text, maxErrorBytes) }

func cut(text string, bytes int) string {
	if len(text) > bytes {
		return strings.ToValidUTF8(text[:bytes], "") + "…" // the cut may split a character
	}
	return strings.ToValidUTF8(text, "\uFFFD")
}
