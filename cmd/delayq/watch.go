package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/delayq/delayq/cmd/delayq/internal/output"
	"github.com/delayq/delayq/delayqueue"
)

func newWatch(a *app) *cobra.Command {
	var (
		options delayqueue.WatchOptions
		types   []string
	)
	cmd := &cobra.Command{
		Use:   "watch",
		Short: "Follow or replay a queue's events",
		Long: `Print a queue's events in order, with no gap: the revision, time, type and task ID.
Watching changes nothing and needs no consumer.

The types are enqueued, replaced, rescheduled, due, started, retrying, snoozed,
released, done, dead and cancelled.`,
		Example: `  delayq watch --type done,dead
  delayq watch --from-revision 1 --no-follow --json`,
		Args: noArguments,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if options.NoFollow && options.From == 0 {
				return invalid("--no-follow needs --from-revision; 1 is the very first")
			}
			for _, name := range types {
				options.Types = append(options.Types, delayqueue.EventType(name))
			}
			return a.withQueue(cmd, func(ctx context.Context, q *delayqueue.Queue) error {
				return printEvents(ctx, a.printer(cmd), q, options)
			})
		},
	}
	flags := cmd.Flags()
	flags.Int64Var(&options.From, "from-revision", 0, "start at revision `N`; 1 is the very first (default now)")
	flags.StringSliceVar(&types, "type", nil, "only events of a `TYPE`; may be repeated, or a list with commas")
	flags.BoolVar(&options.NoFollow, "no-follow", false, "stop on reaching the present")
	return cmd
}

func printEvents(ctx context.Context, p *output.Printer, q *delayqueue.Queue, options delayqueue.WatchOptions) error {
	for event, err := range q.Watch(ctx, options) {
		if err != nil {
			return err
		}
		// A stream cannot wait for its widest cell, so the widths are fixed.
		row := output.Row{fmt.Sprintf("%-8d", event.Revision), timeCell(event.Time), fmt.Sprintf("%-11s", event.Type), event.Task.ID}
		if err := p.Print(event, row); err != nil {
			return err
		}
	}
	return nil
}
