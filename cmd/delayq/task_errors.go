package main

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/delayq/delayq/cmd/delayq/internal/cell"
	"github.com/delayq/delayq/cmd/delayq/internal/output"
	"github.com/delayq/delayq/cmd/delayq/internal/progress"
	"github.com/delayq/delayq/cmd/delayq/internal/stderr"
	"github.com/delayq/delayq/delayqueue"
)

func newErrors(a *app) *cobra.Command {
	var flags filterFlags
	cmd := &cobra.Command{
		Use:   "errors",
		Short: "Count the dead and retrying tasks by kind and error",
		Long: `Count the dead tasks, and those that wait for another attempt, by their kind and their
last error. A * stands for a part that varies, such as an ID or a number. The --error flag
of the other commands takes that text, or a part of it.

It reads each dead and each waiting task. With --state dead it reads only the dead.`,
		Example: `  delayq errors
  delayq retry --error 'connection refused' --over 10m`,
		Args: noArguments,
		RunE: func(cmd *cobra.Command, _ []string) error {
			filter, err := flags.resolve()
			if err != nil {
				return err
			}
			return a.withQueue(cmd, func(ctx context.Context, q *delayqueue.Queue) error { return a.printErrors(ctx, cmd, q, filter) })
		},
	}
	flags.add(cmd)
	cmd.Flag("state").Usage = "only tasks in a `STATE`: dead, scheduled or ready"
	return cmd
}

func (a *app) printErrors(ctx context.Context, cmd *cobra.Command, q *delayqueue.Queue, filter delayqueue.Filter) error {
	bar := progress.New(cmd.ErrOrStderr(), "Reading tasks")
	counts, err := q.Errors(ctx, delayqueue.ErrorsOptions{Filter: filter, OnProgress: bar.Set})
	bar.Clear()
	if err != nil {
		return err
	}
	table, now := a.printer(cmd).Table(output.Row{"DEAD", "RETRYING", "KIND", "LAST SEEN", "EXAMPLE", "ERROR"}), time.Now()
	for _, c := range counts.Errors {
		seen := cell.Blank
		if !c.Last.IsZero() {
			seen = cell.Between(c.Last, now) + " ago"
		}
		if err := table.Add(c, output.Row{fmt.Sprint(c.Dead), fmt.Sprint(c.Retrying), cmp.Or(c.Kind, cell.Blank), seen, c.ExampleID, c.Pattern}); err != nil {
			return err
		}
	}
	if err := table.Flush(); err != nil {
		return err
	}
	switch {
	case counts.Others > 0:
		stderr.Note(cmd, "Tasks with other errors: %d. Give a filter such as --kind to see them.", counts.Others)
	case len(counts.Errors) == 0:
		stderr.Note(cmd, "No dead or retrying tasks found in queue %s.", q.Name())
	}
	return nil
}
