package main

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/cmd/delayq/internal/stderr"
	"github.com/delayq/delayq/delayqueue"
)

func newQueues(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "queues",
		Short: "List the store's queues, with their counts",
		Example: `  delayq queues
  delayq queues --json | jq -r .queue`,
		Args: noArguments,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return a.withStore(cmd, func(ctx context.Context, store backend.Store) error {
				return a.printQueues(ctx, cmd, store)
			})
		},
	}
}

func (a *app) printQueues(ctx context.Context, cmd *cobra.Command, store backend.Store) error {
	names, err := delayqueue.Queues(ctx, store, delayqueue.Options{Prefix: a.prefix})
	if err != nil {
		return err
	}
	if len(names) == 0 && !a.json {
		stderr.Note(cmd, "No queues yet. 'delayq enqueue' makes one.")
	}
	table := a.printer(cmd).Table(countsHeader)
	for _, name := range names {
		q, err := a.openQueue(cmd, store, name)
		if err != nil {
			return err
		}
		stats, err := q.Stats(ctx)
		if err = errors.Join(err, q.Close()); err != nil {
			return err
		}
		if err := table.Add(stats, countsRow(stats)); err != nil {
			return err
		}
	}
	return table.Flush()
}
