package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/delayq/delayq/cmd/delayq/internal/cell"
	"github.com/delayq/delayq/cmd/delayq/internal/failure"
	"github.com/delayq/delayq/cmd/delayq/internal/output"
	"github.com/delayq/delayq/cmd/delayq/internal/parse"
	"github.com/delayq/delayq/cmd/delayq/internal/stderr"
	"github.com/delayq/delayq/delayqueue"
)

func newGroupStats(a *app) *cobra.Command {
	var options delayqueue.GroupStatsOptions
	cmd := &cobra.Command{
		Use:   "stats [PATTERN]",
		Short: "Show which groups are behind, and which limit holds each",
		Long: `Show the groups that have tasks due or running, from the one that is furthest behind.
Tasks with no group are left out.

BEHIND is how long the group's oldest ready task has been due. HELD BY says why its
next task is not running, and RULE is the pattern of the rule that applies to it.`,
		Example: `  delayq group stats
  delayq group stats 'tenant:*' --limit 5
  delayq group stats --json | jq -r '.groups[0].group'`,
		Args: arguments(0, 1, "at most one pattern (quote it if it has a * or spaces)"),
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) > 0 {
				if options.Pattern = args[0]; options.Pattern == "" {
					return failure.Invalid("the pattern is empty; leave it out to see every group")
				}
			}
			return a.withQueue(cmd, func(ctx context.Context, q *delayqueue.Queue) error {
				return a.printGroupStats(ctx, cmd, q, options)
			})
		},
	}
	cmd.Flags().Var(parse.Into(&options.Limit, parse.PositiveInt), "limit", "show at most `N` groups, up to 100 (default 20)")
	return cmd
}

func (a *app) printGroupStats(ctx context.Context, cmd *cobra.Command, q *delayqueue.Queue, options delayqueue.GroupStatsOptions) error {
	stats, err := q.GroupStats(ctx, options)
	if err != nil {
		return err
	}
	if a.json {
		return a.printer(cmd).Print(stats)
	}
	rules, err := q.GroupRules(ctx)
	if err != nil {
		return err
	}
	if err := a.printer(cmd).Print(nil, groupStatsRows(stats.Groups, rules, time.Now())...); err != nil {
		return err
	}
	switch {
	case stats.Partial:
		stderr.Note(cmd, "Other groups may be behind too. Give a narrower pattern, or a higher --limit.")
	case len(stats.Groups) == 0:
		stderr.Note(cmd, "No groups with tasks due or running found in queue %s.", q.Name())
	}
	return nil
}

func groupStatsRows(groups []delayqueue.GroupInfo, rules []delayqueue.GroupRuleInfo, now time.Time) []output.Row {
	if len(groups) == 0 {
		return nil
	}
	rows := []output.Row{{"GROUP", "BEHIND", "READY", "RUNNING", "RULE", "HELD BY"}}
	for _, g := range groups {
		rows = append(rows, output.Row{
			g.Group, cell.Between(g.OldestReady, now), fmt.Sprint(g.Ready), fmt.Sprint(g.Running),
			cmp.Or(g.Rule, cell.Blank), heldByCell(g, rules),
		})
	}
	return rows
}

// heldByCell names what holds a group back, with the figure or the name that an operator needs
// to change it.
func heldByCell(g delayqueue.GroupInfo, rules []delayqueue.GroupRuleInfo) string {
	rule := ruleOf(rules, g.Rule)
	pause := slices.IndexFunc(rules, func(r delayqueue.GroupRuleInfo) bool { return r.Paused && covers(r.Pattern, g.Group) })
	switch {
	case g.Reason == delayqueue.ReasonGroupConcurrency && rule.Concurrency > 0:
		return "concurrency " + cell.Number(rule.Concurrency)
	case g.Reason == delayqueue.ReasonGroupRate && rule.Rate > 0:
		return "rate " + rateCell(rule.Rate)
	case g.Reason == delayqueue.ReasonGroupOrder && g.WaitsFor != "":
		return "order: waits for " + g.WaitsFor
	case g.Reason == delayqueue.ReasonGroupPaused && pause >= 0:
		return "pause of " + rules[pause].Pattern
	case g.Reason == delayqueue.ReasonPaused:
		return "pause of the queue"
	default: // which includes a rule that has changed since the stats were read
		return cmp.Or(cell.Reason(g.Reason), cell.Blank)
	}
}
