//go:build unix

package main

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/delayq/delayq/test/fault/internal/history"
)

const mostFailuresShown = 50

type report struct {
	history.Report
	seed       uint64
	elapsed    time.Duration
	recoveries []recovery
	lives      []*life
	// quota and passed are zero unless the run was through a small store.
	quota  history.Quota
	passed history.QuotaReport
	// halt is why the run ended early, in which case its history is not checked.
	halt error
}

// recovery is how long the queue took to get over one step.
type recovery struct {
	faults           []string
	standstill, took time.Duration
}

func (r report) failures() (failures []string) {
	if r.halt != nil {
		failures = append(failures, "The run ended early, unchecked: "+r.halt.Error())
	}
	for _, l := range r.lives {
		if l.grew() {
			failures = append(failures, l.name+" grew")
		}
	}
	if r.quota.Bytes == 0 && r.elapsed >= longRun && !slices.ContainsFunc(r.lives, func(l *life) bool { return l.leading() && l.judged() }) {
		failures = append(failures, "No leader lived long enough to tell if it grew")
	}
	if r.elapsed >= longRun && r.halt == nil && r.injected(release1Fault) && r.Release1.GroupClaims == 0 {
		failures = append(failures, "Release 1 never ran a task with a group")
	}
	if r.quota.Bytes > 0 && r.halt == nil && !r.passed.Tested() {
		failures = append(failures, "The store never filled or no task died, so the run was too short")
	}
	for _, violation := range r.Violations {
		failures = append(failures, violation.String())
	}
	return failures
}

func (r report) injected(fault string) bool {
	return slices.ContainsFunc(r.recoveries, func(step recovery) bool { return slices.Contains(step.faults, fault) })
}

func (r report) print(w io.Writer) {
	faults := 0
	for _, step := range r.recoveries {
		faults += len(step.faults)
	}
	fmt.Fprint(w, "# Fault run\n\n")
	printHeader(w, "Seed", "Time", "Faults", "Tasks", "Claims", "Repeats", "Events", "Gaps", "Ticks", "Lock holds", "Probes", "Takeovers", "Violations")
	printRow(w, r.seed, r.elapsed.Round(time.Second), faults, r.Tasks, r.Claims, r.Repeats, r.Events, r.Gaps, r.Ticks, r.Holds,
		r.Probes, r.Takeovers, len(r.Violations))
	r.printGroups(w)
	r.printCounters(w)
	r.printLongTasks(w)
	r.printSets(w)
	r.printRelease1(w)
	r.printQuota(w)
	r.printFailures(w)
	r.printRecoveries(w)
	r.printLongLives(w)
}

func (r report) printGroups(w io.Writer) {
	g := r.Groups
	if g.Claims == 0 {
		return
	}
	fmt.Fprint(w, "\n## Groups and deliveries\n\n")
	printHeader(w, "Claims in groups", "At the concurrency", "At the rate", "Held back", "Replaced or aborted at work", "Rule changes", "Pauses",
		"Deliveries", "Extended", "Expired")
	printRow(w, g.Claims, g.AtConcurrency, g.AtRate, g.HeldBack, g.Outlived, g.RuleChanges, g.Pauses, r.Deliveries, r.Extended, r.Expired)
}

func (r report) printCounters(w io.Writer) {
	if r.halt != nil {
		return
	}
	fmt.Fprint(w, "\n## Counters kept by OnSuccess\n\n")
	printHeader(w, "Additions", "Refused")
	printRow(w, r.Counted, r.Refused)
}

func (r report) printSets(w io.Writer) {
	if r.halt != nil {
		return
	}
	s := r.Sets
	fmt.Fprint(w, "\n## The set of schedules\n\n")
	printHeader(w, "Applies", "Outdated", "Versions stored", "Overtaken", "Moves to other keys", "Pruned")
	printRow(w, s.Applies, s.Outdated, s.Versions, s.Overtaken, s.Moves, s.Prunes)
}

func (r report) printLongTasks(w io.Writer) {
	if r.halt != nil {
		return
	}
	l := r.LongTasks
	fmt.Fprint(w, "\n## Checkpoints, results and waits\n\n")
	printHeader(w, "Checkpoints", "Of deliveries", "Refused as stale", "Of lost attempts", "Dropped by a replace", "Attempts given one", "Results", "Waits")
	printRow(w, l.Checkpoints, l.ByDeliveries, l.Stale, l.Recovered, l.Dropped, l.Resumed, l.Results, l.Waits)
}

func (r report) printRelease1(w io.Writer) {
	if r.Release1.Claims == 0 {
		return
	}
	fmt.Fprint(w, "\n## The consumer of release 1\n\n")
	printHeader(w, "Claims", "Of tasks with a group", "Ticks")
	printRow(w, r.Release1.Claims, r.Release1.GroupClaims, r.Release1.Ticks)
}

func (r report) printQuota(w io.Writer) {
	if r.quota.Bytes == 0 || r.halt != nil {
		return
	}
	p := r.passed
	fmt.Fprint(w, "\n## Through a small store\n\n")
	printHeader(w, "Quota", "Admitted", "Times the quota", "Refused as full", "Dead", "Dropped", "Youngest dropped")
	printRow(w, mebibytes(uint64(r.quota.Bytes)), mebibytes(uint64(p.Admitted)), fmt.Sprintf("%.2f", float64(p.Admitted)/float64(r.quota.Bytes)),
		p.Full, p.Dead, p.Dropped, p.YoungestDropped.Round(time.Millisecond))
}

func (r report) printFailures(w io.Writer) {
	failures := r.failures()
	if len(failures) == 0 {
		return
	}
	fmt.Fprint(w, "\n## Failures\n\n")
	for _, failure := range failures[:min(len(failures), mostFailuresShown)] {
		fmt.Fprintln(w, "-", failure)
	}
	if more := len(failures) - mostFailuresShown; more > 0 {
		fmt.Fprintf(w, "- and %d more\n", more)
	}
}

func (r report) printRecoveries(w io.Writer) {
	kinds := map[string]struct{ standstills, recoveries []time.Duration }{}
	for _, step := range r.recoveries {
		name := step.faults[0]
		if len(step.faults) > 1 {
			name = "two at once"
		}
		kind := kinds[name]
		kind.standstills, kind.recoveries = append(kind.standstills, step.standstill), append(kind.recoveries, step.took)
		kinds[name] = kind
	}
	fmt.Fprint(w, "\n## Recovery\n\nA standstill is the longest time with no task starting, from the start of the fault on.\n",
		"Recovery is from its end until a task that falls due after that has started.\n\n")
	printHeader(w, "Fault", "Times", "Standstill, median", "Worst", "Recovery, median", "Worst")
	for _, name := range slices.Sorted(maps.Keys(kinds)) {
		printRow(w, name, len(kinds[name].recoveries), spread(kinds[name].standstills), spread(kinds[name].recoveries))
	}
}

// spread fills two cells: the median and the worst.
func spread(times []time.Duration) string {
	return fmt.Sprintf("%.2f s | %.2f s", median(times).Seconds(), slices.Max(times).Seconds())
}

// printLongLives shows the two longest lives in each role, and any that grew.
func (r report) printLongLives(w io.Writer) {
	fmt.Fprint(w, "\n## The longest lives\n\nMedians over the first and the last quarter of each.\n\n")
	printHeader(w, "Process", "Length", "Heap early", "Heap late", "Goroutines early", "Goroutines late")
	shown := map[string]int{}
	for _, l := range slices.SortedStableFunc(slices.Values(r.lives), func(a, b *life) int { return cmp.Compare(b.length(), a.length()) }) {
		role := fmt.Sprint(l.job, l.leading())
		if shown[role]++; shown[role] <= 2 || l.grew() {
			first, last := l.ends()
			early, late := typical(first), typical(last)
			printRow(w, l.name, l.length(), mebibytes(early.Heap), mebibytes(late.Heap), early.Goroutines, late.Goroutines)
		}
	}
}

func mebibytes(bytes uint64) string { return fmt.Sprintf("%.1f MiB", float64(bytes)/(1<<20)) }

func printHeader(w io.Writer, titles ...string) {
	fmt.Fprintf(w, "| %s |\n|%s\n", strings.Join(titles, " | "), strings.Repeat("---|", len(titles)))
}

func printRow(w io.Writer, cells ...any) {
	for _, cell := range cells {
		fmt.Fprintf(w, "| %v ", cell)
	}
	fmt.Fprintln(w, "|")
}
