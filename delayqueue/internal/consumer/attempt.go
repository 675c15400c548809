package consumer

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime/debug"
	"time"

	"github.com/delayq/delayq/delayqueue/internal/layout"
	"github.com/delayq/delayq/delayqueue/internal/retry"
	"github.com/delayq/delayq/delayqueue/internal/state"
)

// How long a handler has to return once its context has ended, before it is
// written off and its task goes on without it.
const (
	timeoutPatience   = 10 * time.Second
	interruptPatience = 3 * time.Second
)

// refusedClaimPause slows the claims that a full or forbidding store fails.
const refusedClaimPause = time.Second

// attempt claims the task in a slot, runs it and stores the result. It reports
// whether the task is stored as done, or the error of its claim. It frees its place
// before the result is stored, so that the result and the next claim can share a commit.
func (s *session) attempt(ctx context.Context, slot layout.Slot, held *reservation) (done bool, err error) {
	began := time.Now()
	task, claimed, err := s.ledger.Claim(s.trusted, slot, s.member.ID, s.joined, 0)
	if errors.Is(err, state.ErrPaused) {
		s.paused.Store(true)
	} else if err != nil {
		s.warn(s.trusted, "cannot claim a task", err)
		retry.Sleep(s.trusted, refusedClaimPause)
	}
	if !claimed {
		held.freePlace()
		return false, err
	}
	result, unfit := s.unfit(task, slot)
	if !unfit {
		result = s.runInTurn(ctx, task, held, time.Since(began))
	}
	held.freePlace()
	return s.settle(task, result), nil
}

// unfit returns the result of a claimed task that must not run, if it is one.
func (s *session) unfit(task state.Task, slot layout.Slot) (state.Result, bool) {
	if !task.Unfinished() || task.Due != slot.Time() {
		// A damaged record is set aside by the write that ends its attempt.
		return state.Result{Outcome: layout.OutcomeReleased, Error: "an index entry did not match the record"}, true
	}
	return state.Result{Outcome: layout.OutcomeExpired}, task.Expired(s.ledger.Now())
}

// runInTurn runs a task once it has a handler, and tells the room how that went.
func (s *session) runInTurn(ctx context.Context, task state.Task, held *reservation, claimTook time.Duration) state.Result {
	// A crash costs every claimed task an attempt, so one that cannot spare it
	// neither waits nor leads to more claims ahead.
	sturdy := task.Crashes == 0 && task.Attempts+1 < task.MaxAttempts
	var patience time.Duration
	if sturdy {
		patience = aheadPatience
	}
	if !held.takeHandler(ctx, patience) {
		s.room.observe(false)
		return state.Result{Outcome: layout.OutcomeReleased, Error: "it was claimed ahead, and no handler came free"}
	}
	began := time.Now()
	result := s.run(task)
	s.room.observe(sturdy && result.Outcome == layout.OutcomeSucceeded && time.Since(began) < min(claimTook, quickHandler))
	return result
}

// run calls the handler, and returns when that does or is written off.
func (s *session) run(task state.Task) state.Result {
	if s.trusted.Err() != nil {
		return s.handBack()
	}
	ctx, cancel := context.WithTimeout(s.trusted, task.Timeout)
	defer cancel()
	s.attempts.start(task.ID, task.Token, cancel)
	if errors.Is(ctx.Err(), context.Canceled) && s.trusted.Err() == nil {
		return state.Result{Outcome: layout.OutcomeReleased, Error: "aborted"} // and so dropped as stale
	}
	results := make(chan state.Result, 1)
	go s.call(ctx, task, results)

	result := s.await(ctx, results).BackedOff(task, s.Backoff, rand.Float64())
	if result.Outcome != layout.OutcomeFailed {
		return result
	}
	switch {
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		result.Error = fmt.Sprintf("timed out after %v: %s", task.Timeout, result.Error)
	case s.trusted.Err() != nil:
		return s.handBack()
	}
	return result
}

// handBack is the result of an attempt that failed through no fault of its own.
func (s *session) handBack() state.Result {
	return state.Result{Outcome: layout.OutcomeReleased, Error: context.Cause(s.trusted).Error()}
}

// call sends the handler's result, however the handler ends.
func (s *session) call(ctx context.Context, task state.Task, results chan<- state.Result) {
	result := state.Result{Outcome: layout.OutcomeFailed, Error: "the handler called runtime.Goexit"}
	defer func() {
		if value := recover(); value != nil {
			text := fmt.Sprint(value)
			s.Logger.Error("handler panicked", "task_id", task.ID, "err", state.Shorten(text), "stack", string(debug.Stack()))
			result.Error = "panic: " + text
		}
		results <- result
	}()
	result = s.Handle(ctx, task)
}

func (s *session) await(ctx context.Context, results <-chan state.Result) state.Result {
	select {
	case result := <-results:
		return result
	case <-ctx.Done():
	}
	patience := interruptPatience
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		patience = timeoutPatience
	}
	select {
	case result := <-results:
		return result
	case <-time.After(patience):
	case <-s.alive.Done():
	}
	return state.Result{Outcome: layout.OutcomeFailed, Error: "the handler ignored its context and was written off"}
}

// settle stores a result, trying for as long as the session lasts. It reports
// whether the task is stored as done.
func (s *session) settle(task state.Task, result state.Result) bool {
	var stored state.Task
	again := func(err error) bool { return retry.Curable(err) && !errors.Is(err, state.ErrStale) }
	err := retry.While(s.alive, again, func() (err error) {
		if stored, err = s.ledger.End(s.alive, task, result); err != nil && again(err) {
			s.warn(s.alive, "cannot store a result yet", err)
		}
		return err
	})
	if err == nil && stored.Event == layout.Done {
		return true
	}
	log := s.Logger.With("task_id", task.ID, "attempt", task.Attempts+1)
	switch {
	case errors.Is(err, state.ErrStale):
		log.Info("result dropped: the task was replaced, cancelled or taken over")
	case err != nil:
		log.Error("result not stored: the task will run again", "err", err)
	case stored.Event == layout.Dead:
		log.Error("task is dead", "err", stored.History[len(stored.History)-1].Error)
	case stored.Event == layout.Retrying:
		log.Warn("attempt failed", "err", state.Shorten(result.Error), "retry_at", stored.Due.Std())
	default:
		log.Debug("task put back", "reason", state.Shorten(result.Error), "due", stored.Due.Std())
	}
	return false
}
