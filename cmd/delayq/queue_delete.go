package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/delayq/delayq/cmd/delayq/internal/failure"
	"github.com/delayq/delayq/cmd/delayq/internal/output"
	"github.com/delayq/delayq/cmd/delayq/internal/progress"
	"github.com/delayq/delayq/delayqueue"
)

func newQueueDelete(a *app) *cobra.Command {
	var yes bool
	cmd := &cobra.Command{
		Use:   "delete -q NAME --yes",
		Short: "Remove a queue permanently, with all that it holds",
		Long: `Remove a queue with all of its tasks, schedules, rules, cursors and defaults. It cannot
be undone. Without --yes it only says what would be deleted, and the exit code is 2.

The name must be given with -q; $DELAYQ_QUEUE does not count. While a consumer runs, or
a receiver holds a task, nothing is deleted and the exit code is 4. A delete that was
interrupted leaves a queue that runs no task. Run it again to finish.`,
		Example: `  delayq queue delete -q orders --yes`,
		Args:    noQueueArgument,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if !cmd.Flag("queue").Changed {
				return failure.Invalid("name the queue to delete with -q")
			}
			return a.withQueue(cmd, func(ctx context.Context, q *delayqueue.Queue) error {
				bar, begun := progress.New(cmd.ErrOrStderr(), "Deleting"), false
				result, err := q.Delete(ctx, delayqueue.DeleteOptions{DryRun: !yes, OnProgress: func(done, total int) {
					if begun = true; total > 0 {
						bar.Set(done, total)
					}
				}})
				bar.Clear()
				switch {
				case err != nil && begun:
					return failure.WithAdvice(err, "A part of the queue is left, and runs no task. Run the same command again to finish.")
				case err != nil:
					return err
				case !yes:
					return failure.WithAdvice(failure.Invalid("this would delete %s", contentsPhrase(result)), "Nothing was deleted. Give --yes to delete it permanently.")
				}
				return a.printer(cmd).Print(result, output.Row{"Deleted " + contentsPhrase(result) + "."})
			})
		},
	}
	cmd.Flags().BoolVar(&yes, "yes", false, "delete it, and do not only say what would be deleted")
	return cmd
}

func contentsPhrase(r delayqueue.DeleteResult) string {
	return fmt.Sprintf("queue %s, with %s (%d unfinished), %s, %s and %s", r.Queue, tasksPhrase(r.Tasks), r.Unfinished,
		numberOf(r.Schedules, "schedule"), numberOf(r.GroupRules, "group rule"), numberOf(r.Cursors, "cursor"))
}
