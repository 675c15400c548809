package main

import (
	"context"

	"github.com/spf13/cobra"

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
take only dead tasks unless --state names another state.`,
		Example: `  delayq retry close-42
  delayq retry --kind email --since 2h --dry-run`,
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.change(cmd, args, flags, change{delayqueue.ActionRetry, retry, "scheduled", "are damaged"})
		},
	}
	flags.add(cmd)
	return cmd
}
