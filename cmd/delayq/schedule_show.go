package main

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/delayq/delayq/cmd/delayq/internal/output"
	"github.com/delayq/delayq/delayqueue"
	"github.com/delayq/delayq/delayqueue/when"
)

func newScheduleGet(a *app) *cobra.Command {
	return &cobra.Command{
		Use:     "get NAME",
		Short:   "Show a schedule, its last result, its next ticks and those not run",
		Example: "  delayq schedule get report",
		Args:    oneSchedule,
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.withQueue(cmd, func(ctx context.Context, q *delayqueue.Queue) error {
				s, err := q.GetSchedule(ctx, args[0])
				if err != nil {
					return err
				}
				return a.printer(cmd).Print(s, slices.Concat(scheduleRows(s), nextRows(s), pastRows(s), skipRows(s))...)
			})
		},
	}
}

func scheduleRows(s *delayqueue.ScheduleInfo) []output.Row {
	rows := []output.Row{
		{"Name:", s.Name},
		{"Queue:", s.Queue},
		{"Expression:", s.Expr},
		{"Zone:", cmp.Or(s.Zone, blank)},
		{"If missed:", string(s.Missed)},
		{"If overlapping:", string(s.Overlap)},
		{"Kind:", cmp.Or(s.Task.Kind, blank)},
	}
	rows = append(rows, groupAndPriorityRows(s.Task.Group, s.Task.Priority)...)
	rows = append(rows, output.Row{"Attempts:", fmt.Sprint(s.Task.MaxAttempts)}, output.Row{"Timeout:", s.Task.Timeout.String()})
	for _, name := range slices.Sorted(maps.Keys(s.Task.Headers)) {
		rows = append(rows, output.Row{"Header:", name + "=" + s.Task.Headers[name]})
	}
	return append(rows, output.Row{"Payload:", payloadCell(s.Task.Payload, getPayloadWidth)})
}

// nextRows always has a row, which says so if no tick is to come.
func nextRows(s *delayqueue.ScheduleInfo) []output.Row {
	rows := []output.Row{{"Next:", nextCell(s)}}
	for _, tick := range s.Next[min(1, len(s.Next)):] {
		rows = append(rows, output.Row{"Then:", tickCell(s, tick)})
	}
	return rows
}

func nextCell(s *delayqueue.ScheduleInfo) string {
	switch {
	case s.Paused:
		return "paused"
	case len(s.Next) == 0:
		return blank
	default:
		return tickCell(s, s.Next[0])
	}
}

// tickCell shows a tick in its schedule's zone, where it reads as the expression does.
func tickCell(s *delayqueue.ScheduleInfo, tick time.Time) string {
	zone, err := when.Zone(s.Zone)
	if err != nil || tick.IsZero() {
		return timeCell(tick)
	}
	return tick.In(zone).Format(timeLayout)
}

func pastRows(s *delayqueue.ScheduleInfo) []output.Row {
	rows := []output.Row{{"Last tick:", tickCell(s, s.LastTick)}}
	if t := s.LastTask; t != nil {
		rows = append(rows, output.Row{"Last task:", t.ID + " is " + string(t.State)})
		if n := len(t.History); n > 0 && t.History[n-1].Error != "" {
			rows = append(rows, output.Row{"Last error:", t.History[n-1].Error})
		}
	}
	return append(rows, output.Row{"Not run:", fmt.Sprint(s.NotRun)})
}

func skipRows(s *delayqueue.ScheduleInfo) []output.Row {
	if len(s.Skips) == 0 {
		return nil
	}
	rows := []output.Row{{}, {"NOT RUN", "REASON", "FIRST", "LAST"}}
	for _, skip := range s.Skips {
		rows = append(rows, output.Row{fmt.Sprint(skip.Count), string(skip.Reason), tickCell(s, skip.First), tickCell(s, skip.Last)})
	}
	return rows
}

func newScheduleList(a *app) *cobra.Command {
	return &cobra.Command{
		Use:     "list",
		Short:   "List the schedules",
		Example: "  delayq schedule list --json",
		Args:    noArguments,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return a.withQueue(cmd, func(ctx context.Context, q *delayqueue.Queue) error {
				count, err := printSchedules(ctx, a.printer(cmd), q)
				if err == nil && count == 0 && !a.json {
					fmt.Fprintf(cmd.ErrOrStderr(), "No schedules found in queue %s.\n", q.Name())
				}
				return err
			})
		},
	}
}

// printSchedules returns how many schedules it printed.
func printSchedules(ctx context.Context, p *output.Printer, q *delayqueue.Queue) (count int, err error) {
	table := p.Table(output.Row{"NAME", "EXPRESSION", "ZONE", "GROUP", "PRIORITY", "NEXT", "LAST TICK", "NOT RUN"}, "GROUP", "PRIORITY")
	for s, err := range q.Schedules(ctx) {
		if err != nil {
			return count, err
		}
		row := output.Row{
			s.Name, s.Expr, cmp.Or(s.Zone, blank), cmp.Or(s.Task.Group, blank), numberCell(s.Task.Priority),
			nextCell(s), tickCell(s, s.LastTick), fmt.Sprint(s.NotRun),
		}
		if err := table.Add(s, row); err != nil {
			return count, err
		}
		count++
	}
	return count, table.Flush()
}
