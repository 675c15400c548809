package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/delayq/delayq/cmd/delayq/internal/cell"
	"github.com/delayq/delayq/cmd/delayq/internal/failure"
	"github.com/delayq/delayq/cmd/delayq/internal/output"
	"github.com/delayq/delayq/cmd/delayq/internal/stderr"
	"github.com/delayq/delayq/delayqueue/outbox"
)

var errNoFailedRow = errors.New("no such failed row")

func newOutboxList(a *app) *cobra.Command {
	var database databaseFlag
	cmd := &cobra.Command{
		Use:   "list",
		Short: "List the rows that have failed, with their errors",
		Long: `List the rows that a relay could not apply, in the order of their inserts. The
table shows the start of each request, and --json its first 1,000 characters.`,
		Example: "  delayq outbox list --json | jq -r .error",
		Args:    noArguments,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return database.with(cmd, func(ctx context.Context, d outboxDatabase) error {
				table, none := a.printer(cmd).Table(output.Row{"NUMBER", "QUEUE", "ACTION", "INSERTED", "REQUEST", "ERROR"}), true
				for row, err := range d.table.Failed(ctx) {
					if err == nil {
						err = table.Add(row, failedRowCells(row))
					}
					if none = false; err != nil {
						return cmp.Or(table.Flush(), err)
					}
				}
				if none && !a.json {
					stderr.Note(cmd, "No failed rows found in the outbox.")
				}
				return table.Flush()
			})
		},
	}
	database.add(cmd)
	return cmd
}

func failedRowCells(row outbox.FailedRow) output.Row {
	request := fmt.Sprintf("%.*s", listPayloadWidth, row.Request)
	if request != row.Request {
		request += "..."
	}
	return output.Row{
		fmt.Sprint(row.Number), cmp.Or(row.Queue, cell.Blank), cmp.Or(row.Action, cell.Blank),
		cell.Time(row.Inserted), cmp.Or(request, cell.Blank), cmp.Or(row.Error, cell.Blank),
	}
}

func newOutboxRetry(a *app) *cobra.Command {
	return a.changeFailedRows((*outbox.Table).Retry, "waiting", &cobra.Command{
		Use:   "retry (NUMBER... | --all)",
		Short: "Have the relay try failed rows again",
		Long: `Have the relay try failed rows again. Remove the cause first, or correct the row
with an SQL UPDATE. A row takes effect after those that have overtaken it, and its
delay still counts from its insert.`,
		Example: `  delayq outbox retry 17 18
  delayq outbox retry --all`,
	})
}

func newOutboxDelete(a *app) *cobra.Command {
	return a.changeFailedRows((*outbox.Table).Delete, "deleted", &cobra.Command{
		Use:   "delete (NUMBER... | --all)",
		Short: "Delete failed rows",
		Long:  "Delete failed rows, which then never take effect. A row that waits is left alone.",
		Example: `  delayq outbox delete 17 18
  delayq outbox delete --all`,
	})
}

// changedRows is what outbox retry and outbox delete print.
type changedRows struct {
	Rows  int64  `json:"rows"`
	State string `json:"state"`
}

// changeFailedRows completes a command that leaves some failed rows in another state.
func (a *app) changeFailedRows(change func(*outbox.Table, context.Context, ...int64) (int64, error), state string, cmd *cobra.Command) *cobra.Command {
	var (
		database databaseFlag
		all      bool
	)
	database.add(cmd)
	cmd.Flags().BoolVar(&all, "all", false, "take every failed row")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		numbers, err := rowNumbers(args, all)
		if err != nil {
			return err
		}
		return database.with(cmd, func(ctx context.Context, d outboxDatabase) error {
			if all {
				if numbers, err = failedNumbers(ctx, d.table); err != nil {
					return err
				}
			}
			count, err := change(d.table, ctx, numbers...)
			if err != nil && count == 0 {
				return err
			}
			if missing := int64(len(numbers)) - count; err == nil && missing > 0 && !all {
				err = fmt.Errorf("%w for %d of the %d numbers", errNoFailedRow, missing, len(numbers))
			}
			summary := output.Row{fmt.Sprintf("Rows that are now %s: %d.", state, count)}
			return cmp.Or(a.printer(cmd).Print(changedRows{count, state}, summary), err)
		})
	}
	return cmd
}

// rowNumbers reads the arguments. Its errors quote none, since a stray one may be a URL with a password.
func rowNumbers(args []string, all bool) (numbers []int64, err error) {
	if all == (len(args) > 0) {
		return nil, failure.Invalid("give either the numbers of rows, or --all")
	}
	for i, text := range args {
		number, err := strconv.ParseInt(text, 10, 64)
		if err != nil {
			return nil, failure.Invalid("argument %d is not the number of a row, as 'delayq outbox list' shows it", i+1)
		}
		numbers = append(numbers, number)
	}
	slices.Sort(numbers)
	return slices.Compact(numbers), nil
}

func failedNumbers(ctx context.Context, table *outbox.Table) (numbers []int64, err error) {
	for row, err := range table.Failed(ctx) {
		if err != nil {
			return nil, err
		}
		numbers = append(numbers, row.Number)
	}
	return numbers, nil
}
