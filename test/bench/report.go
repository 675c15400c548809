package main

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
)

type rowKey struct {
	Workload, Figure, System string `json:",omitempty"`
}

// A row gathers one figure of one pairing over all the runs.
type row struct {
	rowKey
	baseline        rowKey
	figures         []figure // in rising order
	early, repeated int
}

// gather returns rows in the order in which they were first measured, but with
// the systems' rows for one figure together.
func gather(results []result) []*row {
	var rows []*row
	for _, res := range results {
		for _, f := range res.Figures {
			key := rowKey{res.Workload, f.Name, res.System}
			r := find(rows, key)
			if r == nil {
				r = &row{rowKey: key, baseline: rowKey{
					cmp.Or(f.Baseline.Workload, res.Workload), cmp.Or(f.Baseline.Figure, f.Name), cmp.Or(f.Baseline.System, floorName),
				}}
				rows = slices.Insert(rows, placeFor(rows, key), r)
			}
			r.figures = append(r.figures, f)
			slices.SortFunc(r.figures, func(a, b figure) int { return cmp.Compare(a.Value, b.Value) })
			r.early += res.Early
			r.repeated += res.Repeated
		}
	}
	return rows
}

func placeFor(rows []*row, key rowKey) int {
	for i, r := range slices.Backward(rows) {
		if r.Workload == key.Workload && r.Figure == key.Figure {
			return i + 1
		}
	}
	return len(rows)
}

func find(rows []*row, key rowKey) *row {
	for _, r := range rows {
		if r.rowKey == key {
			return r
		}
	}
	return nil
}

func (r *row) least() figure { return r.figures[0] }
func (r *row) most() figure  { return r.figures[len(r.figures)-1] }

// median is only a lower bound if either of the middle figures is.
func (r *row) median() figure {
	low, high := r.figures[(len(r.figures)-1)/2], r.figures[len(r.figures)/2]
	return figure{Value: median([]float64{low.Value, high.Value}), Over: low.Over || high.Over}
}

func (r *row) ratio(rows []*row) string {
	base := find(rows, r.baseline)
	if base == nil || base.median().Over || r.median().Over {
		return "–"
	}
	return fmt.Sprintf("%.2fx", r.median().Value/base.median().Value)
}

func (r *row) span() string {
	if r.least().Over {
		return r.least().String()
	}
	return fmt.Sprintf("%v–%v", r.least(), r.most())
}

// table formats results as Markdown. A ratio is of two medians, and the early
// and repeated runs of tasks are totals.
func table(results []result) string {
	var out strings.Builder
	out.WriteString("| Workload | Figure | System | Runs | Median | Range | Ratio | Early | Repeated |\n")
	out.WriteString("|---|---|---|--:|--:|--:|--:|--:|--:|\n")
	rows := gather(results)
	for _, r := range rows {
		fmt.Fprintf(&out, "| %s | %s | %s | %d | %v | %s | %s | %d | %d |\n",
			r.Workload, r.Figure, r.System, len(r.figures), r.median(), r.span(), r.ratio(rows), r.early, r.repeated)
	}
	return out.String()
}

// legend lists the systems' settings and the workloads' notes, to follow the table.
func legend(results []result) string {
	var settings, notes []string
	add := func(lines []string, name, text string) []string {
		if line := fmt.Sprintf("- %s: %s\n", name, text); text != "" && !slices.Contains(lines, line) {
			return append(lines, line)
		}
		return lines
	}
	for _, r := range results {
		settings, notes = add(settings, r.System, r.Settings), add(notes, r.Workload, r.Note)
	}
	return fmt.Sprintf("\nScale: %v; etcd members: %d. A ratio is to the floor, unless a line below says otherwise.\n\n%s",
		results[0].Scale, results[0].Members, strings.Join(append(settings, notes...), ""))
}

// summary formats one result as a line.
func summary(r result) string {
	parts := make([]string, len(r.Figures))
	for i, f := range r.Figures {
		parts[i] = f.Name + " " + f.String()
	}
	return strings.Join(parts, ", ")
}

func number(value float64) string {
	if math.Abs(value) < 100 {
		return fmt.Sprintf("%.2f", value)
	}
	return fmt.Sprintf("%.0f", value)
}
