package main

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/delayq/delayq/cmd/delayq/internal/cell"
	"github.com/delayq/delayq/cmd/delayq/internal/failure"
	"github.com/delayq/delayq/cmd/delayq/internal/output"
	"github.com/delayq/delayq/cmd/delayq/internal/parse"
	"github.com/delayq/delayq/cmd/delayq/internal/stderr"
	"github.com/delayq/delayq/delayqueue"
	"github.com/delayq/delayq/delayqueue/schedulefile"
)

// setFilter selects schedules by the set that owns them.
type setFilter struct {
	name string
	none bool
}

func (f setFilter) matches(s *delayqueue.ScheduleInfo) bool {
	return f == setFilter{} || s.Set == f.name
}

func (f setFilter) inWords() string {
	switch {
	case f.none:
		return " that are in no set"
	case f.name != "":
		return " that are in the set " + f.name
	default:
		return ""
	}
}

func newScheduleList(a *app) *cobra.Command {
	var filter setFilter
	var asYAML bool
	cmd := &cobra.Command{
		Use:   "list",
		Short: "List the schedules, or print them as a file",
		Example: `  delayq schedule list --json
  delayq schedule list --yaml --set billing > billing.yaml`,
		Args: noArguments,
		RunE: func(cmd *cobra.Command, _ []string) error {
			switch {
			case asYAML && a.json:
				return failure.Invalid("give --yaml or --json, not both")
			case filter.name != "" && filter.none:
				return failure.Invalid("give --set or --no-set, not both")
			}
			if err := (delayqueue.ScheduleSet{Name: filter.name}).Validate(); err != nil {
				return err
			}
			return a.withQueue(cmd, func(ctx context.Context, q *delayqueue.Queue) error {
				list := a.printSchedules
				if asYAML {
					list = printScheduleFile
				}
				count, err := list(ctx, cmd, q, filter)
				if err == nil && count == 0 && !a.json {
					stderr.Note(cmd, "No schedules found in queue %s%s.", q.Name(), filter.inWords())
				}
				return err
			})
		},
	}
	cmd.Flags().BoolVar(&asYAML, "yaml", false, "print a file that 'delayq schedule apply' reads")
	cmd.Flags().Var(parse.Into(&filter.name, parse.NonEmpty), "set", "only the schedules of the set with this `NAME`")
	cmd.Flags().BoolVar(&filter.none, "no-set", false, "only the schedules that are in no set")
	return cmd
}

// printSchedules returns how many schedules it printed.
func (a *app) printSchedules(ctx context.Context, cmd *cobra.Command, q *delayqueue.Queue, filter setFilter) (count int, err error) {
	table := a.printer(cmd).Table(
		output.Row{"NAME", "SET", "EXPRESSION", "DIALECT", "ZONE", "START", "END", "JITTER", "GROUP", "PRIORITY", "NEXT", "LAST TICK", "NOT RUN", "BEHIND"},
		"SET", "DIALECT", "START", "END", "JITTER", "GROUP", "PRIORITY", "BEHIND")
	for s, err := range q.Schedules(ctx) {
		if err != nil {
			return count, err
		}
		if !filter.matches(s) {
			continue
		}
		row := output.Row{
			s.Name, cmp.Or(s.Set, cell.Blank), s.Expr, cmp.Or(string(s.Dialect), cell.Blank), cmp.Or(s.Zone, cell.Blank),
			tickCell(s, s.Start), tickCell(s, s.End), jitterCell(s), cmp.Or(s.Task.Group, cell.Blank), cell.Number(s.Task.Priority),
			nextCell(s), tickCell(s, s.LastTick), fmt.Sprint(s.NotRun), overdueCell(s),
		}
		if err := table.Add(s, row); err != nil {
			return count, err
		}
		count++
	}
	return count, table.Flush()
}

// withoutDefaults leaves out the queue's defaults, which a file would make the schedule's own.
func withoutDefaults(info *delayqueue.ScheduleInfo) delayqueue.Schedule {
	s := info.Schedule
	if info.DefaultAttempts {
		s.Task.MaxAttempts = 0
	}
	if info.DefaultTimeout {
		s.Task.Timeout = 0
	}
	return s
}

// printScheduleFile is like [app.printSchedules], but prints YAML. One file is one set, so it
// refuses schedules of several.
func printScheduleFile(ctx context.Context, cmd *cobra.Command, q *delayqueue.Queue, filter setFilter) (count int, err error) {
	set, owners, unowned := delayqueue.ScheduleSet{Name: filter.name}, map[string]bool{}, 0
	for s, err := range q.Schedules(ctx) {
		switch {
		case err != nil:
			return 0, err
		case s.Expr == "":
			stderr.Warn(cmd, fmt.Sprintf("the schedule %q is damaged, and is left out; put it again, or delete it", s.Name))
		case !filter.matches(s):
		case s.Set == "":
			set.Schedules, unowned = append(set.Schedules, withoutDefaults(s)), unowned+1
		default:
			set.Schedules, set.Name, owners[s.Set] = append(set.Schedules, withoutDefaults(s)), s.Set, true
		}
	}
	if len(owners) > 1 {
		return 0, failure.Invalid("a file holds one set, and the queue has these: %.500s; choose one with --set, or give --no-set",
			strings.Join(slices.Sorted(maps.Keys(owners)), ", "))
	}
	// A file with a lower version than the set's would be outdated. A dry run tells that version.
	stored, err := q.ApplySchedules(ctx, delayqueue.ScheduleSet{Name: set.Name}, delayqueue.ApplyOptions{DryRun: true})
	if err != nil {
		return 0, err
	}
	set.Version = stored.Version
	if unowned > 0 {
		stderr.Note(cmd, "Schedules that are in no set: %d. Applying the file adds them to the set %s.", unowned, cmp.Or(set.Name, delayqueue.DefaultSet))
	}
	return len(set.Schedules), schedulefile.Write(cmd.OutOrStdout(), set)
}
