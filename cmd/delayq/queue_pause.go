package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/delayq/delayq/cmd/delayq/internal/output"
	"github.com/delayq/delayq/delayqueue"
)

// pauseState is what pause and resume print.
type pauseState struct {
	Queue  string `json:"queue"`
	Paused bool   `json:"paused"`
}

func newPause(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "pause",
		Short: "Stop a queue's tasks from starting",
		Long: `Stop a queue's tasks from starting, until 'delayq resume'. Running ones finish,
and new ones can still be enqueued.`,
		Example: "  delayq pause -q orders",
		Args:    noArguments,
		RunE:    func(cmd *cobra.Command, _ []string) error { return a.setPaused(cmd, true) },
	}
}

func newResume(a *app) *cobra.Command {
	return &cobra.Command{
		Use:     "resume",
		Short:   "Let a paused queue's tasks start again",
		Example: "  delayq resume -q orders",
		Args:    noArguments,
		RunE:    func(cmd *cobra.Command, _ []string) error { return a.setPaused(cmd, false) },
	}
}

func (a *app) setPaused(cmd *cobra.Command, paused bool) error {
	return a.withQueue(cmd, func(ctx context.Context, q *delayqueue.Queue) error {
		set, word := q.Resume, "resumed"
		if paused {
			set, word = q.Pause, "paused"
		}
		if err := set(ctx); err != nil {
			return err
		}
		return a.printer(cmd).Print(pauseState{q.Name(), paused}, output.Row{"queue " + q.Name() + " is " + word})
	})
}
