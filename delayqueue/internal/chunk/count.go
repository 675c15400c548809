package chunk

import (
	"context"
	"slices"

	"github.com/delayq/delayq/backend"
)

// Count is [backend.Store.Count] for any number of ranges. Many ranges take several calls, so
// their counts may be of different revisions.
func Count(ctx context.Context, store backend.Store, ranges ...backend.Range) (counts []int64, _ error) {
	for some := range slices.Chunk(ranges, backend.MaxOperations) {
		more, err := store.Count(ctx, some...)
		if err != nil {
			return nil, err
		}
		counts = append(counts, more...)
	}
	return counts, nil
}

// Total returns the sum of what [Count] returns.
func Total(ctx context.Context, store backend.Store, ranges ...backend.Range) (total int64, _ error) {
	counts, err := Count(ctx, store, ranges...)
	for _, count := range counts {
		total += count
	}
	return total, err
}
