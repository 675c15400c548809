package main

import (
	"github.com/spf13/cobra"

	"github.com/delayq/delayq/delayqueue"
)

func newCancel(a *app) *cobra.Command {
	var (
		flags changeFlags
		force bool
	)
	cmd := &cobra.Command{
		Use:   "cancel [--force] (ID | filters | --all)",
		Short: "Cancel waiting tasks, or with --force running ones too",
		Long: `Cancel a waiting task, so that no further attempt starts. Cancelling twice is no
error. If the task is done or dead, or running without --force, the exit code is 4.

With filters or --all it first prints a token, with which 'delayq undo' takes it back.`,
		Example: `  delayq cancel close-42
  delayq cancel --force --kind report --dry-run`,
		RunE: func(cmd *cobra.Command, args []string) error {
			c := change{delayqueue.ActionCancel, (*delayqueue.Queue).Cancel, "cancelled", "are running"}
			if force {
				c.action, c.one, c.skips = delayqueue.ActionAbort, (*delayqueue.Queue).Abort, "finished"
			}
			return a.change(cmd, args, flags, c)
		},
	}
	flags.add(cmd)
	cmd.Flags().BoolVar(&force, "force", false, "also stop a running attempt, and drop its result")
	return cmd
}
