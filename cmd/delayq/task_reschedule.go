package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/delayq/delayq/cmd/delayq/internal/cell"
	"github.com/delayq/delayq/cmd/delayq/internal/output"
	"github.com/delayq/delayq/delayqueue"
)

func newReschedule(a *app) *cobra.Command {
	var due dueFlags
	cmd := &cobra.Command{
		Use:   "reschedule ID (--in DURATION | --at TIME)",
		Short: "Move a waiting task to another time",
		Example: `  delayq reschedule close-42 --in 1h
  delayq reschedule close-42 --at 2030-03-04T09:00:00Z`,
		Args: oneID,
		RunE: func(cmd *cobra.Command, args []string) error {
			at, err := due.resolve(cmd)
			if err != nil {
				return err
			}
			return a.withQueue(cmd, func(ctx context.Context, q *delayqueue.Queue) error {
				task, err := q.Reschedule(ctx, args[0], at)
				if err != nil {
					return err
				}
				return a.printer(cmd).Print(task, output.Row{task.ID + " is due " + cell.Due(task)})
			})
		},
	}
	due.add(cmd)
	cmd.MarkFlagsOneRequired("in", "at")
	return cmd
}
