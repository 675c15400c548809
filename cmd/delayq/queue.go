package main

import (
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/cmd/delayq/internal/cell"
	"github.com/delayq/delayq/cmd/delayq/internal/failure"
	"github.com/delayq/delayq/cmd/delayq/internal/output"
	"github.com/delayq/delayq/cmd/delayq/internal/parse"
	"github.com/delayq/delayq/cmd/delayq/internal/stderr"
	"github.com/delayq/delayq/delayqueue"
)

func newQueue(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "queue",
		Short: "Set and show a queue's defaults, or delete the queue",
		Example: `  delayq queue set -q orders --attempts 5
  delayq queue show -q orders
  delayq queue delete -q orders --yes`,
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			return failure.Invalid("give set, show or delete; 'delayq queues' lists the queues")
		},
	}
	cmd.AddCommand(newQueueSet(a), newQueueShow(a), newQueueDelete(a))
	return cmd
}

var noQueueArgument = arguments(0, 0, "no arguments (name the queue with -q)")

func newQueueSet(a *app) *cobra.Command {
	var change delayqueue.DefaultsChange
	cmd := &cobra.Command{
		Use:   "set",
		Short: "Store defaults for the queue's tasks",
		Long: `Store the defaults that are given, leave the others, and print them all. The value
"default" goes back to the built-in one.

A task's or a schedule's own value still wins. Running processes use the new defaults
within five seconds. Tasks that are stored keep their attempts and timeout, and those
that have finished keep their retention.`,
		Example: `  delayq queue set -q orders --attempts 5 --timeout 2m --retention 7d
  delayq queue set -q orders --timeout default`,
		Args: noQueueArgument,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if change.MaxAttempts == nil && change.Timeout == nil && change.Retention == nil {
				return failure.Invalid("give --attempts, --timeout or --retention")
			}
			return a.withQueue(cmd, func(ctx context.Context, q *delayqueue.Queue) error {
				if err := q.SetDefaults(ctx, change); err != nil {
					return err
				}
				settings, err := q.Settings(ctx)
				if err != nil {
					return failure.WithAdvice(err, "The defaults were stored.")
				}
				return a.printSettings(cmd, settings)
			})
		},
	}
	flags := cmd.Flags()
	flags.Var(parse.Into(&change.MaxAttempts, orBuiltIn(parse.PositiveInt)), "attempts", "give up on a task after `N` failed attempts")
	flags.Var(parse.Into(&change.Timeout, orBuiltIn(parse.PositiveDuration)), "timeout", "the `DURATION` that one attempt may take")
	flags.Var(parse.Into(&change.Retention, orBuiltIn(parse.PositiveDuration)), "retention", "keep a done or cancelled task for a `DURATION`, 1m at least")
	return cmd
}

// orBuiltIn also reads "default", as the zero value that removes a stored default.
func orBuiltIn[T any](read func(string) (T, error)) func(string) (*T, error) {
	return func(text string) (*T, error) {
		if text == "default" {
			return new(T), nil
		}
		value, err := read(text)
		if err != nil {
			return nil, fmt.Errorf(`%w; "default" goes back to the built-in value`, err)
		}
		return &value, nil
	}
}

func newQueueShow(a *app) *cobra.Command {
	return &cobra.Command{
		Use:     "show",
		Short:   "Show the queue's defaults, and whether each is stored or built in",
		Example: "  delayq queue show -q orders --json",
		Args:    noQueueArgument,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return a.withStore(cmd, func(ctx context.Context, store backend.Store) error { return a.showQueue(ctx, cmd, store) })
		},
	}
}

func (a *app) showQueue(ctx context.Context, cmd *cobra.Command, store backend.Store) error {
	q, err := a.openQueue(cmd, store, queueName(cmd))
	if err != nil {
		return err
	}
	defer q.Close()
	settings, err := q.Settings(ctx)
	if err != nil {
		return err
	}
	if settings.Stored == (delayqueue.StoredSettings{}) && !a.json {
		// An error only loses the hint. The login may be limited to this queue.
		if names, err := delayqueue.Queues(ctx, store, a.queueOptions(cmd)); err == nil && !slices.Contains(names, q.Name()) {
			stderr.Note(cmd, "There is no queue %s yet, so these are the built-in defaults. 'delayq queues' shows the names.", q.Name())
		}
	}
	return a.printSettings(cmd, settings)
}

func (a *app) printSettings(cmd *cobra.Command, s delayqueue.Settings) error {
	if s.Deleting {
		stderr.Warn(cmd, "the queue is being deleted, and runs no task; if that was interrupted, run 'delayq queue delete' again")
	}
	return a.printer(cmd).Print(s,
		output.Row{"Queue:", s.Queue},
		output.Row{"Attempts:", settingCell(s.MaxAttempts, s.Stored.MaxAttempts)},
		output.Row{"Timeout:", settingCell(s.Timeout, s.Stored.Timeout)},
		output.Row{"Retention:", settingCell(s.Retention, s.Stored.Retention)},
		output.Row{"Max retained:", settingCell(s.MaxRetained, s.Stored.MaxRetained)},
		output.Row{"Paused:", cell.YesNo(s.Paused)},
	)
}

func settingCell[T ~int | ~int64](value T, stored bool) string {
	if stored {
		return fmt.Sprint(value, " (stored)")
	}
	return fmt.Sprint(value, " (built in)")
}
