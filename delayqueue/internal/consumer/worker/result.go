package worker

import (
	"context"
	"errors"
	"log/slog"

	"github.com/delayq/delayq/delayqueue/internal/layout"
	"github.com/delayq/delayq/delayqueue/internal/ledger"
	"github.com/delayq/delayq/delayqueue/internal/loop"
	"github.com/delayq/delayq/delayqueue/internal/retry"
	"github.com/delayq/delayq/delayqueue/internal/state"
)

// released is the result that hands a task back, and uses none of its attempts.
func released(reason string) state.Result {
	return state.Result{Outcome: layout.OutcomeReleased, Error: reason}
}

func (w *Worker) storeResult(task *state.Task, result state.Result) (done bool) {
	return storeResult(w.member.Alive, w.Ledger, w.Logger, task, result)
}

// storeResult ends an attempt, and keeps trying until ctx ends. It reports whether the task
// is stored as done, and logs any other end.
func storeResult(ctx context.Context, l *ledger.Ledger, logger *slog.Logger, task *state.Task, result state.Result) (done bool) {
	var stored *state.Task
	again := func(err error) bool { return retry.Recoverable(err) && !errors.Is(err, state.ErrStale) }
	err := retry.While(ctx, again, func() (err error) {
		if stored, err = l.End(ctx, task, result); err != nil && again(err) {
			loop.Warn(ctx, logger, "cannot store a result yet", err)
		}
		return err
	})
	if err == nil && stored.Event == layout.Done {
		if note := lastError(stored); note != "" {
			logger.Warn("task is done, without its result", "task_id", task.ID, "err", note)
		}
		return true
	}
	logger = logger.With("task_id", task.ID, "attempt", task.Attempts+1)
	switch {
	case errors.Is(err, state.ErrStale):
		logger.Info("result dropped: the task was replaced, cancelled or taken over")
	case err != nil:
		logger.Error("result not stored: the task will run again", "err", err)
	case stored.Event == layout.Dead:
		logDead(logger, stored)
	case stored.Event == layout.Retrying:
		logger.Warn("attempt failed", "err", lastError(stored), "retry_at", stored.Due.Std())
	default:
		logger.Debug("task put back", "reason", state.Shorten(result.Error), "due", stored.Due.Std())
	}
	return false
}

func logDead(logger *slog.Logger, stored *state.Task) {
	logger.Error("task is dead", "err", lastError(stored))
}

func lastError(stored *state.Task) string { return stored.History[len(stored.History)-1].Error }
