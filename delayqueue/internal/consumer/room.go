package consumer

import (
	"cmp"
	"context"
	"math"
	"sync/atomic"

	"golang.org/x/sync/semaphore"
)

// room bounds the work that a consumer takes on. An attempt needs a unit of
// each of its semaphores.
type room struct {
	// wanted has a unit for each task still to be done that no attempt is on.
	wanted *semaphore.Weighted
	// claims are held until the result is stored. There are more of them than
	// handlers, so that a result and the next claim can share a commit.
	claims   *semaphore.Weighted
	handlers *semaphore.Weighted

	// left counts down to the call of enough.
	left   atomic.Int64
	enough func()
}

// newRoom calls enough once the configured count of tasks is done.
func newRoom(config Config, enough func()) *room {
	count := cmp.Or(int64(config.Count), math.MaxInt64)
	r := &room{
		wanted:   semaphore.NewWeighted(count),
		claims:   semaphore.NewWeighted(3 * int64(min(config.Concurrency, math.MaxInt32))),
		handlers: semaphore.NewWeighted(int64(config.Concurrency)),
		enough:   enough,
	}
	r.left.Store(count)
	return r
}

// reserve waits until there is room for one more attempt, or ctx ends.
func (r *room) reserve(ctx context.Context) bool {
	units := [...]*semaphore.Weighted{r.wanted, r.claims, r.handlers}
	for i, unit := range units {
		if unit.Acquire(ctx, 1) != nil {
			for _, held := range units[:i] {
				held.Release(1)
			}
			return false
		}
	}
	return true
}

// freeHandler gives back the first part of a reservation.
func (r *room) freeHandler() { r.handlers.Release(1) }

// free gives back the rest, and says whether its task is done.
func (r *room) free(done bool) {
	r.claims.Release(1)
	if !done {
		r.wanted.Release(1)
	} else if r.left.Add(-1) == 0 {
		r.enough()
	}
}
