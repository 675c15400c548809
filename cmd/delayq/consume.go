package main

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/spf13/cobra"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/cmd/delayq/internal/failure"
	"github.com/delayq/delayq/cmd/delayq/internal/parse"
	"github.com/delayq/delayq/cmd/delayq/internal/web"
	"github.com/delayq/delayq/delayqueue"
	"github.com/delayq/delayq/delayqueue/metrics"
	"github.com/delayq/delayq/delayqueue/when"
)

// consumeFlags hold the flags of consume, and the handler that they choose.
type consumeFlags struct {
	options             delayqueue.ConsumeOptions
	print, capture      bool
	webhook, secretFile string
	listen              web.Flags

	handler delayqueue.Handler
}

func newConsume(a *app) *cobra.Command {
	var c consumeFlags
	cmd := &cobra.Command{
		Use:   "consume [flags] (--print | --webhook URL | -- CMD [ARG...])",
		Short: "Run tasks as they fall due",
		Long: `Run tasks as they fall due. Of a queue's consumers one is elected, and the rest
stand by. If the elected one has --spread, the others that have it take a share.

CMD runs once for each attempt, with no shell. It gets the payload on standard
input, and DELAYQ_ID, DELAYQ_ORIGIN, DELAYQ_QUEUE, DELAYQ_KIND, DELAYQ_GROUP,
DELAYQ_PRIORITY, DELAYQ_DUE, DELAYQ_SCHEDULED_FOR, DELAYQ_ATTEMPT and DELAYQ_TOKEN in
its environment. Exit status 0 completes the task, and any other fails the attempt.
With --capture, its standard output is stored as the task's result. If that is over
64 KiB, the task is done with no result, and its last attempt says so.

A webhook gets each task as a signed POST, and completes it with a 2xx. The secret
comes from --webhook-secret-file or DELAYQ_WEBHOOK_SECRET. A 410 says that the URL is
permanently gone: the consumer then leaves the tasks waiting, and exits with status 1.

The first SIGINT or SIGTERM lets running tasks finish. A second exits at once.`,
		Example: `  delayq consume --print --count 1
  delayq consume -q orders --concurrency 4 -- ./close-order.sh
  delayq consume --capture -- wc -w
  delayq consume --webhook https://shop.example/hook --webhook-secret-file secret`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := c.check(cmd, args); err != nil {
				return err
			}
			return a.consume(cmd, args, c)
		},
	}
	flags := cmd.Flags()
	flags.BoolVar(&c.print, "print", false, "print each task as a line of JSON, and complete it")
	flags.BoolVar(&c.capture, "capture", false, "store the command's standard output as the task's result, and do not print it")
	flags.BoolVar(&c.options.StopReplaced, "stop-replaced", false, "stop the attempt of a task that is replaced, rather than let it finish")
	flags.Var(parse.Into(&c.webhook, parse.NonEmpty), "webhook", "post each task to a `URL`")
	flags.Var(parse.Into(&c.secretFile, parse.NonEmpty), "webhook-secret-file", "sign with the secrets in a `FILE`, one a line")
	flags.BoolVar(&c.options.Spread, "spread", false, "share the tasks with the other consumers that give this flag")
	flags.Var(parse.Into(&c.options.Concurrency, parse.PositiveInt), "concurrency", "run up to `N` tasks at once (default 16)")
	flags.Var(parse.Into(&c.options.Rate, parse.PositiveFloat), "rate", "start at most `N` tasks a second, such as 50 or 0.5")
	flags.Var(parse.Into(&c.options.Count, parse.PositiveInt), "count", "stop once `N` tasks are done")
	flags.Var(parse.Into(&c.options.Lease, parse.PositiveDuration), "lease", "the `DURATION` from a crash until its tasks run elsewhere (default 10s)")
	flags.Var(parse.Into(&c.options.Takeover, parse.PositiveDuration), "takeover",
		"when work is overdue, replace a leader that does not answer within a `DURATION` such as 500ms")
	flags.Var(parse.Into(&c.options.Grace, gracePeriod), "grace", "the `DURATION` that running tasks get after a signal (default 20s)")
	flags.Var(parse.Into(&c.options.Backoff, parse.PositiveDuration), "backoff", "the `DURATION` before a first retry, which then doubles (default 1s)")
	c.listen.Add(cmd, monitorUsage)
	return cmd
}

// gracePeriod keeps zero from meaning the library's default.
func gracePeriod(text string) (time.Duration, error) {
	d, err := when.Duration(text)
	return max(d, time.Nanosecond), err
}

func (c consumeFlags) check(cmd *cobra.Command, args []string) error {
	ways := 0
	for _, chosen := range []bool{c.print, c.webhook != "", len(args) > 0} {
		if chosen {
			ways++
		}
	}
	switch {
	case len(args) > 0 && cmd.ArgsLenAtDash() != 0:
		return failure.Invalid("put -- before the command")
	case ways != 1:
		return failure.Invalid("give either --print, --webhook, or a command after --")
	case c.capture && len(args) == 0:
		return failure.Invalid("--capture goes with a command after --")
	case c.secretFile != "" && c.webhook == "":
		return failure.Invalid("--webhook-secret-file goes with --webhook")
	}
	return c.listen.Check()
}

func (a *app) consume(cmd *cobra.Command, args []string, c consumeFlags) error {
	return a.withStore(cmd, func(parent context.Context, store backend.Store) (err error) {
		ctx, stop := context.WithCancelCause(parent)
		defer stop(nil)
		switch {
		case c.print:
			c.handler = printingHandler(cmd, stop)
		case c.webhook != "":
			c.handler, err = webhookHandler(cmd, c.webhook, c.secretFile, stop)
		default:
			c.handler, err = commandHandler(cmd, args, c.capture)
		}
		switch {
		case err != nil:
			return err
		case c.listen.Address != "":
			err = a.consumeMonitored(ctx, cmd, store, c)
		default:
			err = a.consumeOn(ctx, cmd, store, c)
		}
		if cause := context.Cause(ctx); cause != nil && !errors.Is(cause, context.Canceled) {
			return cause
		}
		return err
	})
}

func (a *app) consumeOn(ctx context.Context, cmd *cobra.Command, store backend.Store, c consumeFlags) error {
	q, err := a.openQueue(cmd, store, queueName(cmd))
	if err != nil {
		return err
	}
	defer q.Close()
	return q.Consume(ctx, c.handler, c.options)
}

// consumeMonitored serves metrics and probes until the consumer has drained.
func (a *app) consumeMonitored(ctx context.Context, cmd *cobra.Command, store backend.Store, c consumeFlags) error {
	collector, err := metrics.New(store, metrics.Options{Prefix: a.prefix, Queues: []string{queueName(cmd)}})
	if err != nil {
		return err
	}
	server, err := c.listen.Open(cmd)
	if err != nil {
		return err
	}
	defer server.Close()

	var status atomic.Value
	status.Store(delayqueue.StatusDisconnected)
	c.options.OnStatus = func(s delayqueue.ConsumerStatus) { status.Store(s) }
	server.Monitor(withBuildInfo(collector), func(context.Context) error {
		if s := status.Load(); s != delayqueue.StatusLeader && s != delayqueue.StatusStandby {
			return fmt.Errorf("the consumer is %s", s)
		}
		return nil
	})

	defer server.ServeInBackground(ctx)()
	return a.consumeOn(ctx, cmd, collector.Store(), c)
}
