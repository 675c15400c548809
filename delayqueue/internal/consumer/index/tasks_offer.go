package index

import (
	"cmp"
	"context"
	"time"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue/internal/layout"
	"github.com/delayq/delayq/delayqueue/internal/loop"
)

const (
	offersPerRead = 128
	// offerPause follows a read that shows nothing that the watch has missed.
	offerPause = time.Second
)

// offers are the index entries whose timers have been deleted, in a queue that uses lanes. They must be read to
// learn their groups. Usually the watch has brought them all, so only a sample is.
type offers struct {
	// first and last bound the index entries that have not been read. They are empty if there are none.
	first, last layout.IndexEntry
	wake        func()
	// next is when the next read may begin. Only readOffers uses it.
	next time.Time
}

func (o *offers) add(first, last layout.IndexEntry) {
	if o.first == "" {
		o.wake()
	}
	o.first, o.last = min(cmp.Or(o.first, first), first), max(o.last, last)
}

// Offer says that an index entry may have been in Due at a revision, and asks for a look at once.
// If the feed has come that far, the index knows already whether the index entry is there.
func (t *Tasks) Offer(indexEntry layout.IndexEntry, revision int64) {
	t.update(func() bool {
		switch {
		case revision <= t.revision:
		case t.picker.UsesLanes():
			t.offers.add(indexEntry, indexEntry)
		default:
			t.picker.Offer(indexEntry)
		}
		return true
	})
}

// readOffers gives the picker those of the offered tasks that the watch has not brought.
func (t *Tasks) readOffers(ctx context.Context) (time.Duration, error) {
	if wait := time.Until(t.offers.next); wait > 0 {
		return wait, nil
	}
	t.mu.Lock()
	first, last := t.offers.first, t.offers.last
	t.offers.first, t.offers.last = "", ""
	t.mu.Unlock()
	if first == "" {
		return loop.UntilWoken, nil
	}
	due := t.ledger.Keys.Due
	page, err := t.ledger.Store.List(ctx, backend.Query{Range: due.Between(first, last.Next()), Limit: offersPerRead})
	t.update(func() (missed bool) {
		entries := entriesOf(due, page)
		for _, entry := range entries {
			if entry.Revision > max(t.revision, t.readRevision) {
				t.picker.Put(entry, t.nowLocked())
				missed = true
			}
		}
		if !missed {
			t.offers.next = time.Now().Add(offerPause)
		} else if page.More {
			t.offers.add(entries[len(entries)-1].IndexEntry.Next(), last)
		}
		return missed
	})
	return 0, err
}
