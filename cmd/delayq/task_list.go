package main

import (
	"cmp"
	"context"
	"math"

	"github.com/spf13/cobra"

	"github.com/delayq/delayq/cmd/delayq/internal/cell"
	"github.com/delayq/delayq/cmd/delayq/internal/output"
	"github.com/delayq/delayq/cmd/delayq/internal/parse"
	"github.com/delayq/delayq/cmd/delayq/internal/stderr"
	"github.com/delayq/delayq/delayqueue"
)

const (
	// listPageSize is the most tasks in one page.
	listPageSize     = 500
	listPayloadWidth = 40
)

func newList(a *app) *cobra.Command {
	var filter filterFlags
	limit := math.MaxInt
	cmd := &cobra.Command{
		Use:   "list",
		Short: "List tasks",
		Long: `List the tasks that match every filter given. With --state scheduled or ready they
come in due order, with dead or cancelled in the order that they finished, and
otherwise in order of ID.`,
		Example: `  delayq list --state scheduled --limit 10
  delayq list --group 'tenant:*' --priority 10
  delayq list --state dead --since 2h --json`,
		Args: noArguments,
		RunE: func(cmd *cobra.Command, _ []string) error {
			selected, err := filter.resolve()
			if err != nil {
				return err
			}
			return a.withQueue(cmd, func(ctx context.Context, q *delayqueue.Queue) error {
				count, err := printTasks(ctx, a.printer(cmd), q, selected, limit)
				if err == nil && count == 0 && !a.json {
					stderr.Note(cmd, "No tasks found in queue %s.", q.Name())
				}
				return err
			})
		},
	}
	filter.add(cmd)
	cmd.Flags().Var(parse.Into(&limit, parse.PositiveInt), "limit", "print at most `N` tasks (default all)")
	return cmd
}

// printTasks prints a page at a time, and returns how many tasks it printed.
func printTasks(ctx context.Context, p *output.Printer, q *delayqueue.Queue, filter delayqueue.Filter, limit int) (int, error) {
	table := p.Table(output.Row{"ID", "KIND", "GROUP", "PRIORITY", "STATE", "DUE", "ATTEMPTS", "PAYLOAD"}, "GROUP", "PRIORITY")
	count, after := 0, ""
	for {
		page, err := q.List(ctx, delayqueue.ListOptions{Filter: filter, Limit: min(limit-count, listPageSize), After: after})
		if err != nil {
			return count, cmp.Or(table.Flush(), err)
		}
		for _, task := range page.Tasks {
			if err := table.Add(task, listRow(task)); err != nil {
				return count, err
			}
			count++
		}
		if page.Next == "" || count == limit {
			return count, table.Flush()
		}
		after = page.Next
	}
}

func listRow(t *delayqueue.Task) output.Row {
	return output.Row{
		t.ID, cmp.Or(t.Kind, cell.Blank), cmp.Or(t.Group, cell.Blank), cell.Number(t.Priority),
		string(t.State), cell.Time(t.Due), cell.Attempts(t), cell.Payload(t.Payload, listPayloadWidth),
	}
}
