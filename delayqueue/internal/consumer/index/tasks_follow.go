package index

import (
	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue/internal/consumer/feed"
	"github.com/delayq/delayq/delayqueue/internal/group"
	"github.com/delayq/delayq/delayqueue/internal/layout"
)

// Follow keeps the index up to date.
func (t *Tasks) Follow(f *feed.Feed) {
	ctx, keys := t.reads.Context(), &t.ledger.Keys
	f.Follow(ctx, feed.Wake(layout.Only(keys.Paused), t.CheckPause))
	f.Follow(ctx, feed.Follower{
		Keys:    keys.WatchRange(keys.Due.Range()), // all of it, since it has the lanes, rules and limits too
		Changed: func(entry backend.Entry) { t.update(func() bool { return t.changedLocked(entry) }) },
		Reload:  t.reload,
	})
}

func (t *Tasks) reload() {
	t.update(func() bool {
		t.picker.Reset()
		t.revision, t.readRevision = 0, 0
		return true
	})
	t.markWatched()
}

func (t *Tasks) changedLocked(stored backend.Entry) (wake bool) {
	keys := &t.ledger.Keys
	if indexEntry, ok := keys.Due.IndexEntry(stored.Key); ok {
		if t.revision = stored.Modified; stored.Exists() {
			return t.picker.Put(keys.Due.Entry(stored), t.nowLocked())
		}
		return t.picker.Deleted(indexEntry)
	}
	if _, ok := keys.Lane.Name(stored.Key); ok {
		if stored.Exists() { // its key in Due has said the same
			return false
		}
		entry, ok := keys.Lane.Entry(stored)
		return ok && t.picker.LeftLane(entry)
	}
	if name, usage := group.UsageOf(keys, stored, stored.Modified); name != "" {
		return t.picker.UsageChanged(name, usage, t.nowLocked())
	}
	return stored.Key == keys.Rules && t.picker.RulesChanged()
}

// FollowDeliveries tells the picker when a delivery has ended, through whichever process.
func (t *Tasks) FollowDeliveries(f *feed.Feed) {
	deadlines := t.ledger.Keys.Deadline
	var lastPut layout.Entry // an extension puts the new deadline, and then deletes the old
	f.Follow(t.reads.Context(), feed.Follower{Keys: deadlines.Range(), Changed: func(stored backend.Entry) {
		entry := deadlines.Entry(stored)
		if stored.Exists() {
			lastPut = entry
		} else if id := entry.IndexEntry.ID(); lastPut.Revision != entry.Revision || lastPut.IndexEntry.ID() != id {
			t.Stopped(id)
		}
	}})
}
