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

	"github.com/delayq/delayq/test/fault/history"
)

const mostFailuresShown = 50

type report struct {
	history.Report
	seed       uint64
	elapsed    time.Duration
	recoveries []recovery
	lives      []*life
	// halt is why the run ended early, in which case its history is not checked.
	halt error
}

// recovery is how long the queue took to get over one step.
type recovery struct {
	faults []string
	took   time.Duration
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
	for _, violation := range r.Violations {
		failures = append(failures, violation.String())
	}
	return failures
}

func (r report) print(w io.Writer) {
	faults := 0
	for _, step := range r.recoveries {
		faults += len(step.faults)
	}
	fmt.Fprint(w, "# Fault run\n\n")
	printHeader(w, "Seed", "Time", "Faults", "Tasks", "Claims", "Repeats", "Events", "Gaps", "Violations")
	printRow(w, r.seed, r.elapsed.Round(time.Second), faults, r.Tasks, r.Claims, r.Repeats, r.Events, r.Gaps, len(r.Violations))
	r.printFailures(w)
	r.printRecoveries(w)
	r.printLongLives(w)
	r.printConsumersByAge(w)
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
	kinds := map[string]struct{ alone, paired []time.Duration }{}
	for _, step := range r.recoveries {
		for _, name := range step.faults {
			kind := kinds[name]
			if len(step.faults) == 1 {
				kind.alone = append(kind.alone, step.took)
			} else {
				kind.paired = append(kind.paired, step.took)
			}
			kinds[name] = kind
		}
	}
	fmt.Fprint(w, "\n## Recovery\n\nFrom the end of a fault, or of both in a pair, until a task that falls due after that has started.\n",
		"A kill ends when the process has been started again.\n\n")
	printHeader(w, "Fault", "Alone", "Median", "Worst", "In a pair", "Median", "Worst")
	for _, name := range slices.Sorted(maps.Keys(kinds)) {
		printRow(w, name, spread(kinds[name].alone), spread(kinds[name].paired))
	}
}

// spread fills three cells: the count, the median and the worst.
func spread(times []time.Duration) string {
	if len(times) == 0 {
		return "0 | - | -"
	}
	return fmt.Sprintf("%d | %.2f s | %.2f s", len(times), median(times).Seconds(), slices.Max(times).Seconds())
}

// printLongLives shows each job's two oldest processes, and any that grew.
func (r report) printLongLives(w io.Writer) {
	fmt.Fprint(w, "\n## The longest-lived processes\n\nMedians over the first and the last quarter of each life; for a consumer, of its time in its last role.\n\n")
	printHeader(w, "Process", "Age", "Heap early", "Heap late", "Goroutines early", "Goroutines late")
	shown := map[job]int{}
	for _, l := range slices.SortedStableFunc(slices.Values(r.lives), func(a, b *life) int { return cmp.Compare(b.age(), a.age()) }) {
		if shown[l.job]++; shown[l.job] <= 2 || l.grew() {
			first, last := l.ends()
			early, late := typical(first), typical(last)
			printRow(w, l.name, l.age().Round(time.Second), mebibytes(early.Heap), mebibytes(late.Heap), early.Goroutines, late.Goroutines)
		}
	}
}

func (r report) printConsumersByAge(w io.Writer) {
	bands := []time.Duration{time.Second, 10 * time.Second, 30 * time.Second, time.Minute, 2 * time.Minute}
	samples := make([][]sample, len(bands))
	for _, l := range r.lives {
		for _, s := range l.samples {
			if above, _ := slices.BinarySearch(bands, s.Age); l.job == consumer && above > 0 {
				samples[above-1] = append(samples[above-1], s)
			}
		}
	}
	fmt.Fprint(w, "\n## Consumers by age\n\nMedians over all consumers, leading or not.\n\n")
	printHeader(w, "Older than", "Samples", "Heap", "Goroutines")
	for i, band := range bands {
		if size := typical(samples[i]); len(samples[i]) > 0 {
			printRow(w, band, len(samples[i]), mebibytes(size.Heap), size.Goroutines)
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
