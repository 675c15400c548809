package main

import (
	"github.com/spf13/cobra"

	"github.com/delayq/delayq/cmd/delayq/internal/failure"
	"github.com/delayq/delayq/cmd/delayq/internal/parse"
	"github.com/delayq/delayq/delayqueue"
	"github.com/delayq/delayq/delayqueue/when"
)

func newShift(a *app) *cobra.Command {
	var flags changeFlags
	cmd := &cobra.Command{
		Use:   "shift --by DURATION (filters | --all)",
		Short: "Move waiting tasks to a later or an earlier time",
		Long: `Move each waiting task that matches by the same time, so that they keep their order.
It first prints a token, with which 'delayq undo' takes the shift back for seven days.

If it is interrupted, run it again with --continue and that token. Without it, the tasks
that were moved already would be moved a second time.`,
		Example: `  delayq shift --by 2h --kind report --dry-run
  delayq shift --by -30m --group acme`,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if flags.options.By == 0 {
				return failure.Invalid("say how far to move the tasks, as in --by 2h or --by -30m")
			}
			return a.change(cmd, nil, flags, change{action: delayqueue.ActionShift, result: "shifted", skips: "are running or would expire before their new time"})
		},
	}
	flags.add(cmd)
	cmd.Args = arguments(0, 0, "no arguments (--by gives the time, and 'delayq reschedule' moves one task)")
	cmd.Flag("state").Usage = "only tasks in a `STATE`: scheduled or ready"
	cmd.Flags().Var(parse.Into(&flags.options.By, when.SignedDuration), "by", "later by a `DURATION` such as 2h, or earlier if it is negative")
	cmd.Flags().Var(parse.Into(&flags.options.Undo, parse.NonEmpty), "continue", "finish the interrupted shift that printed this `TOKEN`")
	return cmd
}
