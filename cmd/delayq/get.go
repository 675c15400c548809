package main

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/delayq/delayq/cmd/delayq/internal/output"
	"github.com/delayq/delayq/delayqueue"
)

const getPayloadWidth = 2000

func newGet(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "get ID",
		Short: "Show a task and its attempts",
		Example: `  delayq get close-42
  delayq get close-42 --json | jq -r .payload`,
		Args: oneID,
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.withQueue(cmd, func(ctx context.Context, q *delayqueue.Queue) error {
				task, err := q.Get(ctx, args[0])
				if err != nil {
					return err
				}
				return a.printer(cmd).Print(task, slices.Concat(detailRows(task), historyRows(task.History))...)
			})
		},
	}
}

func detailRows(t *delayqueue.Task) []output.Row {
	rows := []output.Row{
		{"ID:", t.ID},
		{"Queue:", t.Queue},
		{"Kind:", cmp.Or(t.Kind, blank)},
		{"State:", string(t.State)},
		{"Due:", dueCell(t)},
		{"Scheduled for:", timeCell(t.ScheduledFor)},
		{"Attempts:", attemptsCell(t)},
		{"Timeout:", t.Timeout.String()},
		{"Revision:", strconv.FormatInt(t.Revision, 10)},
	}
	if t.State == delayqueue.StateRunning {
		rows = append(rows, output.Row{"Consumer:", t.Consumer}, output.Row{"Started:", timeCell(t.Started)})
	}
	for _, name := range slices.Sorted(maps.Keys(t.Headers)) {
		rows = append(rows, output.Row{"Header:", name + "=" + t.Headers[name]})
	}
	return append(rows, output.Row{"Payload:", payloadCell(t.Payload, getPayloadWidth)})
}

func historyRows(history []delayqueue.Attempt) []output.Row {
	if len(history) == 0 {
		return nil
	}
	rows := []output.Row{{}, {"ATTEMPT", "OUTCOME", "ENDED", "CONSUMER", "ERROR"}}
	for _, a := range history {
		rows = append(rows, output.Row{strconv.Itoa(a.Number), string(a.Outcome), timeCell(a.Ended), a.Consumer, cmp.Or(a.Error, blank)})
	}
	return rows
}
