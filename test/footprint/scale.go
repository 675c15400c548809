//go:build linux

package main

import (
	"math"
	"time"
)

// scale multiplies the counts of the cases. Below 1 it is for a quick try, and also
// shrinks what is not a count.
type scale float64

// count is at least 1.
func (s scale) count(atScaleOne int) int { return int(math.Ceil(float64(s) * float64(atScaleOne))) }

// shrink scales a size or a duration down, but never up.
func shrink[T ~int | ~int64](s scale, atScaleOne T) T {
	return T(float64(min(s, 1)) * float64(atScaleOne))
}

// stretch scales a time limit up, but never down.
func (s scale) stretch(atScaleOne time.Duration) time.Duration {
	return time.Duration(float64(max(s, 1)) * float64(atScaleOne))
}
