package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/delayq/delayq/backend/memory"
	"github.com/delayq/delayq/cmd/delayq/internal/failure"
	"github.com/delayq/delayq/cmd/delayq/internal/output"
	"github.com/delayq/delayq/cmd/delayq/internal/stderr"
	"github.com/delayq/delayq/delayqueue"
)

// change is what a command does to one task, or to all that match a filter.
type change struct {
	action delayqueue.Action
	// one is nil if the command takes no ID.
	one func(*delayqueue.Queue, context.Context, string) error
	// result is the state of a changed task. skips completes "skipped because they ...".
	result, skips string
}

// changed is what is printed for each task.
type changed struct {
	ID     string `json:"id"`
	Queue  string `json:"queue"`
	State  string `json:"state"`
	DryRun bool   `json:"dry_run,omitempty"`
	Undo   string `json:"undo,omitempty"`
}

// changeFlags select the tasks to change.
type changeFlags struct {
	filter  filterFlags
	options delayqueue.BulkOptions
}

func (f *changeFlags) add(cmd *cobra.Command) {
	cmd.Args = arguments(0, 1, "one task ID, or filters")
	f.filter.add(cmd)
	cmd.Flags().BoolVar(&f.options.All, "all", false, "go ahead with no filter")
	cmd.Flags().BoolVar(&f.options.DryRun, "dry-run", false, "print what would change, and change nothing")
}

func (a *app) change(cmd *cobra.Command, args []string, f changeFlags, c change) (err error) {
	options := f.options
	options.Filter, err = f.filter.resolve()
	selects := options.All || !options.MatchesAll()
	switch {
	case err != nil:
		return err
	case selects && len(args) > 0:
		return failure.Invalid("give a task's ID or filters, not both")
	case !selects && c.one == nil:
		return failure.Invalid("give a filter such as --kind, or --all")
	case !selects && len(args) == 0:
		return failure.Invalid("give a task's ID, a filter such as --kind, or --all")
	}
	p := a.printer(cmd)
	return a.withQueue(cmd, func(ctx context.Context, q *delayqueue.Queue) error {
		if selects && !options.DryRun && c.action.CanBeUndone() {
			options.Undo = cmp.Or(options.Undo, q.NewUndoToken())
			if err := checkBulk(ctx, q.Name(), c.action, options); err != nil {
				return err
			}
			noteUndo(cmd, q, options.Undo)
		}
		show := func(id string) error {
			record := changed{ID: id, Queue: q.Name(), State: c.result, DryRun: options.DryRun, Undo: options.Undo}
			return p.Print(record, output.Row{id + " " + wouldBeOr(options.DryRun, "is") + " " + c.result})
		}
		switch {
		case selects:
			return c.each(ctx, cmd, q, options, show)
		case options.DryRun:
			return c.dryRunOne(ctx, q, args[0], show)
		}
		if err := c.one(q, ctx, args[0]); err != nil {
			return err
		}
		return show(args[0])
	})
}

// checkBulk returns the error that a bulk change would give for bad options, so that no undo token
// is printed for a change that cannot start. It tries the change on an empty queue in memory.
func checkBulk(ctx context.Context, queue string, action delayqueue.Action, options delayqueue.BulkOptions) error {
	store := memory.New()
	defer store.Close()
	empty, err := delayqueue.New(store, queue, delayqueue.Options{})
	if err != nil {
		return err
	}
	defer empty.Close()
	options.DryRun = true
	_, err = empty.Bulk(ctx, action, options)
	return err
}

func (c change) each(ctx context.Context, cmd *cobra.Command, q *delayqueue.Queue, options delayqueue.BulkOptions, show func(string) error) error {
	lines := newTaskLines(options.DryRun)
	options.OnTask = func(t *delayqueue.Task) { lines.printed(show(t.ID)) }
	result, err := q.Bulk(ctx, c.action, options)
	if err == nil || result.Changed > 0 {
		stderr.Note(cmd, "Tasks that %s %s: %d.", wouldBeOr(options.DryRun, "are now"), c.result, result.Changed)
	}
	if result.Skipped > 0 {
		stderr.Note(cmd, "Skipped because they changed meanwhile or %s: %d.", c.skips, result.Skipped)
	}
	// 'delayq errors' shows dead tasks too, so a user may expect its filter to cancel them.
	if err == nil && result.Changed+result.Skipped == 0 && options.Error != "" && c.result == string(delayqueue.StateCancelled) {
		stderr.Note(cmd, "No waiting task has that error. Cancel does not change dead tasks; 'delayq purge' removes those.")
	}
	// A long list has pushed the first mention off the screen.
	if result.Changed > 10 && options.Undo != "" && !options.DryRun {
		noteUndo(cmd, q, options.Undo)
	}
	if options.DryRun {
		return cmp.Or(err, lines.failure)
	}
	toFinish := "Run it again to finish."
	if c.action == delayqueue.ActionShift {
		toFinish = "To finish, run it again with --continue " + options.Undo
	}
	return cmp.Or(ifStoppedHalfway(err, toFinish), lines.failure)
}

// ifStoppedHalfway gives advice for a bulk change that was interrupted, or has lost its store.
func ifStoppedHalfway(err error, toFinish string) error {
	if errors.Is(err, context.Canceled) || errors.Is(err, delayqueue.ErrOutcomeUnknown) {
		return failure.WithAdvice(err, "It stopped halfway, and may have changed a few more tasks than it has printed. "+toFinish)
	}
	return err
}

// dryRunOne does a dry run on one task. It uses a bulk dry run whose filter matches the task's ID.
func (c change) dryRunOne(ctx context.Context, q *delayqueue.Queue, id string, show func(string) error) error {
	task, err := q.Get(ctx, id)
	if err != nil {
		return err
	}
	would := task.State == delayqueue.StateCancelled && c.result == string(task.State) // twice is no error
	result, err := q.Bulk(ctx, c.action, delayqueue.BulkOptions{
		Filter: delayqueue.Filter{IDPrefix: id, State: task.State},
		DryRun: true,
		OnTask: func(t *delayqueue.Task) { would = would || t.ID == id },
	})
	switch {
	case would:
		return show(id)
	case result.Skipped > 0:
		return fmt.Errorf("%s %q %w: it skips tasks that %s", c.action, id, errWouldRefuse, c.skips)
	case err == nil || errors.Is(err, delayqueue.ErrInvalid):
		return fmt.Errorf("%s %q %w: it is %s", c.action, id, errWouldRefuse, task.State)
	default:
		return err
	}
}

var errWouldRefuse = errors.New("would change nothing")

// wouldBeOr returns the verb for a message about a change, such as "is" or, in a dry run, "would be".
func wouldBeOr(dryRun bool, present string) string {
	if dryRun {
		return "would be"
	}
	return present
}

// taskLines is the outcome of printing a line for each task of a bulk change. A failure to print
// does not stop the change.
type taskLines struct{ failure error }

// newTaskLines keeps the process alive when a reader such as head has seen enough. Otherwise the
// change would stop halfway, with nothing said.
func newTaskLines(dryRun bool) *taskLines {
	if !dryRun {
		signal.Ignore(syscall.SIGPIPE)
	}
	return new(taskLines)
}

// printed records the error, if any, from printing one line.
func (l *taskLines) printed(err error) {
	if !errors.Is(err, syscall.EPIPE) {
		l.failure = cmp.Or(l.failure, err)
	}
}
