package main

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/signal"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/delayq/delayq/cmd/delayq/internal/child"
	"github.com/delayq/delayq/cmd/delayq/internal/failure"
	"github.com/delayq/delayq/cmd/delayq/internal/files"
	"github.com/delayq/delayq/cmd/delayq/internal/output"
	"github.com/delayq/delayq/delayqueue"
	"github.com/delayq/delayq/delayqueue/webhook"
)

// printingHandler hands a task back and calls stop if it cannot print.
func printingHandler(cmd *cobra.Command, stop context.CancelCauseFunc) delayqueue.Handler {
	// A closed pipe must be an error and not kill the process, so that tasks are handed back.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	printer := output.New(cmd.OutOrStdout(), true)
	return delayqueue.HandlerFunc(func(_ context.Context, task *delayqueue.Task) error {
		if err := printer.Print(task); err != nil {
			stop(fmt.Errorf("cannot print, so the remaining tasks stay queued: %w", err))
			return fmt.Errorf("%w: %w", err, delayqueue.Snooze(0))
		}
		return nil
	})
}

// webhookHandler calls stop if the URL is gone, since the consumer has nowhere else to send tasks.
func webhookHandler(cmd *cobra.Command, url, secretFile string, stop context.CancelCauseFunc) (handler delayqueue.Handler, err error) {
	secrets := strings.Fields(os.Getenv("DELAYQ_WEBHOOK_SECRET"))
	if secretFile != "" {
		if secrets, err = files.ReadSecrets(cmd, "--webhook-secret-file", secretFile, webhook.ReadSecrets); err != nil {
			return nil, err
		}
	}
	onGone := func() {
		stop(failure.WithAdvice(webhook.ErrGone, "The tasks that were not delivered are still waiting, and the 410 used none of their attempts. "+
			"Ask the endpoint's owner for the new URL, and run consume with that as --webhook."))
	}
	if handler, err = webhook.New(webhook.Options{URL: url, Secrets: secrets, OnGone: onGone}); err != nil {
		return nil, failure.WithAdvice(err, "The secret comes from --webhook-secret-file or DELAYQ_WEBHOOK_SECRET.")
	}
	return handler, nil
}

func commandHandler(cmd *cobra.Command, args []string, capture bool) (delayqueue.Handler, error) {
	command, err := child.Find(args)
	if err != nil {
		return nil, failure.Invalid("%w", err)
	}
	child.RefuseSuspension()
	return delayqueue.HandlerFunc(func(ctx context.Context, task *delayqueue.Task) error {
		options := child.Options{Env: taskEnv(task), Stdin: bytes.NewReader(task.Payload), Stdout: cmd.OutOrStdout(), Stderr: cmd.ErrOrStderr()}
		var result capturedOutput
		if capture {
			options.Stdout = &result
		}
		err := command.Run(ctx, options)
		// If the result is refused, the command has still succeeded. The consumer logs why, and stores that with the attempt.
		_ = delayqueue.SetResult(ctx, result)
		return err
	}), nil
}

// capturedOutput keeps no more than it takes to show that a result is too long. It accepts the
// rest, so that the command can finish.
type capturedOutput []byte

func (c *capturedOutput) Write(p []byte) (int, error) {
	*c = append(*c, p[:min(len(p), delayqueue.MaxResult+1-len(*c))]...)
	return len(p), nil
}

func taskEnv(t *delayqueue.Task) []string {
	return []string{
		"DELAYQ_ID=" + t.ID,
		"DELAYQ_ORIGIN=" + t.Origin,
		"DELAYQ_QUEUE=" + t.Queue,
		"DELAYQ_KIND=" + t.Kind,
		"DELAYQ_GROUP=" + t.Group,
		"DELAYQ_PRIORITY=" + strconv.Itoa(t.Priority),
		"DELAYQ_DUE=" + t.Due.UTC().Format(time.RFC3339Nano),
		"DELAYQ_SCHEDULED_FOR=" + t.ScheduledFor.UTC().Format(time.RFC3339Nano),
		"DELAYQ_ATTEMPT=" + strconv.Itoa(t.Attempt),
		"DELAYQ_TOKEN=" + strconv.FormatInt(t.Token, 10),
	}
}
