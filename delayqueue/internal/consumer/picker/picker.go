// Package picker decides which entry of an index goes next, and when to look again.
//
// It is pure: it does no I/O, reads no clock and starts no goroutine. Its caller tells it
// what is put and deleted, passes the time in, and makes the reads that it asks for.
//
// A picker may hold slots that have left the index. That is harmless, because the guards
// of the write that follows refuse them.
package picker

import (
	"math"
	"slices"
	"time"

	"github.com/delayq/delayq/delayqueue/internal/layout"
)

// Picker hands out the slots of an index as they fall due, soonest first, and one at a time
// for each ID. Its memory is bounded, however large the index is. It is not safe for
// concurrent use.
type Picker struct {
	windows []*window
	// taken has each ID that was handed out and is not finished, with its other slots that have
	// fallen due meanwhile.
	taken map[string][]layout.Slot
}

// New returns a picker for a whole index. Its first step is a read.
func New() *Picker {
	return &Picker{windows: []*window{newWindow(nil)}, taken: make(map[string][]layout.Slot)}
}

// Step is what to do next. Exactly one field is set.
type Step struct {
	// Due are the slots to work on. Call [Picker.Finish] for each.
	Due []layout.Slot
	// Read is a read to make. Call [Picker.Loaded] or [Picker.Reset] before the next step.
	Read *Read
	// Wait is how long there is nothing to do, unless the picker is told of a change.
	Wait time.Duration
}

// Read asks for the first Limit slots from From up to but not including Until.
type Read struct {
	From, Until layout.Slot
	Limit       int

	window *window
}

// Next returns the next step, with up to limit slots that are due by now.
func (p *Picker) Next(now layout.Time, limit int) Step {
	var due []layout.Slot
	for len(due) < limit {
		// Reading comes first, since an unread slot may be the next.
		if i := slices.IndexFunc(p.windows, func(w *window) bool { return w.readTime() <= now }); i >= 0 {
			if len(due) > 0 {
				break
			}
			return Step{Read: p.windows[i].beginRead(now)}
		}
		w := p.mostUrgent(now)
		if w == nil {
			break
		}
		if slot := w.takeFirst(); p.take(slot) {
			due = append(due, slot)
		}
	}
	if len(due) > 0 {
		return Step{Due: due}
	}
	wait := time.Duration(math.MaxInt64)
	for _, w := range p.windows {
		wait = min(wait, min(w.readTime(), w.dueTime()).Sub(now))
	}
	return Step{Wait: wait}
}

// mostUrgent returns the window whose first slot goes next, or nil if none is due.
func (p *Picker) mostUrgent(now layout.Time) (best *window) {
	for _, w := range p.windows {
		if w.dueTime() <= now && (best == nil || w.rank() < best.rank()) {
			best = w
		}
	}
	return best
}

// take reports whether a slot may be handed out. If its ID is taken, the slot waits for that
// to finish. So a task's replacement waits for the handler that runs the version before it.
func (p *Picker) take(slot layout.Slot) bool {
	waiting, taken := p.taken[slot.ID()]
	if taken && !slices.Contains(waiting, slot) {
		waiting = append(waiting, slot)
	}
	p.taken[slot.ID()] = waiting
	return !taken
}

// Finish says that the work on a slot is over. It reports whether Next may now answer sooner.
func (p *Picker) Finish(slot layout.Slot) (sooner bool) {
	waiting := p.taken[slot.ID()]
	delete(p.taken, slot.ID())
	for _, slot := range waiting {
		p.Add(slot)
	}
	return len(waiting) > 0
}

// Loaded gives the answer to a read. More says that the limit cut it short.
func (p *Picker) Loaded(read *Read, slots []layout.Slot, more bool) {
	if more {
		read.window.cut(slots[len(slots)-1].Next())
	}
	for _, slot := range slots {
		read.window.add(slot)
	}
}

// Add says that a slot is in the index. It reports whether Next may now answer sooner.
func (p *Picker) Add(slot layout.Slot) (sooner bool) {
	for _, w := range p.windows {
		sooner = w.add(slot) || sooner
	}
	return sooner
}

// Remove says that a slot has left the index. It reports whether Next may now answer sooner.
func (p *Picker) Remove(slot layout.Slot) (sooner bool) {
	for _, w := range p.windows {
		sooner = w.remove(slot) || sooner
	}
	if waiting := p.taken[slot.ID()]; len(waiting) > 0 {
		p.taken[slot.ID()] = slices.DeleteFunc(waiting, func(other layout.Slot) bool { return other == slot })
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
