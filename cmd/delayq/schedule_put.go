package main

import (
	"cmp"
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/delayq/delayq/cmd/delayq/internal/parse"
	"github.com/delayq/delayq/cmd/delayq/internal/stderr"
	"github.com/delayq/delayq/delayqueue"
	"github.com/delayq/delayq/delayqueue/cron"
	"github.com/delayq/delayq/delayqueue/when"
)

func newSchedulePut(a *app) *cobra.Command {
	var s delayqueue.Schedule
	var window windowFlags
	cmd := &cobra.Command{
		Use:   "put NAME EXPR [PAYLOAD | -]",
		Short: "Create or change a schedule, and print its next ticks",
		Long: `Create or change a schedule. Putting the same one again changes nothing, so every
replica may do it as it starts. A payload of - is read from standard input.

` + expressionHelp,
		Example: `  delayq schedule put report '30 2 * * MON-FRI' --zone Europe/Berlin --missed each
  delayq schedule put refresh '@every 90s' '{"cache":"prices"}' --run-on-create
  delayq schedule put sale 'cron(0 9 * * ? *)' --dialect aws --end 2031-01-01 --jitter 10m`,
		Args: arguments(2, 3, "a name, an expression in quotes and at most one payload"),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			s.Name, s.Expr = args[0], args[1]
			if s.Task.Payload, err = readPayload(cmd, args[2:]); err != nil {
				return err
			}
			if s.Start, s.End, err = window.resolve(s); err != nil {
				return err
			}
			return a.putSchedule(cmd, s)
		},
	}
	addExpressionFlags(cmd, &s.Zone, &s.Dialect)
	window.add(cmd)
	addTaskFlags(cmd, &s.Task)
	flags := cmd.Flags()
	flags.Lookup("attempts").Usage = "give up on a tick after `N` failed attempts (default: the queue's, or 3)"
	flags.Var(parse.Into((*string)(&s.Missed), parse.NonEmpty), "missed", "the `POLICY` for missed ticks: once, each or skip (default once)")
	flags.Var(parse.Into((*string)(&s.Overlap), parse.NonEmpty), "overlap",
		"the `POLICY` while an earlier tick is unfinished: skip, wait or allow (default skip, or wait with --missed each)")
	flags.Var(parse.Into(&s.Jitter, when.Duration), "jitter", "make each task due a fixed time after its tick, below this `DURATION`")
	flags.BoolVar(&s.RunOnCreate, "run-on-create", false, "also run once now, if the schedule is new")
	return cmd
}

func (a *app) putSchedule(cmd *cobra.Command, s delayqueue.Schedule) error {
	return a.withScheduleQueue(cmd, func(ctx context.Context, q *delayqueue.Queue) error {
		if err := q.PutSchedule(ctx, s); err != nil {
			return err
		}
		info, err := q.GetSchedule(ctx, s.Name)
		if err != nil {
			return err
		}
		stderr.Warn(cmd, info.Warning)
		if info.Set != "" {
			stderr.Note(cmd, "The set %s owns this schedule, so its next apply will undo any change made here.", info.Set)
		}
		return a.printer(cmd).Print(info, nextRows(info)...)
	})
}

// windowFlags bound a schedule's ticks.
type windowFlags struct{ start, end string }

func (f *windowFlags) add(cmd *cobra.Command) {
	cmd.Flags().Var(parse.Into(&f.start, parse.NonEmpty), "start", "the earliest `TIME` of a tick, by default in the schedule's zone")
	cmd.Flags().Var(parse.Into(&f.end, parse.NonEmpty), "end", "the latest `TIME` of a tick, by default in the schedule's zone; a date alone is the start of that day")
}

// resolve reads the times in the schedule's zone, which its expression may name.
func (f *windowFlags) resolve(s delayqueue.Schedule) (start, end time.Time, err error) {
	if f.start == "" && f.end == "" {
		return start, end, nil
	}
	expr, err := cron.ParseDialect(s.Expr, s.Zone, s.Dialect)
	if err != nil {
		return start, end, err
	}
	start, startErr := flagTime("start", f.start, expr.Zone(), when.Time)
	end, endErr := flagTime("end", f.end, expr.Zone(), when.Time)
	return start, end, cmp.Or(startErr, endErr)
}
