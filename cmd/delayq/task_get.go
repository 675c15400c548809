package main

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/delayq/delayq/cmd/delayq/internal/cell"
	"github.com/delayq/delayq/cmd/delayq/internal/output"
	"github.com/delayq/delayq/delayqueue"
)

const getPayloadWidth = 2000

func newGet(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "get ID",
		Short: "Show a task, its attempts, and why it is waiting",
		Example: `  delayq get close-42
  delayq get close-42 --json | jq -r .payload`,
		Args: oneID,
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.withQueue(cmd, func(ctx context.Context, q *delayqueue.Queue) error {
				task, err := q.Get(ctx, args[0])
				if err != nil {
					return err
				}
				return a.printTask(cmd, task)
			})
		},
	}
}

func (a *app) printTask(cmd *cobra.Command, task *delayqueue.Task) error {
	return a.printer(cmd).Print(task, slices.Concat(detailRows(task), timelineRows(task))...)
}

// reasonHints explain each reason for waiting.
var reasonHints = map[delayqueue.Reason]string{
	delayqueue.ReasonNotDue:           "'delayq reschedule' moves it",
	delayqueue.ReasonBackingOff:       "its last attempt did not succeed",
	delayqueue.ReasonSnoozed:          "its handler asked to run it later",
	delayqueue.ReasonNoHandler:        "the consumer knows no such kind",
	delayqueue.ReasonPaused:           "'delayq resume' lets the queue run",
	delayqueue.ReasonGroupPaused:      "'delayq group list' shows the pause, and 'delayq group resume' ends it",
	delayqueue.ReasonGroupOrder:       "its group runs one task at a time, and another must finish first",
	delayqueue.ReasonGroupConcurrency: "its group is running as many tasks as its rule allows",
	delayqueue.ReasonGroupRate:        "its group is starting tasks as fast as its rule allows",
	delayqueue.ReasonNoConsumer:       "start one with 'delayq consume'",
	delayqueue.ReasonConsumerFull:     "every handler is busy; raise its --concurrency",
	delayqueue.ReasonInLine:           "behind earlier tasks, a rate limit, or a takeover",
}

func detailRows(t *delayqueue.Task) []output.Row {
	rows := []output.Row{{"ID:", t.ID}, {"Queue:", t.Queue}, {"Kind:", cmp.Or(t.Kind, cell.Blank)}}
	rows = append(rows, groupAndPriorityRows(t.Group, t.Priority)...)
	rows = append(rows, output.Row{"State:", string(t.State)})
	if t.Reason != "" {
		rows = append(rows, output.Row{"Reason:", cell.Reason(t.Reason) + " (" + reasonHints[t.Reason] + ")"})
	}
	if t.WaitsFor != "" {
		rows = append(rows, output.Row{"Waits for:", t.WaitsFor})
	}
	rows = append(rows, output.Row{"Due:", cell.Due(t)}, output.Row{"Scheduled for:", cell.Time(t.ScheduledFor)})
	if !t.NotAfter.IsZero() {
		rows = append(rows, output.Row{"Not after:", cell.Time(t.NotAfter)})
	}
	rows = append(rows,
		output.Row{"Attempts:", cell.Attempts(t)},
		output.Row{"Timeout:", t.Timeout.String()},
		output.Row{"Revision:", strconv.FormatInt(t.Revision, 10)},
	)
	rows = append(rows, headerAndPayloadRows(t.Headers, t.Payload)...)
	if len(t.Checkpoint) > 0 {
		rows = append(rows, output.Row{"Checkpoint:", cell.Payload(t.Checkpoint, getPayloadWidth)})
	}
	if len(t.Result) > 0 {
		rows = append(rows, output.Row{"Result:", cell.Payload(t.Result, getPayloadWidth)})
	}
	return rows
}

// groupAndPriorityRows has a row for each of the two that is set.
func groupAndPriorityRows(group string, priority int) (rows []output.Row) {
	if group != "" {
		rows = append(rows, output.Row{"Group:", group})
	}
	if priority != 0 {
		rows = append(rows, output.Row{"Priority:", strconv.Itoa(priority)})
	}
	return rows
}

func headerAndPayloadRows(headers map[string]string, payload []byte) (rows []output.Row) {
	for _, name := range slices.Sorted(maps.Keys(headers)) {
		rows = append(rows, output.Row{"Header:", name + "=" + headers[name]})
	}
	return append(rows, output.Row{"Payload:", cell.Payload(payload, getPayloadWidth)})
}

// timelineRows show the ended attempts, and then the one that is running.
func timelineRows(t *delayqueue.Task) []output.Row {
	attempts := t.History
	if t.State == delayqueue.StateRunning {
		attempts = append(attempts, delayqueue.Attempt{Number: t.Attempt, Consumer: t.Consumer, Due: t.Due, Started: t.Started, Outcome: "running"})
	}
	if len(attempts) == 0 {
		return nil
	}
	rows := []output.Row{{}, {"ATTEMPT", "OUTCOME", "STARTED", "LATE", "TOOK", "CONSUMER", "ERROR"}}
	for _, a := range attempts {
		rows = append(rows, output.Row{
			strconv.Itoa(a.Number), string(a.Outcome), cell.Time(a.Started), cell.Between(a.Due, a.Started), cell.Between(a.Started, a.Ended),
			cmp.Or(a.Consumer, cell.Blank), cmp.Or(a.Error, cell.Blank),
		})
	}
	return rows
}
