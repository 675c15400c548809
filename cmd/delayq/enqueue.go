package main

import (
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/delayq/delayq/cmd/delayq/internal/output"
	"github.com/delayq/delayq/delayqueue"
)

func newEnqueue(a *app) *cobra.Command {
	var (
		request delayqueue.Request
		due     dueFlags
		replace bool
	)
	cmd := &cobra.Command{
		Use:   "enqueue [flags] [PAYLOAD | -]",
		Short: "Add a task, and print its ID",
		Long: `Add a task, and print its ID once it is stored. It is due now unless --in or --at
says otherwise. A payload of - is read from standard input.`,
		Example: `  delayq enqueue --id close-42 --kind close --in 30m '{"order":42}'
  delayq enqueue --at '2030-03-04 09:00' --zone Europe/Berlin - < report.json`,
		Args: arguments(0, 1, "at most one payload (quote it if it has spaces)"),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if request.At, err = due.resolve(cmd); err != nil {
				return err
			}
			if request.Payload, err = readPayload(cmd, args); err != nil {
				return err
			}
			if replace {
				request.IfExists = delayqueue.Replace
			}
			return a.withQueue(cmd, func(ctx context.Context, q *delayqueue.Queue) error {
				task, err := q.Enqueue(ctx, request)
				if err != nil {
					return err
				}
				return a.printer(cmd).Print(task, output.Row{task.ID})
			})
		},
	}
	cmd.Flags().Var(parsed(&request.ID, nonEmpty), "id", "the task's `ID` (default a new UUID)")
	cmd.Flags().BoolVar(&replace, "replace", false, "replace an unfinished task that has this ID")
	due.add(cmd)
	addTaskFlags(cmd, &request)
	return cmd
}

// readPayload returns the optional argument, or standard input if that is "-".
func readPayload(cmd *cobra.Command, args []string) ([]byte, error) {
	switch {
	case len(args) == 0:
		return nil, nil
	case args[0] != "-":
		return []byte(args[0]), nil
	}
	var payload []byte
	done := make(chan error, 1)
	go func() { // a read cannot be interrupted, so on Ctrl-C it is left behind
		var err error
		payload, err = io.ReadAll(io.LimitReader(cmd.InOrStdin(), delayqueue.MaxPayload+1))
		done <- err
	}()
	select {
	case <-cmd.Context().Done():
		return nil, cmd.Context().Err()
	case err := <-done:
		if err != nil {
			return nil, fmt.Errorf("read the payload: %w", err)
		}
	}
	if len(payload) > delayqueue.MaxPayload {
		return nil, invalid("the payload is over the limit of %d bytes (%d KiB); store it elsewhere and pass a reference",
			delayqueue.MaxPayload, delayqueue.MaxPayload>>10)
	}
	return payload, nil
}
