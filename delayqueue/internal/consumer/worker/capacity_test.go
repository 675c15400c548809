package worker

import (
	"testing"
	"testing/synctest"
	"time"
)

// room reserves all the capacity, frees it again, and returns how much there was.
func room(c *Capacity) int {
	var all []*reservation
	for c.available(nil) {
		all = append(all, c.reserve())
	}
	for _, r := range all {
		r.end(false)
	}
	return len(all)
}

func TestHowManyTasksMayBeClaimed(t *testing.T) {
	const ms = time.Millisecond
	for name, c := range map[string]struct {
		capacity          *Capacity
		claim, run, pause time.Duration
		want              int
	}{
		"handlers that are slower than a claim": {NewCapacity(4, 0, 0, nil), ms, 2 * ms, 0, 4},
		"very quick handlers":                   {NewCapacity(4, 0, 0, nil), 2 * ms, ms, 0, 28},
		"handlers that can wait for two others": {NewCapacity(4, 0, 0, nil), time.Second, 20 * ms, 0, 12},
		"slow handlers on a slower store":       {NewCapacity(4, 0, 0, nil), time.Second, 30 * ms, 0, 4},
		"a streak that is over":                 {NewCapacity(4, 0, 0, nil), 2 * ms, ms, time.Second, 4},
		"one handler":                           {NewCapacity(1, 0, 0, nil), 2 * ms, ms, 0, 1},
		"a rate":                                {NewCapacity(4, 100, 0, nil), 2 * ms, ms, 0, 4},
		"a count that is nearly reached":        {NewCapacity(4, 0, 6, nil), 2 * ms, ms, 0, 2},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				for range 4 {
					r := c.capacity.reserve()
					time.Sleep(c.claim)
					r.takeHandler(t.Context(), true)
					time.Sleep(c.run)
					r.freeHandler(true, false)
					r.end(true)
				}
				time.Sleep(c.pause)
				if got := room(c.capacity); got != c.want {
					t.Errorf("there is room for %d tasks, want %d", got, c.want)
				}
			})
		})
	}
}
