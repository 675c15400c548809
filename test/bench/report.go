package main

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
)

type rowKey struct{ workload, figure, system string }

// A row gathers one figure of one pairing over all the runs.
type row struct {
	rowKey
	floor           rowKey
	values          []float64 // sorted
	early, repeated int
}

// gather returns rows in the order in which they were first measured.
func gather(results []result) []*row {
	var rows []*row
	for _, res := range results {
		w := res.workload
		for _, f := range res.figures {
			key := rowKey{w.name, f.name, res.system.name}
			r := find(rows, key)
			if r == nil {
				r = &row{rowKey: key, floor: rowKey{cmp.Or(w.comparedWith, w.name), f.name, floorName}}
				rows = append(rows, r)
			}
			r.values = append(r.values, f.value)
			slices.Sort(r.values)
			r.early += res.counts.early
			r.repeated += res.counts.repeated
		}
	}
	return rows
}

func find(rows []*row, key rowKey) *row {
	for _, r := range rows {
		if r.rowKey == key {
			return r
		}
	}
	return nil
}

// table formats results as Markdown. A ratio is of two medians, and the early
// and repeated runs of tasks are totals.
func table(results []result) string {
	var out strings.Builder
	out.WriteString("| Workload | Figure | System | Runs | Median | Range | Ratio to floor | Early | Repeated |\n")
	out.WriteString("|---|---|---|--:|--:|--:|--:|--:|--:|\n")
	rows := gather(results)
	for _, r := range rows {
		ratio := "–"
		if floor := find(rows, r.floor); floor != nil {
			ratio = fmt.Sprintf("%.2fx", median(r.values)/median(floor.values))
		}
		fmt.Fprintf(&out, "| %s | %s | %s | %d | %s | %s–%s | %s | %d | %d |\n",
			r.workload, r.figure, r.system, len(r.values),
			number(median(r.values)), number(slices.Min(r.values)), number(slices.Max(r.values)),
			ratio, r.early, r.repeated)
	}
	return out.String()
}

// legend lists the systems' settings, to follow the table.
func legend(measured []system) string {
	var out strings.Builder
	out.WriteString("\n")
	for _, s := range measured {
		fmt.Fprintf(&out, "- %s: %s\n", s.name, s.settings)
	}
	return out.String()
}

// summary formats one result as a line.
func summary(r result) string {
	parts := make([]string, len(r.figures))
	for i, f := range r.figures {
		parts[i] = f.name + " " + number(f.value)
	}
	return strings.Join(parts, ", ")
}

func number(value float64) string {
	if math.Abs(value) < 100 {
		return fmt.Sprintf("%.2f", value)
	}
	return fmt.Sprintf("%.0f", value)
}
