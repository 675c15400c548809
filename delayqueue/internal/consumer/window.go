package consumer

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/google/btree"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue/internal/layout"
)

const (
	windowSize = 4096

	// A sweep reads the part of an index that is near the present. Only a full
	// one starts at the beginning, because a store also spends time on deleted
	// keys that it has not compacted.
	sweepEvery     = 3 * time.Second
	sweepBack      = 10 * time.Second
	fullSweepEvery = 5 * time.Minute
)

// window holds the soonest slots of an index, and hands them out as they fall
// due. A watch keeps it current, and sweeps of the index fill in the rest.
//
// It may hold slots that have left the index; acting on one changes nothing.
// Any goroutine may add and remove, and one may take.
type window struct {
	*consumer
	index layout.Index
	// ahead is how far past the present a sweep reads.
	ahead time.Duration
	// lag is how long past its time a slot is held back.
	lag time.Duration
	// handicap is how much older its slots must be to come before another window's.
	handicap time.Duration
	// wants, if set, says which slots the window is for.
	wants func(layout.Slot) bool
	// armed, if set, says that a slot's timer has yet to fire. Until the slot is due,
	// a sweep leaves it for that to offer.
	armed   func(layout.Slot) bool
	changed signal

	mu    sync.Mutex
	slots *btree.BTreeG[layout.Slot]
	// edge is where the window ends. Slots from there on are left in the store.
	edge                layout.Slot
	nextSweep, nextFull time.Time
}

// newWindow returns an empty window that first sweeps when it is told to reload.
func (c *consumer) newWindow(index layout.Index, ahead time.Duration) *window {
	return &window{
		consumer: c, index: index, ahead: ahead,
		changed:   newSignal(),
		slots:     btree.NewOrderedG[layout.Slot](16),
		nextSweep: time.Now().Add(sweepEvery),
	}
}

func (w *window) add(slot layout.Slot) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if slot >= w.edge || slot.ID() == "" || w.wants != nil && !w.wants(slot) {
		return
	}
	w.slots.ReplaceOrInsert(slot)
	if w.slots.Len() > windowSize {
		w.edge, _ = w.slots.DeleteMax()
	}
	if first, _ := w.slots.Min(); first == slot {
		w.changed.raise()
	}
}

func (w *window) remove(slot layout.Slot) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.slots.Delete(slot)
}

// track follows a put or a delete of a key in the index.
func (w *window) track(entry backend.Entry) {
	if slot, _ := w.index.Slot(entry.Key); entry.Exists() {
		w.add(slot)
	} else {
		w.remove(slot)
	}
}

func (w *window) has(slot layout.Slot) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.slots.Has(slot)
}

// reload empties the window, and asks for a full sweep before anything more is taken.
func (w *window) reload() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.slots.Clear(false)
	w.nextSweep, w.nextFull = time.Time{}, time.Time{}
	w.changed.raise()
}

// take waits until slots are due by the local clock, and returns the soonest,
// up to limit. It returns none once ctx has ended.
func (w *window) take(ctx context.Context, limit int) []layout.Slot {
	return offers{w}.take(ctx, limit)
}

// refresh sweeps if it is time to.
func (w *window) refresh(ctx context.Context) error {
	from, until, ok := w.beginSweep()
	if !ok {
		return nil
	}
	err := w.sweep(ctx, from, until)
	if err != nil {
		w.warn(ctx, "cannot sweep the queue", err)
		w.reload()
	}
	return err
}

// urgency is the time by which the window is ranked against others, soonest first.
func (w *window) urgency() layout.Time {
	w.mu.Lock()
	defer w.mu.Unlock()
	first, _ := w.slots.Min()
	return cmp.Or(first, w.edge).Time().Add(w.handicap)
}

// pop removes slots that are due. If none is, it says how long there is nothing
// to do.
func (w *window) pop(limit int) (due []layout.Slot, idle time.Duration) {
	w.mu.Lock()
	defer w.mu.Unlock()
	now := w.ledger.Now().Add(-w.lag)
	idle = time.Until(w.nextSweep)
	for len(due) < limit {
		first, ok := w.slots.Min()
		if !ok && w.edge == "" {
			break
		}
		if !ok {
			first = w.edge
		}
		if !ok || first.Time() > now {
			return due, min(idle, first.Time().Sub(now))
		}
		w.slots.DeleteMin()
		due = append(due, first)
	}
	return due, idle
}

// beginSweep says what to read from the index, if it is time to. It moves the
// edge out before the reading, so that a slot that is stored just after the
// reading is not turned away when the watch brings it.
func (w *window) beginSweep() (from, until layout.Slot, ok bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	now, wall := time.Now(), w.ledger.Now()
	switch {
	case !now.Before(w.nextSweep):
		w.nextSweep = now.Add(sweepEvery)
		if now.Before(w.nextFull) {
			from = min(w.edge, layout.Edge(wall.Add(-sweepBack)))
		} else {
			w.nextFull = now.Add(fullSweepEvery)
		}
	case w.edge != "" && w.edge.Time() <= wall.Add(-w.lag) && w.slots.Len() == 0:
		from = w.edge // the backlog is longer than the window
	default:
		return "", "", false
	}
	w.edge = layout.Edge(wall.Add(w.ahead))
	return from, w.edge, true
}

func (w *window) sweep(ctx context.Context, from, until layout.Slot) error {
	query := backend.Query{Range: w.index.Between(from, until), Limit: windowSize, KeysOnly: true}
	page, err := w.ledger.Store.List(ctx, query)
	if err != nil {
		return err
	}
	now := w.ledger.Now()
	var slot layout.Slot
	for _, entry := range page.Entries {
		if slot, _ = w.index.Slot(entry.Key); slot.Time() <= now || w.armed == nil || !w.armed(slot) {
			w.add(slot)
		}
	}
	if page.More {
		w.cut(slot.Next())
	}
	return nil
}

// cut moves the edge in, so that nothing is taken ahead of an unread slot.
func (w *window) cut(edge layout.Slot) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.edge = min(w.edge, edge)
	for last, ok := w.slots.Max(); ok && last >= w.edge; last, ok = w.slots.Max() {
		w.slots.DeleteMax()
	}
}
