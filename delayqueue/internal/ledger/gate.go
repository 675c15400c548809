package ledger

import (
	"context"
	"sync"
	"time"

	"github.com/delayq/delayq/delayqueue/internal/layout"
	"github.com/delayq/delayq/delayqueue/internal/retry"
	"github.com/delayq/delayq/delayqueue/internal/state"
)

const (
	// sizeLag is how long a write may take to show in the store's size.
	sizeLag = 250 * time.Millisecond
	// readingLife is the age at which a new task has the store measured again.
	readingLife = 5 * time.Second
	// readingTimeout is how long a store has to tell its size.
	readingTimeout = 2 * time.Second
	// creditShare is the part of the quota, as a divisor, that a process admits on
	// one reading. Other producers are spending the same room.
	creditShare = 32
	// recordOverhead stands for the fields that every record has.
	recordOverhead = 200
)

// Add is [Ledger.Update] for a transition that stores r as a new task. It fails
// with [backend.ErrFull], and writes nothing, if that would leave the store too
// little room to run the tasks that it has.
func (l *Ledger) Add(ctx context.Context, t state.Task, r layout.Record, transition state.Transition) (state.Task, error) {
	bytes := recordOverhead + len(t.ID) + len(r.Kind) + len(r.Payload)
	for name, value := range r.Headers {
		bytes += len(name) + len(value)
	}
	if err := l.gate.enter(ctx, footprint(bytes)); err != nil {
		return state.Task{}, err
	}
	defer l.gate.leave(footprint(bytes))
	return l.Update(ctx, t, transition)
}

// gate admits new tasks against the last reading of the store. Only a task that
// comes starts a reading, and it waits for one only if the last cannot cover it.
type gate struct {
	measure func(context.Context) (headroom, error)
	open    context.Context
	cancel  context.CancelFunc
	reading sync.WaitGroup

	mu     sync.Mutex
	room   headroom
	readAt time.Time
	next   chan struct{} // closed when the reading under way ends; nil if none is
	// Running totals of footprints: of the tasks that have entered, that had by the
	// last reading, that have left, and that the last reading is sure to include.
	entered, enteredAtReading, left, seen int64
	// ripening is what had left at a moment. It is seen by a reading sizeLag later.
	ripening   int64
	ripeningAt time.Time
}

func newGate(measure func(context.Context) (headroom, error)) *gate {
	open, cancel := context.WithCancel(context.Background())
	return &gate{measure: measure, open: open, cancel: cancel}
}

func (g *gate) close() {
	g.mu.Lock()
	g.cancel()
	g.mu.Unlock()
	g.reading.Wait()
}

func (g *gate) enter(ctx context.Context, footprint int64) error {
	for waited := false; ; waited = true {
		reading, err := g.try(footprint, waited)
		if reading == nil {
			return err
		}
		select {
		case <-reading:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (g *gate) leave(footprint int64) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.left += footprint
}

// try admits or refuses a task, or else returns a reading to wait for. A reading that
// the task has waited for is new enough, however long a busy process took to get here.
func (g *gate) try(footprint int64, waited bool) (<-chan struct{}, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	room, age := g.room, time.Since(g.readAt)
	switch {
	case g.open.Err() != nil: // the write will say so
	case g.readAt.IsZero():
		return g.readLocked(0), nil
	case room.Quota == 0:
	case room.price(footprint) > room.free():
		if waited || age < sizeLag {
			return nil, room.refusal()
		}
		return g.readLocked(0), nil
	case room.price(footprint+g.entered-g.seen) > room.free():
		// It fits unless this process's latest tasks took the room. Let them show.
		return g.readLocked(sizeLag - age), nil
	case g.entered-g.enteredAtReading > room.Quota/creditShare:
		return g.readLocked(0), nil
	}
	if age >= readingLife && g.open.Err() == nil {
		g.readLocked(0)
	}
	g.entered += footprint
	return nil, nil
}

// readLocked starts a reading after a pause, unless one is under way.
func (g *gate) readLocked(pause time.Duration) <-chan struct{} {
	if g.next == nil {
		g.next = make(chan struct{})
		g.reading.Go(func() { g.read(pause) })
	}
	return g.next
}

func (g *gate) read(pause time.Duration) {
	retry.Sleep(g.open, pause)
	began := time.Now()
	ctx, cancel := context.WithTimeout(g.open, readingTimeout)
	defer cancel()
	room, err := g.measure(ctx)

	g.mu.Lock()
	defer g.mu.Unlock()
	defer close(g.next)
	g.next, g.readAt, g.enteredAtReading = nil, time.Now(), g.entered
	if err != nil {
		return // the last reading stands, with all that has entered since
	}
	if g.room = room; began.Sub(g.ripeningAt) >= sizeLag {
		g.seen, g.ripening, g.ripeningAt = g.ripening, g.left, g.readAt
	}
}
