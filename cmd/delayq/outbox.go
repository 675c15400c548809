package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/delayq/delayq/cmd/delayq/internal/cell"
	"github.com/delayq/delayq/cmd/delayq/internal/connect"
	"github.com/delayq/delayq/cmd/delayq/internal/failure"
	"github.com/delayq/delayq/cmd/delayq/internal/output"
)

func newOutbox(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "outbox",
		Short: "Move tasks that were inserted in an SQL transaction to their queues",
		Long: `A program inserts a row in the table delayq_outbox, in its own SQL transaction. A
relay moves each committed row to its queue, exactly once. A row that cannot be
applied is kept with its error, and blocks no other.

Each row names its queue, so -q has no effect here. Only relay needs the store.`,
		Example: `  delayq outbox schema postgres | psql shop
  export DELAYQ_DATABASE=postgres://shop@db.example/shop
  delayq outbox relay`,
		Args: arguments(0, 0, "no arguments but schema, relay, stats, list, retry or delete"),
		RunE: func(*cobra.Command, []string) error {
			return failure.Invalid("give schema, relay, stats, list, retry or delete")
		},
	}
	cmd.AddCommand(newOutboxSchema(a), newOutboxRelay(a), newOutboxStats(a), newOutboxList(a), newOutboxRetry(a), newOutboxDelete(a))
	return cmd
}

// schemaStatement is what outbox schema prints as JSON.
type schemaStatement struct {
	SQL string `json:"sql"`
}

func newOutboxSchema(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "schema (postgres | mysql | sqlite)",
		Short: "Print the SQL that makes the outbox's tables",
		Long: `Print the SQL that makes the outbox's tables. Running it again changes nothing.
For MariaDB it is the same as for MySQL.`,
		Example: `  delayq outbox schema postgres | psql shop
  delayq outbox schema mysql | mysql shop`,
		Args:      arguments(1, 1, "one of postgres, mysql and sqlite"),
		ValidArgs: []string{"postgres", "mysql", "sqlite"},
		RunE: func(cmd *cobra.Command, args []string) error {
			statements := connect.DialectOf(strings.ToLower(args[0])).Schema()
			if len(statements) == 0 {
				return failure.Invalid("give postgres, mysql or sqlite")
			}
			if !a.json {
				_, err := fmt.Fprintln(cmd.OutOrStdout(), strings.Join(statements, "\n\n"))
				return err
			}
			for _, statement := range statements {
				if err := a.printer(cmd).Print(schemaStatement{statement}); err != nil {
					return err
				}
			}
			return nil
		},
	}
}

// outboxStats is what outbox stats prints.
type outboxStats struct {
	Waiting          int64   `json:"waiting"`
	Failed           int64   `json:"failed"`
	OldestAgeSeconds float64 `json:"oldest_age_seconds"`
}

func newOutboxStats(a *app) *cobra.Command {
	var database databaseFlag
	cmd := &cobra.Command{
		Use:     "stats",
		Short:   "Count the rows that wait and those that have failed",
		Example: "  delayq outbox stats --json | jq .failed",
		Args:    noArguments,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return database.with(cmd, func(ctx context.Context, d outboxDatabase) error {
				stats, err := d.table.Stats(ctx)
				if err != nil {
					return err
				}
				oldest := cell.Blank
				if stats.Waiting > 0 {
					oldest = cell.Duration(stats.OldestAge)
				}
				return a.printer(cmd).Print(outboxStats{stats.Waiting, stats.Failed, stats.OldestAge.Seconds()},
					output.Row{"WAITING", "FAILED", "OLDEST WAITING"}, output.Row{fmt.Sprint(stats.Waiting), fmt.Sprint(stats.Failed), oldest})
			})
		},
	}
	database.add(cmd)
	return cmd
}
