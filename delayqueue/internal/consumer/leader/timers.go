package leader

import (
	"context"
	"slices"
	"time"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue/internal/consumer/feed"
	"github.com/delayq/delayq/delayqueue/internal/consumer/index"
)

const (
	// maxFired is the most timers that the leader deletes in one revision.
	maxFired = 1000
	// claimFirst is how long the leader leaves a due timer to a worker that can claim it. The worker's
	// claim deletes the timer too, so the task starts with one commit and not two.
	claimFirst = 50 * time.Millisecond
)

// timerFirer deletes each timer when it is due, without waiting for its lease.
type timerFirer struct {
	*leader
	timers *index.Index
	wake   func()
}

func (l *leader) fireTimers() {
	a := &timerFirer{leader: l}
	a.wake = l.duties.Add("cannot fire timers", a.fire).Wake
	a.timers = index.New(l.Ledger, l.Ledger.Keys.Timer, a.wake)
	a.timers.Follow(l.duties.Context(), l.Feed)
	l.follow(feed.Follower{Keys: l.Ledger.Keys.Timer.Range(), Changed: l.offer})
}

// offer gives the worker each task whose timer is deleted. The leader's delete, the end of the lease and a
// cancel all look alike here. The worker holds an early offer until it is due, and the claim's guard
// refuses a false one.
func (l *leader) offer(entry backend.Entry) {
	if indexEntry, _ := l.Ledger.Keys.Timer.IndexEntry(entry.Key); !entry.Exists() {
		l.Worker.Offer(indexEntry, entry.Modified)
	}
}

func (a *timerFirer) fire(ctx context.Context) (time.Duration, error) {
	var delay time.Duration
	if a.Worker.CanClaim(a.wake) {
		delay = claimFirst
	}
	due, wait, err := a.timers.Take(ctx, maxFired, delay)
	a.timers.Finish(due...)
	if due = slices.DeleteFunc(due, a.Worker.IsClaiming); len(due) > 0 {
		if err = a.Ledger.Fire(ctx, due[0], due[len(due)-1]); err != nil {
			a.timers.Reload()
		}
	}
	return wait, err
}
