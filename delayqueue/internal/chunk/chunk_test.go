package chunk_test

import (
	"slices"
	"testing"

	"github.com/delayq/delayq/delayqueue/internal/chunk"
)

func TestReadsAreSizedByTheValuesBefore(t *testing.T) {
	const small, large = 100, 1 << 20
	values := func(n, bytes int) []int { return slices.Repeat([]int{bytes}, n) }
	for name, c := range map[string]struct{ values, want []int }{
		"none":              {nil, nil},
		"small":             {values(200, small), []int{8, 32, 64, 64, 32}},
		"large":             {values(20, large), []int{8, 4, 4, 4}},
		"over the budget":   {values(11, 2*chunk.Bytes), []int{8, 1, 1, 1}},
		"small, then large": {slices.Concat(values(39, small), values(9, large)), []int{8, 32, 4, 4}},
		"large, then small": {slices.Concat(values(8, large), values(100, small)), []int{8, 4, 16, 64, 16}},
	} {
		var sizer chunk.Sizer
		var got []int
		for run := range chunk.Split(&sizer, c.values) {
			got = append(got, len(run))
			for _, bytes := range run {
				sizer.Saw(bytes)
			}
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: read %v values at a time, want %v", name, got, c.want)
		}
	}
}
