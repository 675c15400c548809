package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strconv"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/delayq/delayq/cmd/delayq/internal/child"
	"github.com/delayq/delayq/cmd/delayq/internal/output"
	"github.com/delayq/delayq/delayqueue"
	"github.com/delayq/delayq/delayqueue/when"
)

func newConsume(a *app) *cobra.Command {
	var (
		options delayqueue.ConsumeOptions
		toPrint bool
	)
	cmd := &cobra.Command{
		Use:   "consume [flags] (--print | -- CMD [ARG...])",
		Short: "Run tasks as they fall due",
		Long: `Run tasks as they fall due. Of a queue's consumers one is elected, and the rest
stand by. If the elected one has --spread, the others that have it take a share.

CMD runs once for each attempt, with no shell. It gets the payload on standard
input, and DELAYQ_ID, DELAYQ_QUEUE, DELAYQ_KIND, DELAYQ_DUE, DELAYQ_SCHEDULED_FOR,
DELAYQ_ATTEMPT and DELAYQ_TOKEN in its environment. Exit status 0 completes the
task, and any other fails the attempt.

The first SIGINT or SIGTERM lets running tasks finish. A second exits at once.`,
		Example: `  delayq consume --print --count 1
  delayq consume -q orders --concurrency 4 -- ./close-order.sh`,
		RunE: func(cmd *cobra.Command, args []string) error {
			switch {
			case len(args) > 0 && cmd.ArgsLenAtDash() != 0:
				return invalid("put -- before the command")
			case toPrint == (len(args) > 0):
				return invalid("give either --print, or a command after --")
			case toPrint:
				return a.consumeByPrinting(cmd, options)
			default:
				return a.consumeByRunning(cmd, args, options)
			}
		},
	}
	flags := cmd.Flags()
	flags.BoolVar(&toPrint, "print", false, "print each task as a line of JSON, and complete it")
	flags.BoolVar(&options.Spread, "spread", false, "share the tasks with the other consumers that give this flag")
	flags.Var(parsed(&options.Concurrency, positiveInt), "concurrency", "run up to `N` tasks at once (default 16)")
	flags.Var(parsed(&options.Rate, positiveFloat), "rate", "start at most `N` tasks a second, such as 50 or 0.5")
	flags.Var(parsed(&options.Count, positiveInt), "count", "stop once `N` tasks are done")
	flags.Var(parsed(&options.Lease, positiveDuration), "lease", "the `DURATION` from a crash to a standby's takeover (default 10s)")
	flags.Var(parsed(&options.Grace, gracePeriod), "grace", "the `DURATION` that running tasks get after a signal (default 20s)")
	flags.Var(parsed(&options.Backoff, positiveDuration), "backoff", "the `DURATION` before a first retry, which then doubles (default 1s)")
	return cmd
}

// gracePeriod keeps zero from meaning the library's default.
func gracePeriod(text string) (time.Duration, error) {
	d, err := when.Duration(text)
	return max(d, time.Nanosecond), err
}

func (a *app) consumeByPrinting(cmd *cobra.Command, options delayqueue.ConsumeOptions) error {
	// A closed pipe must be an error and not a death, so that tasks are handed back.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	printer := output.New(cmd.OutOrStdout(), true)

	return a.withQueue(cmd, func(parent context.Context, q *delayqueue.Queue) error {
		ctx, stop := context.WithCancelCause(parent)
		defer stop(nil)
		err := q.Consume(ctx, delayqueue.HandlerFunc(func(_ context.Context, task *delayqueue.Task) error {
			if err := printer.Print(task); err != nil {
				stop(err)
				return fmt.Errorf("%w: %w", err, delayqueue.Snooze(0))
			}
			return nil
		}), options)
		if cause := context.Cause(ctx); cause != nil && !errors.Is(cause, context.Canceled) {
			return fmt.Errorf("cannot print, so the remaining tasks stay queued: %w", cause)
		}
		return err
	})
}

func (a *app) consumeByRunning(cmd *cobra.Command, args []string, options delayqueue.ConsumeOptions) error {
	command, err := child.Find(args)
	if err != nil {
		return invalid("%w", err)
	}
	child.RefuseSuspension()
	run := func(ctx context.Context, task *delayqueue.Task) error {
		return command.Run(ctx, child.Options{
			Env:    taskEnv(task),
			Stdin:  bytes.NewReader(task.Payload),
			Stdout: cmd.OutOrStdout(),
			Stderr: cmd.ErrOrStderr(),
		})
	}
	return a.withQueue(cmd, func(ctx context.Context, q *delayqueue.Queue) error {
		return q.Consume(ctx, delayqueue.HandlerFunc(run), options)
	})
}

func taskEnv(t *delayqueue.Task) []string {
	return []string{
		"DELAYQ_ID=" + t.ID,
		"DELAYQ_QUEUE=" + t.Queue,
		"DELAYQ_KIND=" + t.Kind,
		"DELAYQ_DUE=" + t.Due.UTC().Format(time.RFC3339Nano),
		"DELAYQ_SCHEDULED_FOR=" + t.ScheduledFor.UTC().Format(time.RFC3339Nano),
		"DELAYQ_ATTEMPT=" + strconv.Itoa(t.Attempt),
		"DELAYQ_TOKEN=" + strconv.FormatInt(t.Token, 10),
	}
}
