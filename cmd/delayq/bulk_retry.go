package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/delayq/delayq/cmd/delayq/internal/failure"
	"github.com/delayq/delayq/cmd/delayq/internal/parse"
	"github.com/delayq/delayq/delayqueue"
)

func newRetry(a *app) *cobra.Command {
	var flags changeFlags
	retry := func(q *delayqueue.Queue, ctx context.Context, id string) error {
		_, err := q.Retry(ctx, id)
		return err
	}
	cmd := &cobra.Command{
		Use:   "retry (ID | filters | --all)",
		Short: "Run finished tasks again",
		Long: `Run a dead, done or cancelled task again, now, with all its attempts. Filters
take only dead tasks unless --state names another state. With --over the tasks do not
all return at once.`,
		Example: `  delayq retry close-42
  delayq retry --kind email --since 2h --dry-run
  delayq retry --error 'connection refused' --over 10m`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if flags.options.Over != 0 && len(args) > 0 {
				return failure.Invalid("--over spreads many tasks, so give filters or --all in place of an ID")
			}
			return a.change(cmd, args, flags, change{delayqueue.ActionRetry, retry, "scheduled", "are damaged"})
		},
	}
	flags.add(cmd)
	cmd.Flags().Var(parse.Into(&flags.options.Over, parse.PositiveDuration), "over", "spread the tasks evenly over a `DURATION` from now")
	return cmd
}
