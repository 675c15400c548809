package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/cmd/delayq/internal/cell"
	"github.com/delayq/delayq/cmd/delayq/internal/failure"
	"github.com/delayq/delayq/cmd/delayq/internal/output"
	"github.com/delayq/delayq/cmd/delayq/internal/stderr"
	"github.com/delayq/delayq/delayqueue/lock"
)

func newLock(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "lock",
		Short: "Run a command on one machine at a time",
		Long: `A lock keeps a job with its own scheduler, such as a crontab on every replica, from
running twice. Locks belong to the store and --prefix, not to a queue.`,
		Example: `  delayq lock run report --at-least 1m -- ./report.sh
  delayq lock list`,
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error { return failure.Invalid("give run or list") },
	}
	cmd.AddCommand(newLockRun(a), newLockList(a))
	return cmd
}

func newLockList(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "list",
		Short: "List the locks that are held",
		Long: `List the locks that are held. A lock is "kept" if its holder is gone and its
--at-least has not passed.`,
		Example: "  delayq lock list --json",
		Args:    noArguments,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return a.withStore(cmd, func(ctx context.Context, store backend.Store) error {
				locks, err := lock.List(ctx, store, lock.Options{Prefix: a.prefix})
				if err != nil {
					return err
				}
				if len(locks) == 0 && !a.json {
					stderr.Note(cmd, "No locks are held.")
				}
				return printLocks(a.printer(cmd), locks)
			})
		},
	}
}

func printLocks(p *output.Printer, locks []lock.Info) error {
	table := p.Table(output.Row{"NAME", "STATE", "OWNER", "TOKEN", "SINCE", "KEPT UNTIL"})
	for _, l := range locks {
		state := "held"
		if l.Released {
			state = "kept"
		}
		row := output.Row{l.Name, state, l.Owner, fmt.Sprint(l.Token), cell.Time(l.Since), cell.Time(l.KeptUntil)}
		if err := table.Add(l, row); err != nil {
			return err
		}
	}
	return table.Flush()
}
