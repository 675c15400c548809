package delayqueue

import (
	"context"
	"errors"
	"fmt"

	"github.com/delayq/delayq/delayqueue/internal/ledger"
	"github.com/delayq/delayq/delayqueue/internal/state"
)

// writeBudget is how long a caller's write keeps trying. It is well inside the
// shortest retention, so a repeat always finds what an earlier try stored.
const writeBudget = state.MinRetention / 4

// taskWrite changes a task that was just read, and returns it as stored.
type taskWrite func(context.Context, state.Task) (state.Task, error)

// change applies a transition to the task that has an ID now.
func (q *Queue) change(ctx context.Context, id string, transition state.Transition) (*Task, error) {
	return q.withTask(ctx, id, func(ctx context.Context, t state.Task) (state.Task, error) {
		return q.ledger.Update(ctx, t, transition)
	})
}

// withTask reads a task and runs a write on it, both within the budget.
func (q *Queue) withTask(ctx context.Context, id string, write taskWrite) (*Task, error) {
	if err := checkID(id); err != nil {
		return nil, err
	}
	return q.within(ctx, func(ctx context.Context) (state.Task, error) {
		t, err := q.ledger.Current(ctx, id)
		if err != nil {
			return t, err
		}
		return write(ctx, t)
	})
}

// within runs a write of a task within the budget.
func (q *Queue) within(ctx context.Context, write func(context.Context) (state.Task, error)) (*Task, error) {
	var stored state.Task
	err := withinBudget(ctx, func(ctx context.Context) (err error) {
		stored, err = write(ctx)
		return err
	})
	if err != nil && !errors.Is(err, state.ErrNoChange) {
		return nil, err
	}
	return q.task(ledger.Snapshot{Task: stored}), nil
}

// withinBudget bounds a write, and says what ended it if it fails.
func withinBudget(ctx context.Context, write func(context.Context) error) error {
	limited, cancel := context.WithTimeout(ctx, writeBudget)
	defer cancel()
	switch err := write(limited); {
	case err == nil:
		return nil
	case ctx.Err() != nil && !errors.Is(err, ctx.Err()):
		return fmt.Errorf("%w: %w", err, ctx.Err())
	case ctx.Err() == nil && err == limited.Err(): //nolint:errorlint // only the bare error lacks a cause
		return fmt.Errorf("%w: no answer in %v", ErrUnavailable, writeBudget)
	default:
		return err
	}
}
