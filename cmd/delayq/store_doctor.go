package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/cmd/delayq/internal/output"
	"github.com/delayq/delayq/delayqueue/doctor"
)

func newDoctor(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "doctor",
		Short: "Check the store and its queues, and say what to fix",
		Long: `Check the store's reachability, permissions, version, alarms, space, clock and
history, and each queue's overdue tasks, consumers, schedules and index. Each
warning and failure comes with its remedy, and a failure makes the exit code 1.

It checks every queue, unless -q names one. It reads every task and changes none.`,
		Example: `  delayq doctor
  delayq doctor -q orders --json | jq 'select(.remedy)'`,
		Args: noArguments,
		RunE: func(cmd *cobra.Command, _ []string) error {
			options := doctor.Options{Prefix: a.prefix, Queue: cmd.Flag("queue").Value.String()}
			return a.withStore(cmd, func(ctx context.Context, store backend.Store) error {
				report := doctor.Check(ctx, store, options)
				switch {
				case cmd.Context().Err() != nil:
					return errors.New("interrupted")
				case report[0].Topic == doctor.TopicSettings:
					return report[0].Err
				}
				return printReport(a.printer(cmd), report)
			})
		},
	}
}

// printReport returns an error if the report holds a failure.
func printReport(printer *output.Printer, report doctor.Report) error {
	for _, f := range report {
		topic := string(f.Topic)
		if f.Queue != "" {
			topic += " (" + f.Queue + ")"
		}
		rows := []output.Row{{string(f.Level), topic, f.Summary}}
		if f.Remedy != "" {
			rows = append(rows, output.Row{"", "", "Remedy: " + f.Remedy})
		}
		if err := printer.Add(f, rows...); err != nil {
			return err
		}
	}
	if err := printer.Flush(); err != nil {
		return err
	}
	if n := report.Failures(); n > 0 {
		return fmt.Errorf("%d of %d checks failed", n, len(report))
	}
	return nil
}
