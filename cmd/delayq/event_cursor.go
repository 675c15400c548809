package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/delayq/delayq/cmd/delayq/internal/cell"
	"github.com/delayq/delayq/cmd/delayq/internal/failure"
	"github.com/delayq/delayq/cmd/delayq/internal/output"
	"github.com/delayq/delayq/cmd/delayq/internal/parse"
	"github.com/delayq/delayq/cmd/delayq/internal/stderr"
	"github.com/delayq/delayq/delayqueue"
)

func newCursor(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "cursor",
		Short: "List, move and delete the positions of named watchers",
		Long: `A cursor is the stored position of 'delayq watch --name'. Moving or deleting one
stops the watcher that is using it.`,
		Example: `  delayq cursor list
  delayq cursor move audit now`,
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error { return failure.Invalid("give list, move or delete") },
	}
	cmd.AddCommand(newCursorList(a), newCursorMove(a), newCursorDelete(a))
	return cmd
}

func newCursorList(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "list",
		Short: "List the cursors, with how far behind each is",
		Long: `List the cursors. BEHIND is in revisions, of which every write to the store takes
one. A cursor is marked as compacted if the store has dropped its next revision.`,
		Example: "  delayq cursor list --json",
		Args:    noArguments,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return a.withQueue(cmd, func(ctx context.Context, q *delayqueue.Queue) error {
				cursors, err := q.Cursors(ctx)
				if err != nil {
					return err
				}
				if len(cursors) == 0 && !a.json {
					stderr.Note(cmd, "No cursors found in queue %s.", q.Name())
				}
				return printCursors(a.printer(cmd), cursors)
			})
		},
	}
}

func printCursors(p *output.Printer, cursors []delayqueue.Cursor) error {
	table := p.Table(output.Row{"NAME", "NEXT", "SAVED", "BEHIND"})
	for _, c := range cursors {
		behind := fmt.Sprint(c.Behind)
		if c.Compacted {
			behind += " (compacted)"
		}
		if err := table.Add(c, output.Row{c.Name, fmt.Sprint(c.Next), cell.Time(c.Saved), behind}); err != nil {
			return err
		}
	}
	return table.Flush()
}

func newCursorMove(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "move NAME (REVISION | now | oldest)",
		Short: "Make a cursor go on from another revision",
		Example: `  delayq cursor move audit 1200
  delayq cursor move audit oldest`,
		Args: arguments(2, 2, "a cursor's name and a revision"),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.withQueue(cmd, func(ctx context.Context, q *delayqueue.Queue) error {
				next, err := findRevision(ctx, q, args[1])
				if err != nil {
					return err
				}
				c, err := q.MoveCursor(ctx, args[0], next)
				if err != nil {
					return err
				}
				return a.printer(cmd).Print(c, output.Row{fmt.Sprintf("%s goes on from revision %d", c.Name, c.Next)})
			})
		},
	}
}

// findRevision reads where to move a cursor to, which is zero for the present.
func findRevision(ctx context.Context, q *delayqueue.Queue, text string) (int64, error) {
	switch text {
	case "now":
		return 0, nil
	case "oldest":
		return q.OldestRevision(ctx, 1)
	}
	revision, err := parse.Revision(text)
	if err != nil {
		return 0, failure.Invalid("%w, or now or oldest", err)
	}
	return revision, nil
}

// deletedCursor is what cursor delete prints.
type deletedCursor struct {
	Name  string `json:"name"`
	Queue string `json:"queue"`
}

func newCursorDelete(a *app) *cobra.Command {
	return &cobra.Command{
		Use:     "delete NAME",
		Short:   "Forget a cursor",
		Example: "  delayq cursor delete audit",
		Args:    arguments(1, 1, "one cursor's name"),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.withQueue(cmd, func(ctx context.Context, q *delayqueue.Queue) error {
				if err := q.DeleteCursor(ctx, args[0]); err != nil {
					return err
				}
				return a.printer(cmd).Print(deletedCursor{args[0], q.Name()}, output.Row{args[0] + " is deleted"})
			})
		},
	}
}
