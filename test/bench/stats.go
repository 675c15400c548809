package main

// median is the middle of some sorted values, or the mean of the middle two.
func median[T ~int64 | ~float64](sorted []T) T {
	n := len(sorted)
	return (sorted[(n-1)/2] + sorted[n/2]) / 2
}

// percentile is the first of some sorted values that has over p percent of them
// at or below it, for a p under 100.
func percentile[T any](sorted []T, p int) T {
	return sorted[len(sorted)*p/100]
}
