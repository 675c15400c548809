package history

import (
	"cmp"
	"slices"
	"time"
)

// Hold is a stretch of true time through which an actor had the lock.
type Hold struct {
	Token int64     `json:"token"`
	From  time.Time `json:"from"`
	Until time.Time `json:"until"`
}

// checkHolds requires each hold to end before one with a higher token begins.
func (c *checker) checkHolds() {
	c.Holds = len(c.holds)
	slices.SortFunc(c.holds, func(a, b *Hold) int { return cmp.Compare(a.Token, b.Token) })
	for i := 1; i < len(c.holds); i++ {
		if earlier, later := c.holds[i-1], c.holds[i]; earlier.Token == later.Token || earlier.Until.After(later.From) {
			c.broken(OneHolder, "lock", "%+v overlaps or follows %+v", *earlier, *later)
		}
	}
}
