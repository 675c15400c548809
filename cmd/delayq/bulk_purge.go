package main

import (
	"github.com/spf13/cobra"

	"github.com/delayq/delayq/delayqueue"
)

func newPurge(a *app) *cobra.Command {
	var flags changeFlags
	cmd := &cobra.Command{
		Use:   "purge (ID | filters | --all)",
		Short: "Remove finished tasks",
		Long: `Remove a dead, done or cancelled task. It must have been finished for a minute,
since until then its producer may need it to learn that the enqueue worked.

'delayq replay' still shows the task and its payload, until the store compacts
its history.`,
		Example: `  delayq purge close-42
  delayq purge --state dead --until 7d --dry-run`,
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.change(cmd, args, flags, change{delayqueue.ActionPurge, (*delayqueue.Queue).Purge, "purged", "finished under a minute ago"})
		},
	}
	flags.add(cmd)
	return cmd
}
