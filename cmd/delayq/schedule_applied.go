package main

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/delayq/delayq/cmd/delayq/internal/cell"
	"github.com/delayq/delayq/cmd/delayq/internal/output"
	"github.com/delayq/delayq/cmd/delayq/internal/stderr"
	"github.com/delayq/delayq/delayqueue"
	"github.com/delayq/delayq/delayqueue/schedulefile"
	"github.com/delayq/delayq/delayqueue/when"
)

// appliedSet is what schedule apply prints.
type appliedSet struct {
	delayqueue.ApplyResult
	Queue  string `json:"queue"`
	DryRun bool   `json:"dry_run,omitempty"`
}

func (a *app) printApplied(cmd *cobra.Command, file *schedulefile.File, applied appliedSet) error {
	p := a.printer(cmd)
	if applied.Outdated {
		stderr.Warn(cmd, whyOutdated(file.Set, applied.Version))
		return p.Print(applied, output.Row{fmt.Sprintf("Set %s, version %d: the file is outdated.", applied.Set, applied.Version)})
	}
	counts := map[delayqueue.ApplyAction]int{}
	for _, s := range applied.Schedules {
		counts[s.Action]++
		if s.Warning != "" {
			stderr.Warn(cmd, fmt.Sprintf("line %d: schedule %q: %s", file.Line(s.Name), s.Name, s.Warning))
		}
	}
	if !a.json {
		if err := printChanges(p, applied.Schedules); err != nil {
			return err
		}
	}
	err := p.Print(applied, output.Row{appliedSummary(applied, counts)})
	if kept := counts[delayqueue.ApplyKept]; kept > 0 {
		stderr.Note(cmd, "Schedules of the set that the file does not list: %d. They go on ticking; --prune deletes them.", kept)
	}
	return err
}

func whyOutdated(set delayqueue.ScheduleSet, stored int64) string {
	switch set.Version {
	case stored:
		return "another file of the same version took the set meanwhile, so this one was not applied to its end"
	case 0:
		return fmt.Sprintf("the file was not applied, because it has no version; give --version %d or higher", stored)
	default:
		return fmt.Sprintf("the file was not applied, because its version %d is older than the set's; if %d was a mistake, add --reset-version", set.Version, stored)
	}
}

func printChanges(p *output.Printer, schedules []delayqueue.AppliedSchedule) error {
	table := p.Table(output.Row{"ACTION", "NAME", "FIELDS", "NEXT TICKS"}, "FIELDS")
	for _, s := range schedules {
		if s.Action == delayqueue.ApplyUnchanged {
			continue
		}
		if err := table.Add(s, output.Row{string(s.Action), s.Name, cmp.Or(strings.Join(s.Fields, ","), cell.Blank), nextTicksCell(s)}); err != nil {
			return err
		}
	}
	return table.Flush()
}

// nextTicksCell shows the ticks in the schedule's zone.
func nextTicksCell(s delayqueue.AppliedSchedule) string {
	zone, err := when.Zone(s.Zone)
	switch {
	case s.Action == delayqueue.ApplyPruned || err != nil:
		return cell.Blank
	case s.Ended:
		return "ended"
	case s.Paused:
		return "paused"
	}
	var ticks []string
	for _, tick := range s.Next {
		ticks = append(ticks, tick.In(zone).Format(time.RFC3339Nano))
	}
	return cmp.Or(strings.Join(ticks, " "), cell.Blank)
}

func appliedSummary(applied appliedSet, counts map[delayqueue.ApplyAction]int) string {
	summary := fmt.Sprintf("Set %s, version %d: %d added, %d changed, %d pruned, %d unchanged.", applied.Set, applied.Version,
		counts[delayqueue.ApplyAdded], counts[delayqueue.ApplyChanged], counts[delayqueue.ApplyPruned], counts[delayqueue.ApplyUnchanged])
	if applied.DryRun {
		return summary + " This was a dry run, so nothing was written."
	}
	return summary
}
