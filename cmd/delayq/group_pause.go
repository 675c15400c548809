package main

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/delayq/delayq/cmd/delayq/internal/failure"
	"github.com/delayq/delayq/cmd/delayq/internal/stderr"
	"github.com/delayq/delayq/delayqueue"
)

func newGroupPause(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "pause PATTERN",
		Short: "Stop tasks from starting in the groups that match a pattern",
		Long: `Stop tasks from starting in every group that matches, until 'delayq group resume'.
That includes the groups with a more specific rule. The pattern needs no rule of its own.
Running tasks finish, and new ones can still be enqueued.`,
		Example: "  delayq group pause tenant:42",
		Args:    onePattern,
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.withQueue(cmd, func(ctx context.Context, q *delayqueue.Queue) error {
				if err := q.PauseGroup(ctx, args[0]); err != nil {
					return err
				}
				return a.printChangedRule(cmd, q, args[0], "paused")
			})
		},
	}
}

func newGroupResume(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "resume PATTERN",
		Short: "End the pause of a pattern",
		Long: `End the pause of a pattern. A group stays paused while another pattern that it
matches is. The command names any such pattern on standard error.`,
		Example: "  delayq group resume tenant:42",
		Args:    onePattern,
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.withQueue(cmd, func(ctx context.Context, q *delayqueue.Queue) error {
				if err := q.ResumeGroup(ctx, args[0]); err != nil {
					return err
				}
				if err := a.printChangedRule(cmd, q, args[0], "resumed"); err != nil {
					return err
				}
				rules, err := q.GroupRules(ctx)
				if err != nil {
					return failure.WithAdvice(err, "The pattern was resumed. 'delayq group list' shows any other pause.")
				}
				warnOfOtherPauses(cmd, rules, args[0])
				return nil
			})
		},
	}
}

// warnOfOtherPauses names the pauses that still hold all or some of a pattern's groups.
func warnOfOtherPauses(cmd *cobra.Command, rules []delayqueue.GroupRuleInfo, resumed string) {
	for _, rule := range rules {
		switch {
		case !rule.Paused:
		case covers(rule.Pattern, resumed):
			stderr.Note(cmd, "%q is still paused, because %q is.", resumed, rule.Pattern)
		case covers(resumed, rule.Pattern):
			stderr.Note(cmd, "%q is still paused, because it has a pause of its own.", rule.Pattern)
		}
	}
}

// covers reports whether a pattern matches a group, or every group that another pattern does.
func covers(pattern, other string) bool {
	prefix, isPrefix := strings.CutSuffix(pattern, "*")
	return pattern == other || isPrefix && strings.HasPrefix(other, prefix)
}
