package leader

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue/internal/consumer/feed"
	"github.com/delayq/delayq/delayqueue/internal/loop"
	"github.com/delayq/delayq/delayqueue/internal/retention"
)

// trimFinishedTasks keeps the queue within its cap of finished tasks. The checks stop while the queue is
// within its cap and idle.
func (l *leader) trimFinishedTasks() {
	var active atomic.Bool // something has happened since the last check began
	var leftDue atomic.Int64
	leftDue.Store(retention.Uncounted)
	next := time.Now()
	trim := l.duties.Add("", func(ctx context.Context) (time.Duration, error) {
		switch wait := time.Until(next); {
		case wait > 0:
			return wait, nil
		case !active.Swap(false):
			return loop.UntilWoken, nil
		}
		check := l.Ledger.Trim(ctx, leftDue.Swap(0))
		next = time.Now().Add(check.Pause)
		if !check.Within {
			active.Store(true)
		}
		return check.Pause, nil
	})
	noteActivity := func() {
		if !active.Swap(true) {
			trim.Wake()
		}
	}
	l.follow(feed.Follower{
		Keys: l.Ledger.Keys.Due.Range(),
		Reload: func() {
			leftDue.Store(retention.Uncounted)
			noteActivity()
		},
		Changed: func(entry backend.Entry) {
			if !entry.Exists() {
				leftDue.Add(1)
			}
			noteActivity()
		},
	})
	// A consumer that joins may have stored another cap. This has no Reload, since a check
	// that began before Due is watched would have to count again.
	l.follow(feed.Follower{Keys: l.Ledger.Keys.Consumer.Range(), Changed: func(backend.Entry) { noteActivity() }})
}
