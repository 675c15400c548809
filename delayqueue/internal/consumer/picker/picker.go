// Package picker decides which entry of an index goes next, and when to look again.
//
// It is pure: it does no I/O, reads no clock and starts no goroutine. Its caller tells it
// what is put and deleted, passes the time in, and makes the reads that it asks for.
//
// A picker may hold entries that have left the index. That is harmless, because the guards
// of the write that follows refuse them.
//
// [Picker] goes by time alone. [Tasks] adds groups and priorities to it, for the waiting tasks.
package picker

import (
	"slices"
	"time"

	"github.com/delayq/delayq/delayqueue/internal/layout"
)

// Picker hands out the index entries of an index as they become due, soonest first, and one at a time for each ID.
// Its memory is bounded, however large the index is. It is not safe for concurrent use.
type Picker struct {
	windows []*window
	// taken has each ID that was handed out and is not finished, with its other entries that have become
	// due meanwhile.
	taken map[string][]layout.Entry
}

// New returns a picker for a whole index. Its first step is a read.
func New() *Picker {
	return &Picker{windows: []*window{newWindow(nil)}, taken: make(map[string][]layout.Entry)}
}

// Step is what to do next. Exactly one field is set.
type Step struct {
	// Due are the entries to work on. Call [Picker.Finish] for each.
	Due []layout.Entry
	// Read is a read to make. Call [Picker.Loaded] or [Picker.Reset] before the next step.
	Read *Read
	// Wait is how long there is nothing to do, unless the picker is told of a change.
	Wait time.Duration
}

// Read asks for the first Limit index entries from From up to but not including Until.
type Read struct {
	From, Until layout.IndexEntry
	Limit       int

	window *window
}

// Next returns the next step, with up to limit entries that are due by now.
func (p *Picker) Next(now layout.Time, limit int) Step {
	var due []layout.Entry
	for len(due) < limit {
		// Reading comes first, since an unread index entry may be the next.
		if w := p.toRead(now); w != nil {
			if len(due) > 0 {
				break
			}
			return Step{Read: w.beginRead(now)}
		}
		w := p.mostUrgent(now)
		if w == nil {
			break
		}
		if entry := w.takeFirst(); p.take(entry) {
			due = append(due, entry)
		}
	}
	if len(due) > 0 {
		return Step{Due: due}
	}
	return Step{Wait: p.wakeTime().Sub(now)}
}

// toRead returns a window that must be read, or nil.
func (p *Picker) toRead(now layout.Time) *window {
	if i := slices.IndexFunc(p.windows, func(w *window) bool { return w.readTime() <= now }); i >= 0 {
		return p.windows[i]
	}
	return nil
}

// wakeTime is when there is next something to take or to read.
func (p *Picker) wakeTime() layout.Time {
	at := never
	for _, w := range p.windows {
		at = min(at, w.readTime(), w.dueTime())
	}
	return at
}

// mostUrgent returns the window whose first index entry goes next, or nil if none is due.
func (p *Picker) mostUrgent(now layout.Time) (best *window) {
	for _, w := range p.windows {
		if w.dueTime() <= now && (best == nil || w.rank() < best.rank()) {
			best = w
		}
	}
	return best
}

// take reports whether an entry may be handed out. If its ID is taken, the entry waits for that
// to finish. So a task's replacement waits for the handler that runs the version before it.
func (p *Picker) take(entry layout.Entry) bool {
	waiting, taken := p.taken[entry.IndexEntry.ID()]
	if taken && !slices.Contains(waiting, entry) {
		waiting = append(waiting, entry)
	}
	p.taken[entry.IndexEntry.ID()] = waiting
	return !taken
}

// Finish says that the work on an index entry is over. It reports whether Next may now answer sooner.
func (p *Picker) Finish(indexEntry layout.IndexEntry) (sooner bool) {
	waiting := p.taken[indexEntry.ID()]
	delete(p.taken, indexEntry.ID())
	for _, entry := range waiting {
		p.Add(entry)
	}
	return len(waiting) > 0
}

// Loaded gives the answer to a read. More says that the limit cut it short.
func (p *Picker) Loaded(read *Read, entries []layout.Entry, more bool) {
	read.window.load(entries, more)
}

// Add says that an entry is in the index. It reports whether Next may now answer sooner.
func (p *Picker) Add(entry layout.Entry) (sooner bool) {
	for _, w := range p.windows {
		sooner = w.add(entry) || sooner
	}
	return sooner
}

// Remove says that an index entry has left the index. It reports whether Next may now answer sooner.
func (p *Picker) Remove(indexEntry layout.IndexEntry) (sooner bool) {
	for _, w := range p.windows {
		sooner = w.remove(indexEntry) || sooner
	}
	if waiting := p.taken[indexEntry.ID()]; len(waiting) > 0 {
		p.taken[indexEntry.ID()] = slices.DeleteFunc(waiting, func(other layout.Entry) bool { return other.IndexEntry == indexEntry })
	}
	return sooner
}

// Reset forgets what is in the index, so that the next step reads it from the start.
func (p *Picker) Reset() {
	for _, w := range p.windows {
		w.reset()
	}
	for id := range p.taken {
		p.taken[id] = nil
	}
}
