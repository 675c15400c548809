package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/delayq/delayq/cmd/delayq/internal/failure"
	"github.com/delayq/delayq/cmd/delayq/internal/output"
	"github.com/delayq/delayq/delayqueue"
)

var oneSchedule = arguments(1, 1, "one schedule's name")

func newSchedule(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "schedule",
		Short: "Make a task at each tick of a cron expression",
		Long: `A schedule is stored in its queue, and yields one task a tick however many replicas
register it. The elected consumer makes the tasks, so 'delayq consume' must be running.`,
		Example: `  delayq schedule put report '30 2 * * *' --zone Europe/Berlin
  delayq schedule get report
  delayq schedule apply schedules.yaml --prune`,
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			return failure.Invalid("give put, apply, get, list, delete, pause, resume, run or next")
		},
	}
	cmd.AddCommand(
		newSchedulePut(a), newScheduleApply(a), newScheduleGet(a), newScheduleList(a), newScheduleDelete(a),
		newSchedulePause(a), newScheduleResume(a), newScheduleRun(a), newScheduleNext(a),
	)
	return cmd
}

func newScheduleRun(a *app) *cobra.Command {
	return &cobra.Command{
		Use:     "run NAME",
		Short:   "Add a schedule's task now, and print its ID",
		Long:    "Add a schedule's task now, even if it is paused or an earlier task is unfinished.",
		Example: "  delayq schedule run report",
		Args:    oneSchedule,
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.withQueue(cmd, func(ctx context.Context, q *delayqueue.Queue) error {
				task, err := q.RunSchedule(ctx, args[0])
				if err != nil {
					return err
				}
				return a.printer(cmd).Print(task, output.Row{task.ID})
			})
		},
	}
}

func newScheduleDelete(a *app) *cobra.Command {
	return &cobra.Command{
		Use:     "delete NAME",
		Short:   "Delete a schedule, and leave the tasks that it has made",
		Example: "  delayq schedule delete report",
		Args:    oneSchedule,
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.changeSchedule(cmd, args[0], (*delayqueue.Queue).DeleteSchedule, "deleted")
		},
	}
}

func newSchedulePause(a *app) *cobra.Command {
	return &cobra.Command{
		Use:     "pause NAME",
		Short:   "Stop a schedule's ticks",
		Example: "  delayq schedule pause report",
		Args:    oneSchedule,
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.changeSchedule(cmd, args[0], (*delayqueue.Queue).PauseSchedule, "paused")
		},
	}
}

func newScheduleResume(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "resume NAME",
		Short: "Let a paused schedule tick again",
		Long: `Let a paused schedule tick again. The ticks of the pause are counted, and not run.
This also brings back a schedule that a wrong clock has moved into the future.`,
		Example: "  delayq schedule resume report",
		Args:    oneSchedule,
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.changeSchedule(cmd, args[0], (*delayqueue.Queue).ResumeSchedule, "active")
		},
	}
}

// changedSchedule is what schedule delete, pause and resume print.
type changedSchedule struct {
	Name  string `json:"name"`
	Queue string `json:"queue"`
	State string `json:"state"`
}

// scheduleChange is a method of a queue that takes a schedule's name.
type scheduleChange func(*delayqueue.Queue, context.Context, string) error

func (a *app) changeSchedule(cmd *cobra.Command, name string, change scheduleChange, state string) error {
	return a.withQueue(cmd, func(ctx context.Context, q *delayqueue.Queue) error {
		if err := change(q, ctx, name); err != nil {
			return err
		}
		return a.printer(cmd).Print(changedSchedule{name, q.Name(), state}, output.Row{name + " is " + state})
	})
}
