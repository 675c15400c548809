package main

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"github.com/delayq/delayq/cmd/delayq/internal/output"
	"github.com/delayq/delayq/cmd/delayq/internal/stderr"
	"github.com/delayq/delayq/delayqueue"
)

func newUndo(a *app) *cobra.Command {
	var dryRun bool
	cmd := &cobra.Command{
		Use:   "undo TOKEN",
		Short: "Take back a bulk cancel or shift",
		Long: `Put back each task as it was before the bulk cancel or shift that printed the token,
with its due time. A task that something else has changed since is left alone, and so
is one that was cancelled once more. If it is interrupted, run it again.

A cancel can be undone while its tasks are retained, and a shift for seven days. If no
task has the token the exit code is 3, and if none can be restored it is 4.`,
		Example: `  delayq undo k5wq2mzd7hx4ab3c.default --dry-run
  delayq undo -q orders k5wq2mzd7hx4ab3c.orders`,
		Args: arguments(1, 1, "the token that the bulk cancel or shift printed"),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.withQueue(cmd, func(ctx context.Context, q *delayqueue.Queue) error { return a.undo(ctx, cmd, q, args[0], dryRun) })
		},
	}
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "print what would change, and change nothing")
	return cmd
}

// undone is what is printed for each task.
type undone struct {
	ID      string                 `json:"id"`
	Queue   string                 `json:"queue"`
	Outcome delayqueue.UndoOutcome `json:"outcome"`
	DryRun  bool                   `json:"dry_run,omitempty"`
}

var notRestoredBecause = map[delayqueue.UndoOutcome]string{
	delayqueue.UndoGone:            "purged, or no longer retained",
	delayqueue.UndoStarted:         "running, done or dead by now",
	delayqueue.UndoChanged:         "changed since; if that was a bulk call, undo it first",
	delayqueue.UndoCancelledAgain:  "cancelled once more since; if that was a bulk call, undo it first",
	delayqueue.UndoCancelledBefore: "cancelled by an earlier bulk call too; undo that one next",
	delayqueue.UndoDamaged:         "damaged in the store",
}

var errNoneRestored = errors.New("no task can be restored")

func (a *app) undo(ctx context.Context, cmd *cobra.Command, q *delayqueue.Queue, token string, dryRun bool) error {
	p, lines := a.printer(cmd), newTaskLines(dryRun)
	result, err := q.Undo(ctx, token, delayqueue.UndoOptions{DryRun: dryRun, OnTask: func(id string, outcome delayqueue.UndoOutcome) {
		text := "restored"
		if outcome != delayqueue.UndoRestored {
			text = "left alone: " + notRestoredBecause[outcome]
		}
		lines.printed(p.Print(undone{id, q.Name(), outcome, dryRun}, output.Row{id + " " + wouldBeOr(dryRun, "is") + " " + text}))
	}})
	if err == nil || result.Restored > 0 {
		stderr.Note(cmd, "Tasks that %s restored: %d.", wouldBeOr(dryRun, "are now"), result.Restored)
	}
	for _, outcome := range slices.Sorted(maps.Keys(result.NotRestored)) {
		stderr.Note(cmd, "Left alone: %d (%s).", result.NotRestored[outcome], notRestoredBecause[outcome])
	}
	if err == nil && result.Restored == 0 && result.NotRestored[delayqueue.UndoCancelledBefore] == 0 {
		return errNoneRestored
	}
	return cmp.Or(ifStoppedHalfway(err, "Run it again to finish."), lines.failure)
}

// noteUndo tells how to take a bulk call back.
func noteUndo(cmd *cobra.Command, q *delayqueue.Queue, token string) {
	stderr.Note(cmd, "To take this back: delayq undo -q %s %s", q.Name(), token)
}
