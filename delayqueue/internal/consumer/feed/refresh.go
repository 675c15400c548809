package feed

import (
	"context"
	"maps"
	"math/rand/v2"
	"slices"
	"time"
)

const (
	// maxRefreshInterval is the longest time between two reloads. They mend whatever a
	// consumer has wrong in memory, for any reason.
	maxRefreshInterval = 5 * time.Minute

	// The wall clock is checked less often once the queue has been idle for hours.
	minClockInterval, maxClockInterval = 3 * time.Second, time.Minute
	idleTimePerClockInterval           = 1000
	// clockJump is the least change of the wall clock that counts as a jump.
	clockJump = 100 * time.Millisecond
)

// refresher reloads all followers now and then. It also does so when the wall clock jumps,
// because they wait for due times on timers that follow the monotonic clock.
type refresher struct {
	feed        *Feed
	nextRefresh time.Time
	idleSince   time.Time
	// checked and wall are what the monotonic clock and the wall clock said at the last check.
	checked, wall time.Time
}

func (f *Feed) startRefreshing() {
	r := &refresher{feed: f, idleSince: time.Now(), checked: time.Now(), wall: f.ledger.Now().Std()}
	r.planRefresh()
	f.group.Add("", r.check).Wake()
}

// planRefresh picks a random time, so that the queues of one process do not reload together.
func (r *refresher) planRefresh() {
	r.nextRefresh = time.Now().Add(maxRefreshInterval - rand.N(maxRefreshInterval/4))
}

func (r *refresher) check(context.Context) (time.Duration, error) {
	now, wall := time.Now(), r.feed.ledger.Now().Std()
	jumped := (wall.Sub(r.wall) - now.Sub(r.checked)).Abs() >= clockJump
	r.checked, r.wall = now, wall
	if jumped || !now.Before(r.nextRefresh) {
		r.planRefresh()
		r.feed.reloadAll()
	}
	if r.feed.changed.Swap(false) {
		r.idleSince = now
	}
	interval := min(max(now.Sub(r.idleSince)/idleTimePerClockInterval, minClockInterval), maxClockInterval)
	return min(interval, r.nextRefresh.Sub(now)), nil
}

func (f *Feed) reloadAll() {
	f.mu.Lock()
	watches := slices.Collect(maps.Values(f.watches))
	f.mu.Unlock()
	for _, w := range watches {
		f.reload(w, 0)
	}
}
