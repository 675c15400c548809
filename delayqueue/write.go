package delayqueue

import (
	"context"
	"errors"
	"fmt"

	"github.com/delayq/delayq/delayqueue/internal/ledger"
	"github.com/delayq/delayq/delayqueue/internal/retry"
	"github.com/delayq/delayq/delayqueue/internal/state"
	"github.com/delayq/delayq/delayqueue/internal/wheel"
)

// writeBudget is how long a caller's write keeps trying. It is well inside the
// shortest retention, so a repeat always finds what an earlier try stored.
const writeBudget = wheel.MinRetention / 4

// write applies a transition within the write budget, starting from a guess at
// what is stored.
func (q *Queue) write(ctx context.Context, guess state.Task, transition state.Transition) (*Task, error) {
	return q.within(ctx, func(ctx context.Context) (state.Task, error) { return q.ledger.Update(ctx, guess, transition) })
}

// within runs a write within the budget, and says what ended it if it fails.
func (q *Queue) within(ctx context.Context, write func(context.Context) (state.Task, error)) (*Task, error) {
	limited, cancel := context.WithTimeout(ctx, writeBudget)
	defer cancel()
	stored, err := write(limited)
	switch {
	case err == nil || errors.Is(err, state.ErrNoChange):
		return q.task(ledger.Snapshot{Task: stored}), nil
	case ctx.Err() != nil && !errors.Is(err, ctx.Err()):
		return nil, fmt.Errorf("%w: %w", err, ctx.Err())
	case ctx.Err() == nil && err == limited.Err(): //nolint:errorlint // only the bare error lacks a cause
		return nil, fmt.Errorf("%w: no answer in %v", ErrUnavailable, writeBudget)
	default:
		return nil, err
	}
}

// change applies a transition to the task that has an ID now.
func (q *Queue) change(ctx context.Context, id string, transition state.Transition) (*Task, error) {
	if err := checkID(id); err != nil {
		return nil, err
	}
	return q.within(ctx, func(ctx context.Context) (state.Task, error) {
		var tasks []state.Task
		err := retry.While(ctx, retry.Transient, func() (err error) {
			tasks, _, err = q.ledger.Read(ctx, id)
			return err
		})
		if err != nil {
			return state.Task{}, err
		}
		return q.ledger.Update(ctx, tasks[0], transition)
	})
}
