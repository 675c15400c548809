package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/delayq/delayq/cmd/delayq/internal/failure"
	"github.com/delayq/delayq/cmd/delayq/internal/files"
	"github.com/delayq/delayq/cmd/delayq/internal/output"
	"github.com/delayq/delayq/cmd/delayq/internal/progress"
	"github.com/delayq/delayq/cmd/delayq/internal/stderr"
	"github.com/delayq/delayq/delayqueue"
)

var errIDsTaken = errors.New("the queue has others with those IDs, names or patterns")

func newImport(a *app) *cobra.Command {
	var options delayqueue.ImportOptions
	cmd := &cobra.Command{
		Use:   "import [flags] [FILE]",
		Short: "Store the tasks of an export",
		Long: `Store the tasks of an export, from FILE or from standard input, in the queue that
-q names. The whole file is checked first. A task that the queue has is skipped,
so an import that was interrupted can be run again. If another task has its ID, it
is named and not stored, and the exit code is 4.`,
		Example: `  delayq import -q orders orders.jsonl`,
		Args:    oneOptionalFile,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 && files.IsTerminal(cmd.InOrStdin()) {
				return failure.Invalid("name an export file, or pipe one in")
			}
			in, err := files.Open(cmd, pathOrDash(args))
			if err != nil {
				return failure.Invalid("%w", err)
			}
			defer in.Close()
			return a.withQueue(cmd, func(ctx context.Context, q *delayqueue.Queue) error {
				bar := progress.New(cmd.ErrOrStderr(), "Importing")
				options.OnProgress = bar.Set
				options.OnRefused = func(id string) { stderr.Note(cmd, "Not stored: %s", id) }
				result, err := q.Import(ctx, in, options)
				bar.Clear()
				if err != nil && result.Tasks+result.Schedules+result.GroupRules == 0 {
					return err
				}
				summary := fmt.Sprintf("Stored %d of %s; %d already in the queue.", result.Stored, tasksPhrase(result.Tasks), result.Existing)
				if options.DryRun {
					summary = checkedPhrase(result.Tasks)
				}
				if result.Schedules > 0 {
					summary += fmt.Sprintf(" Schedules: %d, of which %d refused.", result.Schedules, result.SchedulesRefused)
				}
				if result.GroupRules > 0 {
					summary += fmt.Sprintf(" Rules of groups: %d, of which %d refused.", result.GroupRules, result.GroupRulesRefused)
				}
				printErr := a.printer(cmd).Print(result, output.Row{summary})
				if err != nil {
					stderr.Note(cmd, "Run the same import again to store the rest.")
				} else if refused := result.Refused + result.SchedulesRefused + result.GroupRulesRefused; refused > 0 {
					err = fmt.Errorf("%d not stored: %w", refused, errIDsTaken)
				}
				return cmp.Or(err, printErr)
			})
		},
	}
	cmd.Flags().BoolVar(&options.DryRun, "dry-run", false, "only check the file")
	return cmd
}
