package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/delayq/delayq/cmd/delayq/internal/failure"
	"github.com/delayq/delayq/cmd/delayq/internal/files"
	"github.com/delayq/delayq/cmd/delayq/internal/parse"
	"github.com/delayq/delayq/cmd/delayq/internal/stderr"
	"github.com/delayq/delayq/delayqueue"
	"github.com/delayq/delayq/delayqueue/schedulefile"
)

func newScheduleApply(a *app) *cobra.Command {
	var reading schedulefile.Options
	var options delayqueue.ApplyOptions
	cmd := &cobra.Command{
		Use:   "apply (FILE | -)",
		Short: "Make a set of schedules match a YAML or JSON file, or a crontab",
		Long: `Make a set's stored schedules match a file, and print what has changed. The whole
file is checked first. Applying the same file again writes nothing.

A YAML or JSON file lists schedules with the fields of the HTTP API:

  schedules:
    - name: report
      expr: "30 2 * * MON-FRI"
      zone: Europe/Berlin
      payload: {format: pdf}

In a crontab each command becomes a payload, CRON_TZ gives the zone of the lines
below it, and a comment such as "# name: backup" names the next command.`,
		Example: `  delayq schedule apply schedules.yaml --prune --dry-run
  delayq schedule apply schedules.yaml --prune --set billing --version 42
  crontab -l | delayq schedule apply - --set web1 --zone Europe/Berlin`,
		Args: arguments(1, 1, "one file, or - for standard input"),
		RunE: func(cmd *cobra.Command, args []string) error {
			if options.AllowEmpty && !options.Prune {
				return failure.Invalid("--yes goes with --prune")
			}
			return listProblems(cmd, a.applyScheduleFile(cmd, args[0], reading, options))
		},
	}
	flags := cmd.Flags()
	flags.Var(parse.Into(&reading.Set, parse.NonEmpty), "set", "the `NAME` of the set that owns the schedules (default the file's, or \""+delayqueue.DefaultSet+"\")")
	flags.Var(parse.Into(&reading.Version, parse.Optional(parse.SetVersion)), "version", "a number `N` that rises with each change; a lower one than the set has changes nothing (default the file's, or 0)")
	flags.Var(parse.Into(&reading.Zone, parse.NonEmpty), "zone", "the `ZONE` of the schedules that name none, such as Europe/Berlin or UTC")
	flags.BoolVar(&options.Prune, "prune", false, "delete the set's schedules that the file does not list")
	flags.BoolVar(&options.AllowEmpty, "yes", false, "confirm that --prune may delete all the set's schedules if the file lists none")
	flags.BoolVar(&options.ResetVersion, "reset-version", false, "apply the file even if the set has a higher version, and lower that to the file's")
	flags.BoolVar(&options.DryRun, "dry-run", false, "print what would change, and change nothing")
	return cmd
}

func (a *app) applyScheduleFile(cmd *cobra.Command, path string, reading schedulefile.Options, options delayqueue.ApplyOptions) error {
	in, err := files.Open(cmd, path)
	if err != nil {
		return failure.Invalid("%w", err)
	}
	defer in.Close()
	file, err := schedulefile.Read(in, reading)
	if err != nil {
		return err
	}
	for _, warning := range file.Warnings {
		stderr.Warn(cmd, warning.Error())
	}
	if len(file.Set.Schedules) == 0 && options.Prune && !options.AllowEmpty {
		refusal := fmt.Sprintf("the file lists no schedules, so --prune would delete all of the set %s; add --yes if you mean that", file.Set.Name)
		if !options.DryRun {
			return failure.Invalid("%s", refusal)
		}
		stderr.Warn(cmd, refusal)
	}
	return a.withScheduleQueue(cmd, func(ctx context.Context, q *delayqueue.Queue) error {
		result, err := file.Apply(ctx, q, options)
		if errors.Is(err, delayqueue.ErrOutcomeUnknown) {
			return failure.WithAdvice(err, "A part of the file may have been applied. Run the same command again to finish.")
		}
		if err != nil {
			return err
		}
		return a.printApplied(cmd, file, appliedSet{ApplyResult: result, Queue: q.Name(), DryRun: options.DryRun})
	})
}

// listProblems prints the bad lines that an error has, and returns a short error in its place.
func listProblems(cmd *cobra.Command, err error) error {
	bad, ok := errors.AsType[*schedulefile.InvalidError](err)
	if !ok {
		return err
	}
	for _, problem := range bad.Lines {
		stderr.Note(cmd, "%v", withZoneHint(problem))
	}
	if bad.More {
		return failure.Invalid("nothing was changed; the file has the problems above, and more")
	}
	return failure.Invalid("nothing was changed; correct the lines above")
}
