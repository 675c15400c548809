package consumer

import (
	"cmp"
	"context"
	"math"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"
)

const (
	// quickHandler is the longest run that counts as quick, however slow the store.
	quickHandler = 5 * time.Millisecond
	// aheadFactor is how many claims for each handler may be made ahead.
	aheadFactor = 6
	// aheadPatience is how long a task that was claimed ahead waits for a handler,
	// and how long a streak lasts once it has stopped growing.
	aheadPatience = 100 * time.Millisecond
)

// room bounds the work that a consumer takes on.
//
// An attempt usually reserves its handler before it claims. But handlers that are
// quicker than a claim would then be idle most of the time, so after a streak of
// those, claims are made ahead and take a handler once they have succeeded.
type room struct {
	// wanted has a unit for each task still to be done that no attempt is on.
	wanted *semaphore.Weighted
	// The usual lane's places are the handlers.
	usual, ahead lane
	placeFreed   signal

	// streak counts the latest handlers that were quick, and must reach enoughStreak.
	streak       atomic.Int64
	enoughStreak int64
	lastQuick    atomic.Pointer[time.Time]
	// left counts down to the call of enough.
	left   atomic.Int64
	enough func()
}

// lane bounds the attempts that have a place, which lasts until the handler
// returns, and a claim, which lasts until the result is stored. There are more
// claims than places, so that a result and the next claim can share a commit.
type lane struct {
	size           int64
	places, claims *semaphore.Weighted
}

func newLane(places int64) lane {
	return lane{size: places, places: semaphore.NewWeighted(places), claims: semaphore.NewWeighted(3 * places)}
}

// empty reports whether no attempt has a place in the lane.
func (l lane) empty() bool {
	if !l.places.TryAcquire(l.size) {
		return false
	}
	l.places.Release(l.size)
	return true
}

// newRoom calls enough once the configured count of tasks is done.
func newRoom(config Config, enough func()) *room {
	count := cmp.Or(int64(config.Count), math.MaxInt64)
	concurrency := int64(min(config.Concurrency, math.MaxInt32))
	r := &room{
		wanted: semaphore.NewWeighted(count),
		usual:  newLane(concurrency), ahead: newLane(aheadFactor * concurrency),
		enoughStreak: concurrency, enough: enough, placeFreed: newSignal(),
	}
	// Claims that are made ahead would break a lone handler's order, and bunch up
	// the starts that a rate spaces out.
	if concurrency == 1 || config.Rate > 0 {
		r.enoughStreak = math.MaxInt64
	}
	r.left.Store(count)
	return r
}

// reserve waits until there is room for one more attempt. It returns nil once ctx
// has ended.
func (r *room) reserve(ctx context.Context) *reservation {
	chosen, ok := r.chooseLane(ctx)
	if !ok {
		return nil
	}
	units := [...]*semaphore.Weighted{r.wanted, chosen.claims, chosen.places}
	for i, unit := range units {
		if unit.Acquire(ctx, 1) != nil {
			for _, held := range units[:i] {
				held.Release(1)
			}
			return nil
		}
	}
	return &reservation{room: r, claim: chosen.claims, place: chosen.places}
}

// chooseLane returns the lane for the next attempt, or false once ctx has ended.
//
// It does not return to the usual lane while tasks are claimed ahead. A new claim would
// reserve the handler that one of them is about to need. On a slow store, that task would
// then be handed back although no handler is busy.
func (r *room) chooseLane(ctx context.Context) (lane, bool) {
	for r.streak.Load() < r.enoughStreak || time.Since(*r.lastQuick.Load()) >= aheadPatience {
		if r.ahead.empty() {
			return r.usual, true
		}
		select {
		case <-r.placeFreed:
		case <-ctx.Done():
			return lane{}, false
		}
	}
	return r.ahead, true
}

// observe extends the streak if an attempt was quick, and otherwise ends it.
func (r *room) observe(quick bool) {
	if !quick {
		r.streak.Store(0)
		return
	}
	r.lastQuick.Store(new(time.Now()))
	r.streak.Add(1)
}

// reservation is one attempt's part of the room.
type reservation struct {
	room         *room
	claim, place *semaphore.Weighted
}

// takeHandler reports whether the reservation has a handler, or got one in time.
func (r *reservation) takeHandler(ctx context.Context, patience time.Duration) bool {
	handlers := r.room.usual.places
	if r.place == handlers {
		return true
	}
	if !handlers.TryAcquire(1) {
		ctx, cancel := context.WithTimeout(ctx, patience)
		defer cancel()
		if handlers.Acquire(ctx, 1) != nil {
			return false
		}
	}
	r.freePlace()
	r.place = handlers
	return true
}

// freePlace gives back the first part of the reservation.
func (r *reservation) freePlace() {
	r.place.Release(1)
	r.room.placeFreed.raise()
}

// free gives back the rest, and says whether its task is done.
func (r *reservation) free(done bool) {
	r.claim.Release(1)
	if !done {
		r.room.wanted.Release(1)
	} else if r.room.left.Add(-1) == 0 {
		r.room.enough()
	}
}
