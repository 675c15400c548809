// Package index connects a picker to the store. It passes on the changes to one of a queue's
// indexes, and makes the reads that the picker asks for.
//
// [Tasks] is for the waiting tasks, and [Index] for whatever goes by time alone.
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
	"github.com/delayq/delayq/delayqueue/internal/loop"
)

// Index hands out the index entries of one index as they become due. One goroutine at a time may call Take, and any
// may call the other methods.
type Index struct {
	ledger *ledger.Ledger
	keys   layout.Index
	// wake is called when Take may have something sooner than it last said.
	wake func()
	firstWatch
	// use is nil unless the index is left alone until it has a key.
	use *firstUse

	mu     sync.Mutex
	picker *picker.Picker
}

// New returns an index that has nothing until Follow is called.
func New(l *ledger.Ledger, keys layout.Index, wake func()) *Index {
	return &Index{ledger: l, keys: keys, wake: wake, firstWatch: newFirstWatch(), picker: picker.New()}
}

// NewOptional is like [New], for an index that most queues never use. Until it has had a key, it
// is read only when its watch begins.
func NewOptional(l *ledger.Ledger, keys layout.Index, wake func()) *Index {
	x := New(l, keys, wake)
	x.use = new(firstUse)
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
	if x.use != nil && !x.use.used.Swap(true) {
		x.wake()
	}
	indexEntry, _ := x.keys.IndexEntry(entry.Key)
	x.update(func() bool {
		if entry.Exists() {
			return x.picker.Add(layout.Entry{IndexEntry: indexEntry})
		}
		return x.picker.Remove(indexEntry)
	})
}

// Reload makes the next Take read the index from its start.
func (x *Index) Reload() {
	if x.use != nil {
		x.use.foundEmpty.Store(false)
	}
	x.update(func() bool {
		x.picker.Reset()
		return true
	})
}

// Take returns up to limit index entries that have been due for at least delay. If there are none, it
// returns how long to wait. Call Finish for each index entry.
func (x *Index) Take(ctx context.Context, limit int, delay time.Duration) (due []layout.IndexEntry, wait time.Duration, err error) {
	x.AwaitWatch(ctx)
	if used, err := x.isUsed(ctx); !used {
		return nil, loop.UntilWoken, err
	}
	for err = ctx.Err(); err == nil; {
		x.mu.Lock()
		step := x.picker.Next(x.ledger.Now().Add(-delay), limit)
		x.mu.Unlock()
		if step.Read == nil {
			for _, entry := range step.Due {
				due = append(due, entry.IndexEntry)
			}
			return due, step.Wait, nil
		}
		err = x.read(ctx, step.Read)
	}
	return nil, 0, err
}

func (x *Index) read(ctx context.Context, read *picker.Read) error {
	query := backend.Query{Range: x.keys.Between(read.From, read.Until), Limit: read.Limit, KeysOnly: true}
	page, err := x.ledger.Store.List(ctx, query)
	x.mu.Lock()
	defer x.mu.Unlock()
	if err != nil {
		x.picker.Reset()
		return err
	}
	x.picker.Loaded(read, entriesOf(x.keys, page), page.More)
	return nil
}

func entriesOf(keys layout.Index, page backend.Page) []layout.Entry {
	entries := make([]layout.Entry, len(page.Entries))
	for i, stored := range page.Entries {
		entries[i] = keys.Entry(stored)
	}
	return entries
}

// Finish says that the work on some index entries is over.
func (x *Index) Finish(indexEntries ...layout.IndexEntry) {
	x.update(func() (wake bool) {
		for _, indexEntry := range indexEntries {
			wake = x.picker.Finish(indexEntry) || wake
		}
		return wake
	})
}

// Add makes Take return an index entry again, after its work was finished.
func (x *Index) Add(indexEntry layout.IndexEntry) {
	x.update(func() bool { return x.picker.Add(layout.Entry{IndexEntry: indexEntry}) })
}
