package main

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/delayq/delayq/cmd/delayq/internal/cell"
	"github.com/delayq/delayq/cmd/delayq/internal/output"
	"github.com/delayq/delayq/delayqueue"
)

func newStats(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "stats",
		Short: "Count a queue's tasks, and list its consumers",
		Example: `  delayq stats -q orders
  delayq stats --json | jq .dead`,
		Args: noArguments,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return a.withQueue(cmd, func(ctx context.Context, q *delayqueue.Queue) error {
				stats, err := q.Stats(ctx)
				if err != nil {
					return err
				}
				return a.printer(cmd).Print(stats, statsRows(stats)...)
			})
		},
	}
}

var countsHeader = output.Row{"QUEUE", "SCHEDULED", "READY", "RUNNING", "DONE", "CANCELLED", "DEAD", "OLDEST READY", "CONSUMERS", "PAUSED"}

func countsRow(s delayqueue.Stats) output.Row {
	row := output.Row{s.Queue}
	for _, n := range []int64{s.Scheduled, s.Ready, s.Running, s.Done, s.Cancelled, s.Dead} {
		row = append(row, fmt.Sprint(n))
	}
	return append(row, cell.Between(s.OldestReady, time.Now()), strconv.Itoa(len(s.Consumers)), cell.YesNo(s.Paused))
}

func statsRows(s delayqueue.Stats) []output.Row {
	rows := []output.Row{countsHeader, countsRow(s), {}}
	if len(s.Consumers) == 0 {
		return append(rows, output.Row{"No consumer is running. Start one with 'delayq consume'."})
	}
	rows = append(rows, output.Row{"CONSUMER", "STATUS", "CONCURRENCY"})
	for _, c := range s.Consumers {
		status := string(c.Status)
		if c.Working && c.Status == delayqueue.StatusStandby {
			status += ", with a share"
		}
		rows = append(rows, output.Row{c.ID, status, strconv.Itoa(c.Concurrency)})
	}
	return rows
}
