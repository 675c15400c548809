package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/cmd/delayq/internal/cell"
	"github.com/delayq/delayq/cmd/delayq/internal/failure"
	"github.com/delayq/delayq/cmd/delayq/internal/output"
	"github.com/delayq/delayq/cmd/delayq/internal/parse"
	"github.com/delayq/delayq/cmd/delayq/internal/stderr"
	"github.com/delayq/delayq/delayqueue"
)

// replayFlags select past events, and say what to do with them.
type replayFlags struct {
	from, to int64
	filter   filterFlags
	types    typesFlag

	enqueue, dryRun, all bool
	toQueue              string
}

func newReplay(a *app) *cobra.Command {
	var f replayFlags
	cmd := &cobra.Command{
		Use:   "replay",
		Short: "Print past events, or run their tasks again",
		Long: `Print the past events that match every filter given. With neither --since nor
--from-revision it starts from the oldest revision that the store has.

With --enqueue it enqueues one copy, due now, of each task that has such an event.
With no --type those are the tasks that ended done or dead. Repeating the command
enqueues nothing twice, for as long as the copies are retained.`,
		Example: `  delayq replay --since 2h --until 1h --kind close
  delayq replay --since 12h --enqueue --dry-run
  delayq replay --from-revision 1200 --type dead --enqueue --to-queue repairs`,
		Args: noArguments,
		RunE: func(cmd *cobra.Command, _ []string) error {
			events, err := f.resolve()
			if err != nil {
				return err
			}
			return a.withStore(cmd, func(ctx context.Context, store backend.Store) error {
				return a.replay(ctx, cmd, store, &f, events)
			})
		},
	}
	flags := cmd.Flags()
	flags.Var(parse.Into(&f.from, parse.Revision), "from-revision", "only events at or after revision `N`")
	flags.Var(parse.Into(&f.to, parse.Revision), "to-revision", "only events at or before revision `N`")
	f.filter.addFor(cmd, "events")
	f.types.add(cmd)
	flags.BoolVar(&f.enqueue, "enqueue", false, "run the events' tasks again")
	flags.Var(parse.Into(&f.toQueue, parse.NonEmpty), "to-queue", "enqueue on the queue with this `NAME` (default the same queue)")
	flags.BoolVar(&f.dryRun, "dry-run", false, "show what --enqueue would do, and change nothing")
	flags.BoolVar(&f.all, "all", false, "let --enqueue go without a filter")
	return cmd
}

func (f *replayFlags) resolve() (delayqueue.ReplayOptions, error) {
	filter, err := f.filter.resolve()
	filtered := f.from != 0 || f.to != 0 || len(f.types) > 0 || !filter.MatchesAll()
	switch {
	case err != nil:
	case !f.enqueue && (f.dryRun || f.toQueue != ""):
		err = failure.Invalid("--dry-run and --to-queue go with --enqueue")
	case f.enqueue && !filtered && !f.all:
		err = failure.Invalid("--enqueue with no filter would run every task in history again; give a filter, or --all")
	}
	return delayqueue.ReplayOptions{
		From: f.from, To: f.to, Since: filter.Since, Until: filter.Until,
		Kind: filter.Kind, Group: filter.Group, Priority: filter.Priority, IDPrefix: filter.IDPrefix, Types: f.types.resolve(),
	}, err
}

func (a *app) replay(ctx context.Context, cmd *cobra.Command, store backend.Store, f *replayFlags, events delayqueue.ReplayOptions) error {
	q, err := a.openQueue(cmd, store, queueName(cmd))
	if err != nil {
		return err
	}
	defer q.Close()
	target, err := a.openQueue(cmd, store, cmp.Or(f.toQueue, q.Name()))
	if err != nil {
		return err
	}
	defer target.Close()
	if err := events.Validate(); err != nil {
		return err
	}
	if events.From, err = firstRevision(ctx, cmd, q, events); err != nil {
		return err
	}
	if f.enqueue {
		return a.rerun(ctx, cmd, q, delayqueue.RerunOptions{Events: events, Target: target, DryRun: f.dryRun})
	}
	return buffered(cmd.OutOrStdout(), func(out io.Writer) error { return a.printEvents(out, q.Replay(ctx, events)) })
}

// firstRevision returns where to replay from. If none was given and the selection
// may reach back past compaction, that is the oldest left, and it says so.
func firstRevision(ctx context.Context, cmd *cobra.Command, q *delayqueue.Queue, events delayqueue.ReplayOptions) (int64, error) {
	if events.From != 0 {
		return events.From, nil
	}
	oldest, err := q.OldestRevision(ctx, 1)
	if oldest <= 1 || events.To != 0 && events.To < oldest {
		return 0, err
	}
	if !events.Since.IsZero() {
		for _, err = range q.Replay(ctx, delayqueue.ReplayOptions{Since: events.Since, To: oldest}) {
			break
		}
		if !errors.Is(err, delayqueue.ErrCompacted) {
			return 0, err
		}
	}
	stderr.Note(cmd, "History is compacted: starting from revision %d, the oldest left. Any earlier events are gone.", oldest)
	return oldest, nil
}

// rerun prints a line for each task, and then the totals even if it fails.
func (a *app) rerun(ctx context.Context, cmd *cobra.Command, q *delayqueue.Queue, options delayqueue.RerunOptions) error {
	counts := make(map[delayqueue.RerunOutcome]int)
	err := buffered(cmd.OutOrStdout(), func(out io.Writer) error {
		p := output.New(out, a.json)
		for result, err := range q.Rerun(ctx, options) {
			if err != nil {
				return err
			}
			counts[result.Outcome]++
			if err := p.Print(result, output.Row{fmt.Sprintf("%-8s", result.Outcome), result.ID, cmp.Or(result.CopyID, cell.Blank)}); err != nil {
				return err
			}
		}
		return nil
	})
	if err == nil || len(counts) > 0 {
		summarizeRerun(cmd, options, counts)
	}
	return err
}

func summarizeRerun(cmd *cobra.Command, options delayqueue.RerunOptions, counts map[delayqueue.RerunOutcome]int) {
	verb := "Enqueued"
	if options.DryRun {
		verb = "Would enqueue"
	}
	stderr.Note(cmd, "%s %d on queue %s; %d already there.",
		verb, counts[delayqueue.RerunEnqueued], options.Target.Name(), counts[delayqueue.RerunExists])
	if n := counts[delayqueue.RerunIsCopy]; n > 0 {
		stderr.Note(cmd, "Left out %d that a replay made; 'delayq retry' runs such a task again.", n)
	}
	if n := counts[delayqueue.RerunPartial]; n > 0 {
		stderr.Note(cmd, "Left out %d whose record the store has dropped, marked as partial.", n)
	}
}
