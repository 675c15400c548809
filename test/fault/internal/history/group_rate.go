package history

import (
	"slices"
	"time"
)

// rateSlack is the 0.1 in the promise: at most rate × (T + 0.1) + 1 starts in any T seconds.
const rateSlack = 100 * time.Millisecond

// checkRate holds each stretch of time that includes a claim's start to the rate. Claims may be
// stored in another order than that of their starts.
func (r *replay) checkRate(g *group, claim *Change) {
	if g.rule.Rate == 0 {
		return
	}
	at, _ := slices.BinarySearch(g.starts, claim.Value.Start)
	g.starts = slices.Insert(g.starts, at, claim.Value.Start)
	// ahead is how far a start is ahead of an even pace, in seconds. The stretch over
	// which that grows the most is the fullest.
	ahead := func(i int) float64 { return float64(i)/g.rule.Rate - time.Duration(g.starts[i]-g.starts[0]).Seconds() }
	first, last := at, at
	for i := range g.starts {
		if i < at && ahead(i) < ahead(first) {
			first = i
		}
		if i > at && ahead(i) > ahead(last) {
			last = i
		}
	}
	if ahead(last)-ahead(first) > rateSlack.Seconds() {
		r.broken(WithinRate, g.name, "with revision %d it started %d tasks in %v, at a rate of %v",
			claim.Revision, last-first+1, time.Duration(g.starts[last]-g.starts[first]), g.rule.Rate)
	} else if first < last {
		r.Groups.AtRate++
	}
}
