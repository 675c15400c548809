// Package index connects a picker to the store. It passes on the changes to one of a queue's
// indexes, and makes the reads that the picker asks for.
package index

import (
	"context"
	"sync"
	"time"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue/internal/consumer/feed"
	"github.com/delayq/delayq/delayqueue/internal/consumer/picker"
	"github.com/delayq/delayq/delayqueue/internal/layout"
	"github.com/delayq/delayq/delayqueue/internal/ledger"
)

// Index hands out the slots of one index as they fall due. One goroutine at a time may call
// Take, and any may call the other methods.
type Index struct {
	ledger *ledger.Ledger
	keys   layout.Index
	// wake is called when Take may have something sooner than it last said.
	wake func()
	// watched is closed once the feed is in place. A read before then would have to be repeated.
	watched     chan struct{}
	markWatched func()

	mu     sync.Mutex
	picker *picker.Picker
	// revision is that of the last change that the feed has brought.
	revision int64
}

// New returns an index that has nothing until Follow is called.
func New(l *ledger.Ledger, keys layout.Index, wake func()) *Index {
	x := &Index{ledger: l, keys: keys, wake: wake, watched: make(chan struct{}), picker: picker.New()}
	x.markWatched = sync.OnceFunc(func() { close(x.watched) })
	return x
}

// Follow keeps the index up to date until ctx ends.
func (x *Index) Follow(ctx context.Context, f *feed.Feed) {
	f.Follow(ctx, feed.Follower{Keys: x.keys.Range(), Changed: x.changed, Reload: func() {
		x.Reload()
		x.markWatched()
	}})
}

// update changes the picker, and wakes the caller of Take if change says so.
func (x *Index) update(change func() (wake bool)) {
	x.mu.Lock()
	wake := change()
	x.mu.Unlock()
	if wake {
		x.wake()
	}
}

func (x *Index) changed(entry backend.Entry) {
	slot, _ := x.keys.Slot(entry.Key)
	x.update(func() bool {
		x.revision = entry.Modified
		if entry.Exists() {
			return x.picker.Add(slot)
		}
		return x.picker.Remove(slot)
	})
}

// Reload makes the next Take read the index from its start.
func (x *Index) Reload() {
	x.update(func() bool {
		x.picker.Reset()
		x.revision = 0
		return true
	})
}

// SetShare limits what Take hands out.
func (x *Index) SetShare(share picker.Share) {
	x.update(func() bool {
		x.picker.SetShare(share)
		return true
	})
}

// AwaitWatch waits until the index is being followed, or ctx ends.
func (x *Index) AwaitWatch(ctx context.Context) {
	select {
	case <-x.watched:
	case <-ctx.Done():
	}
}

// Take returns up to limit slots that have been due for at least delay. If there are none, it
// returns how long to wait. Call Finish or PutBack for each slot.
func (x *Index) Take(ctx context.Context, limit int, delay time.Duration) (due []layout.Slot, wait time.Duration, err error) {
	x.AwaitWatch(ctx)
	for err = ctx.Err(); err == nil; {
		x.mu.Lock()
		step := x.picker.Next(x.ledger.Now().Add(-delay), limit)
		x.mu.Unlock()
		if step.Read == nil {
			return step.Due, step.Wait, nil
		}
		err = x.read(ctx, step.Read)
	}
	return nil, 0, err
}

func (x *Index) read(ctx context.Context, read *picker.Read) error {
	query := backend.Query{Range: x.keys.Between(read.From, read.Until), Limit: read.Limit, KeysOnly: true}
	page, err := x.ledger.Store.List(ctx, query)
	slots := make([]layout.Slot, len(page.Entries))
	for i, entry := range page.Entries {
		slots[i], _ = x.keys.Slot(entry.Key)
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	if err != nil {
		x.picker.Reset()
		return err
	}
	x.picker.Loaded(read, slots, page.More)
	return nil
}

// Finish says that the work on some slots is over.
func (x *Index) Finish(slots ...layout.Slot) {
	x.update(func() (wake bool) {
		for _, slot := range slots {
			wake = x.picker.Finish(slot) || wake
		}
		return wake
	})
}

// PutBack is Finish for slots that are to be handed out again.
func (x *Index) PutBack(slots ...layout.Slot) {
	x.update(func() bool {
		for _, slot := range slots {
			x.picker.Finish(slot)
			x.picker.Add(slot)
		}
		return len(slots) > 0
	})
}

// Add has a slot handed out again, after its work was finished.
func (x *Index) Add(slot layout.Slot) { x.update(func() bool { return x.picker.Add(slot) }) }

// Offer says that a slot may have been in the index at a revision, and asks for a look at once.
// If the feed has come that far, the index knows already whether the slot is there.
func (x *Index) Offer(slot layout.Slot, revision int64) {
	x.update(func() bool {
		if revision > x.revision {
			x.picker.Add(slot)
		}
		return true
	})
}
