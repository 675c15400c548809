package main

import (
	"testing"
	"time"
)

func TestWorstExcess(t *testing.T) {
	// At 10 a second, the bound is 2 starts at one instant and one more for each 100 ms.
	for name, c := range map[string]struct {
		millis []int64
		want   float64
	}{
		"even":                  {[]int64{0, 100, 200, 300}, -1},
		"at the bound":          {[]int64{0, 0, 100, 200}, 0},
		"a clump after a pause": {[]int64{0, 5000, 5000, 5000, 9000}, 1},
		"slightly fast":         {[]int64{0, 75, 150, 225, 300, 375, 450}, 0.5},
	} {
		var starts []time.Time
		for _, ms := range c.millis {
			starts = append(starts, time.UnixMilli(ms))
		}
		if got := worstExcess(starts, 10); got != c.want {
			t.Errorf("%s: excess = %v, want %v", name, got, c.want)
		}
	}
}
