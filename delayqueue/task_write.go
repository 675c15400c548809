package delayqueue

import (
	"context"
	"errors"

	"github.com/delayq/delayq/delayqueue/internal/ledger"
	"github.com/delayq/delayq/delayqueue/internal/state"
)

// writeTimeout is how long a caller's write waits for the store to answer.
const writeTimeout = ledger.Timeout

// taskWrite changes a task that was just read, and returns it as stored.
type taskWrite func(context.Context, state.Task) (state.Task, error)

// add stores a new task. It fills in the defaults in the write's turn, so that reading them counts
// towards the same timeout.
func (c Conditional) add(ctx context.Context, task *state.NewTask) (stored state.Task, err error) {
	q, needsTask := c.queue, c.condition != state.Always
	err = q.turns.Do(ctx, q.ledger.Keys.Task.Key(task.ID), func(ctx context.Context, contended bool) (err error) {
		if err = q.ledger.FillDefaults(ctx, task); err == nil {
			stored, err = q.ledger.Add(ctx, task.ID, contended || needsTask, task.Record, c.condition.Guard(task.Transition))
		}
		return err
	})
	return stored, err
}

// change applies a transition to the task that has an ID now.
func (c Conditional) change(ctx context.Context, id string, transition state.Transition) (*Task, error) {
	if c.invalid != nil {
		return nil, c.invalid
	}
	q := c.queue
	stored, err := q.withTask(ctx, id, func(ctx context.Context, t state.Task) (state.Task, error) {
		return q.ledger.Update(ctx, t, transition)
	})
	if err != nil && !errors.Is(err, state.ErrNoChange) {
		return nil, err
	}
	return q.task(ledger.Snapshot{Task: stored}), nil
}

// withTask reads a task and runs a write on it.
func (q *Queue) withTask(ctx context.Context, id string, write taskWrite) (t state.Task, err error) {
	if err := checkID(id); err != nil {
		return t, err
	}
	err = q.inTurn(ctx, q.ledger.Keys.Task.Key(id), func(ctx context.Context) (err error) {
		if t, err = q.ledger.Current(ctx, id); err == nil {
			t, err = write(ctx, t)
		}
		return err
	})
	return t, err
}

// inTurn runs a write after this process's earlier writes to its key, and again each
// time that it loses to another process.
func (q *Queue) inTurn(ctx context.Context, key string, write func(context.Context) error) error {
	return q.turns.Do(ctx, key, func(ctx context.Context, _ bool) error { return write(ctx) })
}
