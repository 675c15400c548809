package main

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"html"
	"math"
	"slices"
)

// Lengths in the chart, in pixels.
const (
	chartWidth, margin   = 680, 20
	barsLeft, barsWidth  = 136, 446
	titleHeight, rowStep = 34, 21
)

// The chart has its own background, so it is readable on a light or a dark page.
const chartHead = `<svg xmlns="http://www.w3.org/2000/svg" width="%[1]d" height="%[2]d" viewBox="0 0 %[1]d %[2]d" role="img" font-family="Helvetica, Arial, sans-serif" font-size="12">
<title>Lateness and throughput of delayq and its peers</title>
<style>@media (prefers-color-scheme: dark) {
.background { fill: #0d1117; stroke: #3d444d } text { fill: #e6edf3 } .caption { fill: #9198a1 }
.other { fill: #4a535f } .ours { fill: #388bfd } path { stroke: #e6edf3 }
}</style>
<rect class="background" x="0.5" y="0.5" width="%[3]d" height="%[4]d" rx="8" fill="#ffffff" stroke="#d1d9e0"/>
`

// A panel draws one figure of one workload.
type panel struct {
	workload, figure string
	title, hint      string
	// lateness means that less is better, and that the scale is logarithmic.
	lateness bool
}

var panels = []panel{
	{"steady", medianLateness + inMillis, "Median lateness", "ms, log scale; shorter is better", true},
	{"enqueue", throughputName, "Enqueue", "tasks a second; longer is better", false},
	{"burst", throughputName, "Burst", "tasks a second; longer is better", false},
}

// A drawing is the body of a chart, which grows downwards.
type drawing struct {
	bytes.Buffer
	y int
}

// chart draws each system's median as a bar, and its range as a line.
func chart(results []result) ([]byte, error) {
	var d drawing
	for _, p := range panels {
		rows := slices.DeleteFunc(gather(results), func(r *row) bool { return r.Workload != p.workload || r.Figure != p.figure })
		if len(rows) > 0 {
			d.panel(p, rows)
		}
	}
	if d.Len() == 0 {
		return nil, errors.New("there is nothing to draw: measure steady, enqueue or burst")
	}
	d.y += titleHeight - 6
	d.caption(fmt.Sprintf("Bars are medians of the runs and lines their range; etcd members: %d", results[0].Members))
	height := d.y + margin - 4
	head := fmt.Appendf(nil, chartHead, chartWidth, height, chartWidth-1, height-1)
	return slices.Concat(head, d.Bytes(), []byte("</svg>\n")), nil
}

func (d *drawing) panel(p panel, rows []*row) {
	d.y += titleHeight
	fmt.Fprintf(d, `<text x="%d" y="%d" font-size="14" font-weight="bold" fill="#1f2328">%s</text>`+"\n", margin, d.y, p.title)
	d.caption(p.hint)
	slices.SortStableFunc(rows, func(a, b *row) int { return cmp.Compare(p.rank(a), p.rank(b)) })
	place := p.axis(rows)
	for _, r := range rows {
		d.y += rowStep
		d.bar(r, place)
	}
}

// rank puts the best first. To be early is a fault, so that comes last.
func (p panel) rank(r *row) float64 {
	switch value := r.median().Value; {
	case !p.lateness:
		return -value
	case value < 0:
		return math.Inf(1)
	default:
		return value
	}
}

// axis returns where a value lies across the chart.
func (p panel) axis(rows []*row) func(float64) float64 {
	least, most := 1.0, 1.0
	for _, r := range rows {
		if value := r.median().Value; value > 0 {
			least, most = min(least, value/2), max(most, r.most().Value)
		}
	}
	return func(value float64) float64 {
		share := value / most
		if p.lateness {
			share = math.Log(max(value, least)/least) / math.Log(max(most/least, 2))
		}
		return barsLeft + barsWidth*share
	}
}

func (d *drawing) bar(r *row, place func(float64) float64) {
	class, fill, weight := "other", "#b7c0ca", "normal"
	if r.System == productName {
		class, fill, weight = "ours", "#2f81f7", "bold"
	}
	label := func(x float64, anchor, text string) {
		fmt.Fprintf(d, `<text x="%.1f" y="%d" text-anchor="%s" font-weight="%s" fill="#1f2328">%s</text>`+"\n",
			x, d.y, anchor, weight, html.EscapeString(text))
	}
	label(barsLeft-8, "end", r.System)
	value := r.median().Value
	if value < 0 {
		label(barsLeft, "start", "early, by "+rounded(-value))
		return
	}
	low, high := place(r.least().Value), place(r.most().Value)
	fmt.Fprintf(d, `<rect class="%s" x="%d" y="%d" width="%.1f" height="14" rx="2" fill="%s"/>`+"\n",
		class, barsLeft, d.y-11, place(value)-barsLeft, fill)
	fmt.Fprintf(d, `<path d="M%.1f %dv6m0 -3H%.1fm0 -3v6" fill="none" stroke="#1f2328"/>`+"\n", low, d.y-7, high)
	label(high+7, "start", rounded(value))
}

// caption writes faint text at the right of the present line.
func (d *drawing) caption(text string) {
	fmt.Fprintf(d, `<text class="caption" x="%d" y="%d" text-anchor="end" fill="#59636e">%s</text>`+"\n", chartWidth-margin, d.y, text)
}

// rounded writes a value in short: 2.8, 940 or 26,700.
func rounded(value float64) string {
	switch whole := int(math.Round(value)); {
	case value < 10:
		return fmt.Sprintf("%.1f", value)
	case whole < 1000:
		return fmt.Sprintf("%.0f", value)
	default:
		return fmt.Sprintf("%d,%03d", whole/1000, whole%1000)
	}
}
