package worker

import (
	"cmp"
	"context"
	"math"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
	"golang.org/x/time/rate"
)

const (
	// claimsPerPlace lets results be stored while the next tasks are claimed and run.
	claimsPerPlace = 3

	// maxQuickRun is the longest run that counts as quick, however slow the store is.
	maxQuickRun = 25 * time.Millisecond
	// maxAhead is how many tasks for each handler may be claimed ahead.
	maxAhead = 6
	// maxAheadWait is how long a task that was claimed ahead waits for a handler,
	// and how long a streak lasts once it has stopped growing.
	maxAheadWait = 100 * time.Millisecond
)

// Capacity limits the work that a consumer takes on, over all its memberships.
//
// As a rule, a task is claimed only if a handler is free for it. But a handler that is quicker
// than a claim would then be idle most of the time. So after a streak of quick runs, more
// tasks are claimed ahead, and each takes a handler once its claim has returned.
type Capacity struct {
	concurrency int
	handlers    *semaphore.Weighted
	rate        *rate.Limiter
	// Claims ahead would break a lone handler's order, and bunch up the starts that a rate spaces out.
	mayClaimAhead bool
	countReached  func()

	mu sync.Mutex
	// places counts the attempts whose handlers have yet to return, and claims those that have not ended.
	places, claims int
	// wanted is how many more tasks are to be done.
	wanted int
	// onRoom is called once, when there may be room again.
	onRoom func()
	// streak counts the latest runs that were quick. usualRun is their moving average.
	streak    int
	usualRun  time.Duration
	lastQuick time.Time
}

// NewCapacity allows concurrency handlers at once, and perSecond claims in a second. It calls
// countReached once count tasks are done. A rate or count of zero is no limit.
func NewCapacity(concurrency int, perSecond float64, count int, countReached func()) *Capacity {
	concurrency = min(concurrency, math.MaxInt32/(claimsPerPlace*(1+maxAhead)))
	c := &Capacity{
		concurrency: concurrency, handlers: semaphore.NewWeighted(int64(concurrency)),
		rate: rate.NewLimiter(rate.Inf, 0), mayClaimAhead: concurrency > 1 && perSecond == 0,
		wanted: cmp.Or(count, math.MaxInt), countReached: countReached,
	}
	if perSecond > 0 { // it saves up 10 ms' worth at most, which makes up for late timers
		c.rate = rate.NewLimiter(rate.Limit(perSecond), int(min(max(1, perSecond/100), 1e6)))
	}
	return c
}

// hasRoom reports whether one more attempt may begin. If not, it calls onRoom when that may have changed.
func (c *Capacity) hasRoom(onRoom func()) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	limit := c.concurrency * (1 + c.aheadLocked())
	if c.places < limit && c.claims < min(claimsPerPlace*limit, c.wanted) {
		return true
	}
	c.onRoom = onRoom
	return false
}

// aheadLocked returns how many tasks for each handler may be claimed ahead: as many as can
// expect to have a handler within half of maxAheadWait.
func (c *Capacity) aheadLocked() int {
	if !c.mayClaimAhead || c.streak < c.concurrency || time.Since(c.lastQuick) >= maxAheadWait {
		return 0
	}
	return int(min(maxAhead, maxAheadWait/2/max(c.usualRun, 1)))
}

// update changes the counts, and says that there may be room.
func (c *Capacity) update(change func()) {
	c.mu.Lock()
	change()
	onRoom := c.onRoom
	c.onRoom = nil
	c.mu.Unlock()
	if onRoom != nil {
		onRoom()
	}
}

// reservation is one attempt's part of the capacity.
type reservation struct {
	capacity *Capacity
	hasPlace bool
	// began is when the claim was sent, and later when the handler started.
	began     time.Time
	claimTook time.Duration
}

// reserve takes the room that hasRoom has found.
func (c *Capacity) reserve() *reservation {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.places++
	c.claims++
	return &reservation{capacity: c, hasPlace: true, began: time.Now()}
}

// takeHandler reports whether a handler was free, or came free in time. If not, it frees the
// attempt's place.
func (r *reservation) takeHandler(ctx context.Context, mayWait bool) bool {
	c := r.capacity
	r.claimTook = time.Since(r.began)
	taken := c.handlers.TryAcquire(1)
	if !taken && mayWait {
		ctx, cancel := context.WithTimeout(ctx, maxAheadWait)
		defer cancel()
		taken = c.handlers.Acquire(ctx, 1) == nil
	}
	if r.began = time.Now(); !taken {
		r.freePlace(false, 0)
	}
	return taken
}

// freeHandler frees the handler and the attempt's place. Only a run that went well can be quick.
func (r *reservation) freeHandler(wentWell bool) {
	r.capacity.handlers.Release(1)
	took := time.Since(r.began)
	r.freePlace(wentWell && took < min(r.claimTook, maxQuickRun), took)
}

func (r *reservation) freePlace(quick bool, took time.Duration) {
	c := r.capacity
	r.hasPlace = false
	c.update(func() {
		if c.places--; !quick {
			c.streak = 0
			return
		}
		c.streak++
		c.usualRun += (took - c.usualRun) / time.Duration(min(c.streak, 8))
		c.lastQuick = time.Now()
	})
}

// end frees what is left of the reservation, and counts a task that is done.
func (r *reservation) end(done bool) {
	c := r.capacity
	c.update(func() {
		if c.claims--; r.hasPlace {
			c.places--
		}
		if done {
			if c.wanted--; c.wanted == 0 {
				c.countReached()
			}
		}
	})
}
