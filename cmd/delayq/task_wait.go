package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/delayq/delayq/cmd/delayq/internal/parse"
	"github.com/delayq/delayq/delayqueue"
)

var (
	errNotDone      = errors.New("the task did not succeed")
	errStillWaiting = errors.New("the task has not finished")
)

func newWait(a *app) *cobra.Command {
	var timeout time.Duration
	cmd := &cobra.Command{
		Use:   "wait ID",
		Short: "Wait until a task has finished, and show it with its result",
		Long: `Wait until a task is done, dead or cancelled, and then show it as 'delayq get' does.
It waits through retries, and through an outage of the store that begins meanwhile.

Exit codes: 0 done, 4 dead or cancelled, 3 no such task, 1 timed out or failed.`,
		Example: `  delayq wait export-7 --timeout 30m
  delayq wait "$(delayq enqueue 'one two')" --json | jq -r .result`,
		Args: oneID,
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.withQueue(cmd, func(ctx context.Context, q *delayqueue.Queue) error {
				task, err := waitFor(ctx, q, args[0], timeout)
				if err != nil {
					return err
				}
				if err := a.printTask(cmd, task); err != nil || task.State == delayqueue.StateDone {
					return err
				}
				return fmt.Errorf("%w: it is %s", errNotDone, task.State)
			})
		},
	}
	cmd.Flags().Var(parse.Into(&timeout, parse.PositiveDuration), "timeout", "give up after a `DURATION` (default never)")
	return cmd
}

func waitFor(ctx context.Context, q *delayqueue.Queue, id string, timeout time.Duration) (*delayqueue.Task, error) {
	if timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, timeout)
		defer cancel()
	}
	// Wait would take a wrong address for an outage, and never end.
	if _, err := q.Revision(ctx); err != nil {
		return nil, err
	}
	task, err := q.Wait(ctx, id)
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return nil, fmt.Errorf("timed out after %v: %w", timeout, errStillWaiting)
	case errors.Is(err, context.Canceled):
		return nil, fmt.Errorf("stopped by a signal: %w", errStillWaiting)
	default:
		return task, err
	}
}
