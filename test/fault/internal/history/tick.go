package history

import (
	"math"
	"strings"
	"time"
)

// Schedule is the name of a schedule that ticks every second and runs each tick,
// even one that was missed.
const Schedule = "beat"

// checkTicks holds the tasks that stand to one for each second, in order.
func (c *checker) checkTicks() {
	var last time.Time
	for _, change := range c.changes {
		name, isTick := strings.CutPrefix(change.ID, Schedule+"@")
		if !isTick || change.Value.Event != "enqueued" || c.restores.undid(change.Revision, math.MaxInt64) {
			continue
		}
		c.Ticks++
		tick := time.Unix(0, change.Value.For).UTC()
		if name != tick.Format(time.RFC3339) || !last.IsZero() && tick.Sub(last) != time.Second {
			c.broken(OneTaskATick, change.ID, "it is for %v, and the tick before was %v", tick, last)
		}
		last = tick
	}
}
