package main

import (
	"context"
	"errors"
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/delayq/delayq/cmd/delayq/internal/cell"
	"github.com/delayq/delayq/cmd/delayq/internal/failure"
	"github.com/delayq/delayq/cmd/delayq/internal/output"
	"github.com/delayq/delayq/cmd/delayq/internal/parse"
	"github.com/delayq/delayq/cmd/delayq/internal/stderr"
	"github.com/delayq/delayq/delayqueue"
)

var onePattern = arguments(1, 1, "one pattern (quote it if it has a * or spaces)")

func newGroup(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "group",
		Short: "Limit, order and pause groups of tasks",
		Long: `A group is whatever must be limited or kept in order: a tenant, an outside API, one
order. A task joins one with 'delayq enqueue --group', and groups need no creating.

A rule's PATTERN is a group's name, or a prefix that ends in *. One rule applies to a
group: that of its name, or else that of the longest prefix. Each group gets the
limits for itself, and they hold across all consumers.`,
		Example: `  delayq group set 'tenant:*' --concurrency 2 --rate 10
  delayq enqueue --group tenant:42 hello
  delayq group stats`,
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			return failure.Invalid("give set, list, delete, pause, resume or stats")
		},
	}
	cmd.AddCommand(newGroupSet(a), newGroupList(a), newGroupDelete(a), newGroupPause(a), newGroupResume(a), newGroupStats(a))
	return cmd
}

func newGroupSet(a *app) *cobra.Command {
	var rule delayqueue.GroupRule
	cmd := &cobra.Command{
		Use:   "set PATTERN",
		Short: "Set the limits of each group that matches a pattern",
		Long: `Store a rule and print it. It replaces all the limits that the pattern had, and keeps
a pause. Consumers follow it at once, with no restart.

A rule with no limits exempts its groups from the rule of a shorter prefix.`,
		Example: `  delayq group set 'tenant:*' --concurrency 2 --rate 10
  delayq group set tenant:42 --concurrency 20
  delayq group set 'order:*' --ordered`,
		Args: onePattern,
		RunE: func(cmd *cobra.Command, args []string) error {
			rule.Pattern = args[0]
			return a.withQueue(cmd, func(ctx context.Context, q *delayqueue.Queue) error {
				if err := q.SetGroup(ctx, rule); err != nil {
					return err
				}
				rules, err := q.GroupRules(ctx)
				if err != nil {
					return failure.WithAdvice(err, "The rule was stored.")
				}
				stored := delayqueue.GroupRuleInfo{GroupRule: rule, Paused: ruleOf(rules, rule.Pattern).Paused}
				return a.printer(cmd).Print(stored, ruleHeader, ruleRow(stored))
			})
		},
	}
	flags := cmd.Flags()
	flags.Var(parse.Into(&rule.Concurrency, concurrencyLimit), "concurrency", "run up to `N` tasks of a group at once (default no limit)")
	flags.Var(parse.Into(&rule.Rate, rateLimit), "rate", "start at most `N` tasks of a group a second, such as 50 or 0.5 (default no limit)")
	flags.BoolVar(&rule.Ordered, "ordered", false, "run a group's tasks one at a time, in due order")
	return cmd
}

// concurrencyLimit leaves the range to [delayqueue.GroupRule.Validate], as rateLimit does.
func concurrencyLimit(text string) (int, error) {
	n, err := strconv.Atoi(text)
	if err != nil {
		return 0, errors.New("write a whole number, or 0 for no limit")
	}
	return n, nil
}

func rateLimit(text string) (float64, error) {
	n, err := strconv.ParseFloat(text, 64)
	if err != nil {
		return 0, errors.New("write a number of starts a second, such as 50 or 0.5, or 0 for no limit")
	}
	return n, nil
}

// ruleOf returns the zero rule if none has the pattern.
func ruleOf(rules []delayqueue.GroupRuleInfo, pattern string) delayqueue.GroupRuleInfo {
	if i := slices.IndexFunc(rules, func(r delayqueue.GroupRuleInfo) bool { return r.Pattern == pattern }); i >= 0 {
		return rules[i]
	}
	return delayqueue.GroupRuleInfo{}
}

func newGroupList(a *app) *cobra.Command {
	return &cobra.Command{
		Use:     "list",
		Short:   "List the rules and pauses",
		Example: "  delayq group list --json",
		Args:    noArguments,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return a.withQueue(cmd, func(ctx context.Context, q *delayqueue.Queue) error {
				rules, err := q.GroupRules(ctx)
				if err != nil {
					return err
				}
				if len(rules) == 0 && !a.json {
					stderr.Note(cmd, "No group rules found in queue %s.", q.Name())
				}
				table := a.printer(cmd).Table(ruleHeader)
				for _, rule := range rules {
					if err := table.Add(rule, ruleRow(rule)); err != nil {
						return err
					}
				}
				return table.Flush()
			})
		},
	}
}

var ruleHeader = output.Row{"PATTERN", "CONCURRENCY", "RATE", "ORDERED", "PAUSED"}

func ruleRow(r delayqueue.GroupRuleInfo) output.Row {
	if r.PauseOnly {
		return output.Row{r.Pattern, cell.Blank, cell.Blank, cell.Blank, "yes (no rule of its own)"}
	}
	return output.Row{r.Pattern, cell.Number(r.Concurrency), rateCell(r.Rate), cell.YesNo(r.Ordered), cell.YesNo(r.Paused)}
}

func rateCell(rate float64) string {
	if rate == 0 {
		return cell.Blank
	}
	return cell.Number(rate) + "/s"
}

func newGroupDelete(a *app) *cobra.Command {
	return &cobra.Command{
		Use:     "delete PATTERN",
		Short:   "Remove a pattern's rule and pause, and leave the tasks",
		Example: "  delayq group delete 'tenant:*'",
		Args:    onePattern,
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.withQueue(cmd, func(ctx context.Context, q *delayqueue.Queue) error {
				if err := q.DeleteGroup(ctx, args[0]); err != nil {
					return err
				}
				return a.printChangedRule(cmd, q, args[0], "deleted")
			})
		},
	}
}

// changedRule is what group delete, pause and resume print.
type changedRule struct {
	Pattern string `json:"pattern"`
	Queue   string `json:"queue"`
	State   string `json:"state"`
}

func (a *app) printChangedRule(cmd *cobra.Command, q *delayqueue.Queue, pattern, state string) error {
	return a.printer(cmd).Print(changedRule{pattern, q.Name(), state}, output.Row{pattern + " is " + state})
}
