package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/delayq/delayq/cmd/delayq/internal/output"
	"github.com/delayq/delayq/delayqueue"
)

// cancellation is what cancel prints: the fields of a task that it can vouch for.
type cancellation struct {
	ID    string           `json:"id"`
	Queue string           `json:"queue"`
	State delayqueue.State `json:"state"`
}

func newCancel(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "cancel ID",
		Short: "Cancel a waiting task",
		Long: `Cancel a waiting task, so that no further attempt starts. Cancelling twice is no
error. If the task is running, done or dead, the exit code is 4.`,
		Example: "  delayq cancel close-42",
		Args:    oneID,
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.withQueue(cmd, func(ctx context.Context, q *delayqueue.Queue) error {
				if err := q.Cancel(ctx, args[0]); err != nil {
					return err
				}
				result := cancellation{ID: args[0], Queue: q.Name(), State: delayqueue.StateCancelled}
				return a.printer(cmd).Print(result, output.Row{result.ID + " is cancelled"})
			})
		},
	}
}
