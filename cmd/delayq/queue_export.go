package main

import (
	"context"
	"io"

	"github.com/spf13/cobra"

	"github.com/delayq/delayq/cmd/delayq/internal/failure"
	"github.com/delayq/delayq/cmd/delayq/internal/files"
	"github.com/delayq/delayq/cmd/delayq/internal/progress"
	"github.com/delayq/delayq/cmd/delayq/internal/stderr"
	"github.com/delayq/delayq/delayqueue"
)

func newExport(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "export [FILE]",
		Short: "Write the unfinished and dead tasks, for import",
		Long: `Write the queue's unfinished and dead tasks as JSON Lines, to FILE or to standard
output. A running task is written as waiting. FILE is replaced only once the
export is whole. The queue is left as it is.`,
		Example: `  delayq export -q orders orders.jsonl
  delayq export | delayq import --store etcd://new-host:2379`,
		Args: oneOptionalFile,
		RunE: func(cmd *cobra.Command, args []string) error {
			path := pathOrDash(args)
			if path == "-" && files.IsTerminal(cmd.OutOrStdout()) {
				return failure.Invalid("an export is not for a terminal; name a file, or pipe it")
			}
			return a.withQueue(cmd, func(ctx context.Context, q *delayqueue.Queue) error {
				result, err := exportTo(ctx, cmd, q, path)
				if err == nil {
					stderr.Note(cmd, "Exported %s.", tasksPhrase(result.Tasks))
				}
				return err
			})
		},
	}
}

func exportTo(ctx context.Context, cmd *cobra.Command, q *delayqueue.Queue, path string) (result delayqueue.ExportResult, err error) {
	bar := progress.New(cmd.ErrOrStderr(), "Exporting")
	defer bar.Clear()
	write := func(w io.Writer) (err error) {
		result, err = q.Export(ctx, w, delayqueue.ExportOptions{OnProgress: bar.Count})
		return err
	}
	if path == "-" {
		err = write(cmd.OutOrStdout())
	} else {
		err = files.Replace(path, write)
	}
	return result, err
}
