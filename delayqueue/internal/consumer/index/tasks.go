package index

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/delayq/delayq/delayqueue/internal/consumer/feed"
	"github.com/delayq/delayq/delayqueue/internal/layout"
	"github.com/delayq/delayq/delayqueue/internal/ledger"
	"github.com/delayq/delayq/delayqueue/internal/loop"
)

// Tasks is the [Index] of the waiting tasks. It hands out nothing while the queue is paused.
type Tasks struct {
	*Index
	// paused is what the store last said, and pauseKnown that it has not changed since.
	paused, pauseKnown atomic.Bool
}

// NewTasks returns an index that has nothing until Follow is called.
func NewTasks(l *ledger.Ledger, wake func()) *Tasks { return &Tasks{Index: New(l, l.Keys.Due, wake)} }

// Follow keeps the index up to date until ctx ends.
func (t *Tasks) Follow(ctx context.Context, f *feed.Feed) {
	f.Follow(ctx, feed.Wake(layout.Only(t.ledger.Keys.Paused), t.CheckPause))
	t.Index.Follow(ctx, f)
}

// CheckPause makes the next Take ask the store whether the queue is paused.
func (t *Tasks) CheckPause() {
	t.pauseKnown.Store(false)
	t.wake()
}

// Paused reports whether the last Take found the queue paused.
func (t *Tasks) Paused() bool { return t.paused.Load() }

// Take is [Index.Take], unless the queue is paused.
func (t *Tasks) Take(ctx context.Context, limit int, delay time.Duration) ([]layout.Slot, time.Duration, error) {
	if !t.pauseKnown.Swap(true) {
		paused, err := t.ledger.Paused(ctx)
		if err != nil {
			t.pauseKnown.Store(false)
			return nil, 0, err
		}
		t.paused.Store(paused)
	}
	if t.Paused() {
		return nil, loop.UntilWoken, nil
	}
	return t.Index.Take(ctx, limit, delay)
}
