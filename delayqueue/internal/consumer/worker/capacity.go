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
	// openPerHandler lets results be stored while the next tasks are claimed and run.
	openPerHandler    = 3
	maxOpenPerHandler = openPerHandler * (1 + maxAhead)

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
// Usually a task is claimed only if a handler is free for it. But a handler that is quicker than a claim
// would then be idle most of the time. So after a streak of quick runs, more tasks are claimed ahead, and
// each takes a handler once its claim has returned.
type Capacity struct {
	concurrency int
	handlers    *semaphore.Weighted
	rate        *rate.Limiter
	// Claims ahead would break a lone handler's order, and bunch up the starts that a rate spaces out.
	mayClaimAhead bool
	countReached  func()

	mu sync.Mutex
	// open counts the attempts that have not ended, and unhandled those whose handlers have yet to return.
	open, unhandled int
	// remaining is how many more tasks are to be done.
	remaining int
	onFreed   func()
	// streak counts the latest runs that were quick. usualRun is their moving average.
	streak    int
	usualRun  time.Duration
	lastQuick time.Time
}

// NewCapacity allows concurrency handlers at once, and perSecond claims in a second. It calls
// countReached once count tasks are done. A rate or count of zero is no limit.
func NewCapacity(concurrency int, perSecond float64, count int, countReached func()) *Capacity {
	concurrency = min(concurrency, math.MaxInt32/maxOpenPerHandler)
	c := &Capacity{
		concurrency: concurrency, handlers: semaphore.NewWeighted(int64(concurrency)),
		rate: rate.NewLimiter(rate.Inf, 0), mayClaimAhead: concurrency > 1 && perSecond == 0,
		remaining: cmp.Or(count, math.MaxInt), countReached: countReached,
	}
	if perSecond > 0 { // it saves up 10 ms' worth at most, which makes up for late timers
		c.rate = rate.NewLimiter(rate.Limit(perSecond), int(min(max(1, perSecond/100), 1e6)))
	}
	return c
}

// available reports whether one more attempt may begin. If not, it calls onFreed when that
// may have changed.
func (c *Capacity) available(onFreed func()) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	limit := c.concurrency * (1 + c.aheadLocked())
	if c.unhandled < limit && c.open < min(openPerHandler*limit, c.remaining) {
		return true
	}
	c.onFreed = onFreed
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

// untilNextStart returns how long it is until the rate allows a claim.
func (c *Capacity) untilNextStart() time.Duration {
	seconds := (1 - c.rate.Tokens()) / float64(c.rate.Limit())
	return time.Duration(min(seconds, time.Hour.Seconds())*float64(time.Second)) + time.Microsecond
}

// free lowers the counts, and says that an attempt may be able to begin.
func (c *Capacity) free(change func()) {
	c.mu.Lock()
	change()
	onFreed := c.onFreed
	c.onFreed = nil
	c.mu.Unlock()
	if onFreed != nil {
		onFreed()
	}
}

// reservation is one attempt's part of the capacity.
type reservation struct {
	*Capacity
	handled bool
	// began is when the claim was sent, and later when the handler started.
	began     time.Time
	claimTook time.Duration
}

// reserve begins an attempt, after available has allowed it.
func (c *Capacity) reserve() *reservation {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.unhandled++
	c.open++
	return &reservation{Capacity: c, began: time.Now()}
}

// takeHandler reports whether a handler was free, or came free in time.
func (r *reservation) takeHandler(ctx context.Context, mayWait bool) bool {
	r.claimTook = time.Since(r.began)
	taken := r.handlers.TryAcquire(1)
	if !taken && mayWait {
		ctx, cancel := context.WithTimeout(ctx, maxAheadWait)
		defer cancel()
		taken = r.handlers.Acquire(ctx, 1) == nil
	}
	r.began = time.Now()
	if !taken {
		// The next streak must be longer, so that the task comes back before it and finds a handler.
		r.free(func() {
			r.streak = -maxOpenPerHandler * r.concurrency
			r.setHandledLocked()
		})
	}
	return taken
}

// freeHandler frees the handler. Only a run that went well can be quick.
//
// An attempt with a permit counts as unhandled until it has given that back with its result. Otherwise its
// group would be at its limit just when the next task is chosen, and would lose its turn. That does not
// matter while tasks are claimed ahead.
func (r *reservation) freeHandler(wentWell, hasPermit bool) {
	r.handlers.Release(1)
	took := time.Since(r.began)
	r.free(func() {
		if wentWell && took < min(r.claimTook, maxQuickRun) {
			r.streak++
			r.usualRun += (took - r.usualRun) / time.Duration(min(max(r.streak, 1), 8))
			r.lastQuick = time.Now()
		} else {
			r.streak = min(r.streak, 0)
		}
		if !hasPermit || r.aheadLocked() > 0 {
			r.setHandledLocked()
		}
	})
}

func (r *reservation) setHandledLocked() {
	if !r.handled {
		r.handled = true
		r.unhandled--
	}
}

// end frees what is left of the reservation, and counts a task that is done.
func (r *reservation) end(done bool) {
	r.free(func() {
		r.open--
		r.setHandledLocked()
		if done {
			r.remaining--
		}
		if r.remaining == 0 {
			r.countReached()
		}
	})
}
