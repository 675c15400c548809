package main

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"iter"

	"github.com/spf13/cobra"

	"github.com/delayq/delayq/cmd/delayq/internal/cell"
	"github.com/delayq/delayq/cmd/delayq/internal/failure"
	"github.com/delayq/delayq/cmd/delayq/internal/output"
	"github.com/delayq/delayq/cmd/delayq/internal/parse"
	"github.com/delayq/delayq/delayqueue"
)

func newWatch(a *app) *cobra.Command {
	var options delayqueue.WatchOptions
	var types typesFlag
	cmd := &cobra.Command{
		Use:   "watch",
		Short: "Follow a queue's events",
		Long: `Print a queue's events in order, with no gap: the revision, time, type and task ID,
and any group and priority. Watching changes no task and needs no consumer.

The types are enqueued, replaced, rescheduled, due, started, retrying, snoozed,
released, done, dead, cancelled and purged.

With --name the position is stored once an event is printed, and the next watch with
that name goes on from there. --from-revision then counts only if the name is new;
'delayq cursor move' moves one that is not. The newest watch takes a name over. But of
those that have --standby, one prints and the others wait for it to stop.

If the store has dropped the next revision, the watch fails. With --rebuild it prints
a gap event instead, then what the retained tasks show of the gap, and goes on.`,
		Example: `  delayq watch --type done,dead
  delayq watch --name audit --rebuild --json
  delayq watch --from-revision 1 --no-follow`,
		Args: noArguments,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if options.NoFollow && options.From == 0 && options.Name == "" {
				return failure.Invalid("--no-follow needs --name or --from-revision; 1 is the very first")
			}
			if options.Standby && options.Name == "" {
				return failure.Invalid("--standby needs a --name, which the watchers share")
			}
			options.Types = types.resolve()
			return a.withQueue(cmd, func(ctx context.Context, q *delayqueue.Queue) error {
				write := func(out io.Writer) error { return a.printEvents(out, q.Watch(ctx, options)) }
				if options.NoFollow && options.Name == "" { // a cursor must not pass a line that is still held
					return buffered(cmd.OutOrStdout(), write)
				}
				return write(cmd.OutOrStdout())
			})
		},
	}
	flags := cmd.Flags()
	flags.Int64Var(&options.From, "from-revision", 0, "start at revision `N`; 1 is the very first (default now)")
	flags.Var(parse.Into(&options.Name, parse.NonEmpty), "name", "store the position as a `CURSOR`, and go on from it")
	flags.BoolVar(&options.Standby, "standby", false, "share the name with other watches, of which one works at a time")
	flags.StringArrayVar(&options.IDs, "id", nil, "only events of the task with an `ID`; may be repeated")
	flags.BoolVar(&options.NoFollow, "no-follow", false, "stop on reaching the present")
	flags.BoolVar(&options.Rebuild, "rebuild", false, "report a gap in history and rebuild what is left of it, rather than fail")
	types.add(cmd)
	return cmd
}

// typesFlag selects types of event.
type typesFlag []string

func (f *typesFlag) add(cmd *cobra.Command) {
	cmd.Flags().StringSliceVar((*[]string)(f), "type", nil, "only events of a `TYPE`; may be repeated, or a list with commas")
}

func (f *typesFlag) resolve() (types []delayqueue.EventType) {
	for _, name := range *f {
		types = append(types, delayqueue.EventType(name))
	}
	return types
}

// buffered saves a system call for each line. Use it only if nobody waits for the next line.
func buffered(out io.Writer, write func(io.Writer) error) error {
	buffer := bufio.NewWriterSize(out, 64<<10)
	return cmp.Or(write(buffer), buffer.Flush())
}

func (a *app) printEvents(out io.Writer, events iter.Seq2[delayqueue.Event, error]) error {
	p := output.New(out, a.json)
	for event, err := range events {
		if err != nil {
			return err
		}
		if err := p.Print(event, eventRow(event)); err != nil {
			return err
		}
	}
	return nil
}

func eventRow(e delayqueue.Event) output.Row {
	// A stream cannot wait for its widest cell, so the widths are fixed.
	row := output.Row{fmt.Sprintf("%-8d", e.Revision), fmt.Sprintf("%-24s", cell.Time(e.Time)), fmt.Sprintf("%-11s", e.Type)}
	if e.Gap != nil {
		return append(row, fmt.Sprintf("revisions %d to %d are compacted", e.Gap.From, e.Gap.To))
	}
	row = append(row, e.Task.ID)
	if e.Task.Group != "" {
		row = append(row, "group="+e.Task.Group)
	}
	if e.Task.Priority != 0 {
		row = append(row, fmt.Sprintf("priority=%d", e.Task.Priority))
	}
	switch {
	case e.Rebuilt:
		return append(row, "(rebuilt)")
	case e.Partial:
		return append(row, "(partial)")
	default:
		return row
	}
}
