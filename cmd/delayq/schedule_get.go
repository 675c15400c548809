package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/delayq/delayq/cmd/delayq/internal/cell"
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
				return a.printer(cmd).Print(s, slices.Concat(scheduleRows(s), taskRows(s), nextRows(s), pastRows(s), skipRows(s))...)
			})
		},
	}
}

// scheduleRows leaves out what most schedules do not have.
func scheduleRows(s *delayqueue.ScheduleInfo) []output.Row {
	return slices.Concat(
		[]output.Row{{"Name:", s.Name}, {"Queue:", s.Queue}},
		rowIfSet("Set:", s.Set),
		[]output.Row{{"Expression:", s.Expr}},
		rowIfSet("Dialect:", string(s.Dialect)),
		rowIfSet("Warning:", s.Warning),
		[]output.Row{{"Zone:", cmp.Or(s.Zone, cell.Blank)}},
		rowIfSet("Start:", tickCell(s, s.Start)),
		rowIfSet("End:", tickCell(s, s.End)),
		rowIfSet("Jitter:", jitterCell(s)),
		[]output.Row{{"If missed:", string(s.Missed)}, {"If overlapping:", string(s.Overlap)}},
	)
}

func rowIfSet(label, text string) []output.Row {
	if text == "" || text == cell.Blank {
		return nil
	}
	return []output.Row{{label, text}}
}

func jitterCell(s *delayqueue.ScheduleInfo) string {
	if s.Jitter == 0 {
		return cell.Blank
	}
	return fmt.Sprintf("%v (offset %v)", s.Jitter, s.Offset.Truncate(time.Millisecond))
}

func taskRows(s *delayqueue.ScheduleInfo) []output.Row {
	rows := []output.Row{{"Kind:", cmp.Or(s.Task.Kind, cell.Blank)}}
	rows = append(rows, groupAndPriorityRows(s.Task.Group, s.Task.Priority)...)
	rows = append(rows, output.Row{"Attempts:", fmt.Sprint(s.Task.MaxAttempts)}, output.Row{"Timeout:", s.Task.Timeout.String()})
	return append(rows, headerAndPayloadRows(s.Task.Headers, s.Task.Payload)...)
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
	case s.Ended:
		return "ended"
	case s.Paused:
		return "paused"
	case len(s.Next) == 0:
		return cell.Blank
	default:
		return tickCell(s, s.Next[0])
	}
}

// tickCell shows a tick in its schedule's zone, where it reads as the expression does.
func tickCell(s *delayqueue.ScheduleInfo, tick time.Time) string {
	zone, err := when.Zone(s.Zone)
	if err != nil || tick.IsZero() {
		return cell.Time(tick)
	}
	return tick.In(zone).Format(cell.TimeLayout)
}

func pastRows(s *delayqueue.ScheduleInfo) []output.Row {
	rows := append(rowIfSet("Behind:", overdueCell(s)), output.Row{"Last tick:", tickCell(s, s.LastTick)})
	if t := s.LastTask; t != nil {
		rows = append(rows, output.Row{"Last task:", t.ID + " is " + string(t.State)})
		if n := len(t.History); n > 0 && t.History[n-1].Error != "" {
			rows = append(rows, output.Row{"Last error:", t.History[n-1].Error})
		}
	}
	return append(rows, output.Row{"Not run:", fmt.Sprint(s.NotRun)})
}

var overdueReasons = map[delayqueue.OverdueReason]string{
	delayqueue.OverdueNoConsumer: "no consumer is running",
	delayqueue.OverdueOldLeader:  "the leading consumer is of release 1, which cannot tick this schedule",
	delayqueue.OverdueOverlap:    "an earlier task is unfinished",
}

// maxOverdueCounted is where [delayqueue.ScheduleInfo.Overdue] stops.
const maxOverdueCounted = 1000

func overdueCell(s *delayqueue.ScheduleInfo) string {
	switch reason := cmp.Or(overdueReasons[s.OverdueReason], "the consumer has not caught up"); s.Overdue {
	case 0:
		return cell.Blank
	case maxOverdueCounted:
		return fmt.Sprintf("%d or more overdue: %s", s.Overdue, reason)
	default:
		return fmt.Sprintf("%d overdue: %s", s.Overdue, reason)
	}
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
