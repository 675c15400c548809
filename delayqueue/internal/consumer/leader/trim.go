package leader

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue/internal/consumer/feed"
	"github.com/delayq/delayq/delayqueue/internal/loop"
)

// trimFinishedTasks holds the queue to its cap of finished tasks. The checks stop while the
// queue is within its cap and idle.
func (l *leader) trimFinishedTasks() {
	var active atomic.Bool // something has happened since the last check began
	next := time.Now()
	trim := l.duties.Add("", func(ctx context.Context) (time.Duration, error) {
		switch wait := time.Until(next); {
		case wait > 0:
			return wait, nil
		case !active.Swap(false):
			return loop.UntilWoken, nil
		}
		check := l.Ledger.Trim(ctx)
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
	// A consumer that joins may have stored another cap.
	for _, keys := range []backend.Range{l.Ledger.Keys.Due.Range(), l.Ledger.Keys.Consumer.Range()} {
		l.follow(feed.Wake(keys, noteActivity))
	}
}
