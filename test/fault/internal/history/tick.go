package history

import (
	"math"
	"strings"
	"time"
)

const (
	// Schedule is the name of a schedule that ticks every second and runs each tick,
	// even one that was missed.
	Schedule = "beat"
	// Jitter is that schedule's jitter.
	Jitter = 500 * time.Millisecond
	// Offset is how long after each tick its task is due. It follows from Jitter and from the names
	// of the schedule and the workload's queue, and is the same in every process and release.
	Offset = 345 * time.Millisecond
)

// checkTicks holds the tasks that stand to one for each second, in order.
func (c *checker) checkTicks() {
	var last time.Time
	for _, change := range c.changes {
		name, isTick := strings.CutPrefix(change.ID, Schedule+"@")
		if !isTick || change.Value.Event != "enqueued" {
			continue
		}
		if c.byRelease1(change) {
			c.Release1.Ticks++
		} else {
			c.checkJitter(change)
		}
		if c.restores.undid(change.Revision, math.MaxInt64) {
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

// checkJitter holds a tick's task to its offset. One that is made later than that is due at once.
func (c *checker) checkJitter(record *Change) {
	v := record.Value
	due, made := time.Duration(v.Due-v.For), time.Duration(v.At-v.For)
	if due < Offset || due > max(Offset, made) {
		c.broken(FixedOffset, record.ID, "it was made %v after its tick and is due %v after it, and the offset is %v", made, due, Offset)
	}
}
