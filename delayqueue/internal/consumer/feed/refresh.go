package feed

import (
	"context"
	"maps"
	"math/rand/v2"
	"slices"
	"time"
)

const (
	// Followers reload at least this often. That repairs whatever a consumer has wrong in memory.
	minRefreshAge, maxRefreshAge = 3 * time.Minute, 4 * time.Minute

	// The checks are less frequent once the queue has been idle for hours.
	minCheckInterval, maxCheckInterval = 3 * time.Second, time.Minute
	idleTimePerCheckInterval           = 1000
	// clockJump is the least change of the wall clock that counts as a jump.
	clockJump = 100 * time.Millisecond
)

// startRefreshing reloads all followers now and then. It also does so when the wall clock jumps,
// because they wait for due times on timers that follow the monotonic clock.
func (f *Feed) startRefreshing() {
	// Random, so that the queues of one process do not reload together.
	refreshAge := minRefreshAge + rand.N(maxRefreshAge-minRefreshAge)
	idleSince, lastCheck, lastWall := time.Now(), time.Now(), f.ledger.Now()
	f.group.Add("", func(context.Context) (time.Duration, error) {
		now, wall := time.Now(), f.ledger.Now()
		if (wall.Sub(lastWall) - now.Sub(lastCheck)).Abs() >= clockJump {
			f.reloadAll(0)
		} else {
			f.reloadAll(refreshAge)
		}
		if f.changed.Swap(false) {
			idleSince = now
		}
		lastCheck, lastWall = now, wall
		return min(max(now.Sub(idleSince)/idleTimePerCheckInterval, minCheckInterval), maxCheckInterval), nil
	}).WakeAfter(minCheckInterval)
}

func (f *Feed) reloadAll(age time.Duration) {
	f.mu.Lock()
	watches := slices.Collect(maps.Values(f.watches))
	f.mu.Unlock()
	for _, w := range watches {
		f.reload(w, age)
	}
}
