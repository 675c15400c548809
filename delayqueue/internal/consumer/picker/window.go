package picker

import (
	"math"
	"time"

	"github.com/google/btree"

	"github.com/delayq/delayq/delayqueue/internal/layout"
)

const (
	windowSize = 4096

	// While index entries come and go, the part of the index near the present is read again and again.
	// A store spends time on every key in a range, deleted ones too, so that part is kept narrow.
	busyReadEvery = 3 * time.Second
	busyReadBack  = 10 * time.Second
	busyReadAhead = busyReadEvery + readMargin
	// An idle index is read far ahead, and then left alone.
	idleReadAhead = 6 * time.Minute
	// readMargin is how long before the present reaches a window's end that the next part is read.
	readMargin = time.Second

	never layout.Time = math.MaxInt64
)

// window holds the soonest index entries of an index.
type window struct {
	// wants, if set, says which IDs the window is for.
	wants func(id string) bool
	// forLanes says that it holds the entries that have a lane, and not the others.
	forLanes bool
	// forwardOnly says that no part of the index is read twice.
	forwardOnly bool
	// delay is how long past its time an index entry is held back.
	delay time.Duration
	// penalty is how much older its index entries must be to go before those of another window.
	penalty time.Duration

	indexEntries *btree.BTreeG[layout.Entry]
	// end is where the window ends. It has every index entry before that which it wants, and that was
	// not taken. End is empty until the first read.
	end      layout.IndexEntry
	lastRead layout.Time
	// busy says that an index entry has left the window since the last read.
	busy bool
}

func newWindow(wants func(id string) bool) *window {
	return &window{wants: wants, indexEntries: btree.NewG(16, func(a, b layout.Entry) bool { return a.IndexEntry < b.IndexEntry })}
}

// add reports whether the entry has become the first.
func (w *window) add(entry layout.Entry) bool {
	id := entry.IndexEntry.ID()
	if entry.IndexEntry >= w.end || id == "" || w.wants != nil && !w.wants(id) {
		return false
	}
	switch old, _ := w.indexEntries.Get(entry); {
	case old.Revision > entry.Revision: // a read may be older than the watch
		return false
	case entry.HasLane() != w.forLanes: // a replace may have changed that
		w.indexEntries.Delete(entry)
		return false
	}
	w.indexEntries.ReplaceOrInsert(entry)
	if w.indexEntries.Len() > windowSize {
		last, _ := w.indexEntries.DeleteMax()
		w.end = last.IndexEntry
	}
	return w.first().IndexEntry == entry.IndexEntry
}

// remove reports whether that has emptied the window, so that the next part may be needed.
func (w *window) remove(indexEntry layout.IndexEntry) bool {
	_, found := w.indexEntries.Delete(layout.Entry{IndexEntry: indexEntry})
	w.busy = w.busy || found
	return found && w.indexEntries.Len() == 0
}

func (w *window) first() layout.Entry {
	entry, _ := w.indexEntries.Min()
	return entry
}

func (w *window) takeFirst() layout.Entry {
	entry, _ := w.indexEntries.DeleteMin()
	w.busy = true
	return entry
}

// dueTime is when the first index entry may be taken.
func (w *window) dueTime() layout.Time {
	if w.indexEntries.Len() == 0 {
		return never
	}
	return w.first().IndexEntry.Time().Add(w.delay)
}

// rank orders the windows that have an index entry due, lowest first.
func (w *window) rank() layout.Time { return w.first().IndexEntry.Time().Add(w.penalty) }

// readTime is when the index must next be read.
func (w *window) readTime() layout.Time {
	at := w.lastRead.Add(busyReadEvery)
	if !w.busy {
		at = max(at, w.end.Time().Add(-readMargin))
	}
	if w.indexEntries.Len() == 0 {
		return min(at, w.end.Time().Add(w.delay)) // at once, if a backlog is longer than the window
	}
	return at
}

// beginRead moves the window's end before the read is made. Otherwise an index entry that is stored
// just after the read would be turned away when it is added.
func (w *window) beginRead(now layout.Time) *Read {
	read := &Read{From: w.end, Until: layout.Edge(now.Add(idleReadAhead)), Limit: windowSize, window: w}
	if w.busy {
		read.Until = layout.Edge(now.Add(busyReadAhead))
	}
	if now >= w.lastRead.Add(busyReadEvery) && !w.forwardOnly {
		read.From = min(w.end, layout.Edge(now.Add(-busyReadBack)))
	}
	w.end, w.lastRead, w.busy = max(w.end, read.Until), now, false
	return read
}

// load adds the answer to a read. More says that the limit cut it short.
func (w *window) load(entries []layout.Entry, more bool) {
	if more {
		w.cut(entries[len(entries)-1].IndexEntry.Next())
	}
	for _, entry := range entries {
		w.add(entry)
	}
}

// cut moves the end back, so that nothing is taken ahead of an unread index entry.
func (w *window) cut(end layout.IndexEntry) {
	w.end = min(w.end, end)
	for last, ok := w.indexEntries.Max(); ok && last.IndexEntry >= w.end; last, ok = w.indexEntries.Max() {
		w.indexEntries.DeleteMax()
	}
}

func (w *window) reset() {
	w.indexEntries.Clear(false)
	w.end = ""
}
