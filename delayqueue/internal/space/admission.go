package space

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue/internal/retry"
)

const (
	// sizeLag is how long a write may take to show in the store's size.
	sizeLag = 250 * time.Millisecond
	// readingLife is the age at which a write has the store measured again.
	readingLife = 5 * time.Second
	// readingTimeout is how long a store has to tell its size.
	readingTimeout = 2 * time.Second
	// remeasureShare is the part of the quota, as a divisor, that a process writes on
	// one reading. Other processes are using the same room.
	remeasureShare = 32
	// maxWaitForSpace is how long a new task waits for space that is being made.
	maxWaitForSpace = 8 * time.Second
	// settleTime is how long a store that compacts itself may take to free the history and
	// the old pages that a write leaves behind. Until then its size may be far too large.
	settleTime = 2 * time.Second
	// refusalLife is how long after a refusal the store is known to be full, so that no task
	// waits for its size to settle. Small tasks that still fit would keep it from ever doing so.
	refusalLife = time.Minute
)

// Admission decides whether a store has space for a new task, and starts a cleanup when space runs low. It
// is safe for concurrent use.
//
// The store's size is cached, and only a write has it measured again. A new task waits
// for a measurement only when the cached free space is too small, or is both low and old.
type Admission struct {
	meter     *Meter // used by the one reading that is under way
	cleanups  cleanups
	open      context.Context
	cancel    context.CancelFunc
	reading   sync.WaitGroup
	admitting atomic.Int64 // the calls of Admit that are under way
	waiting   atomic.Int64 // the size of the new tasks that wait for space

	mu     sync.Mutex
	usage  Usage
	readAt time.Time
	next   chan struct{} // closed when the reading under way ends; nil if none is
	// sinceReading is the size of the writes that began after the last reading.
	sinceReading int64
	// Running totals of the sizes of new tasks: of those that were admitted, of those
	// whose writes have ended, and of those that the last reading is sure to include.
	admitted, ended, included int64
	// endedAt is when the write of a new task last ended, and refusedAt is when a task last gave up waiting
	// for space.
	endedAt, refusedAt time.Time
	// earlier is what had ended at a moment. A reading sizeLag later includes it.
	earlier   int64
	earlierAt time.Time
}

// NewAdmission returns an Admission that has not measured the store yet.
func NewAdmission(meter *Meter, cleanUp CleanUp) *Admission {
	open, cancel := context.WithCancel(context.Background())
	return &Admission{meter: meter, cleanups: cleanups{cleanUp: cleanUp, open: open}, open: open, cancel: cancel}
}

// Close stops the background work, and waits for it.
func (a *Admission) Close() {
	a.mu.Lock()
	a.cancel()
	a.mu.Unlock()
	a.reading.Wait()
	a.cleanups.wait()
}

// Admit reserves space for a new task whose record has some bytes, or fails with [backend.ErrFull]. Call
// done once the task's write has ended.
func (a *Admission) Admit(ctx context.Context, recordBytes int) (done func(), err error) {
	a.admitting.Add(1)
	defer a.admitting.Add(-1)
	size := writeSize(recordBytes)
	usage, err := a.take(ctx, size)
	if errors.Is(err, backend.ErrFull) && usage.need(size) <= usage.capacity() {
		err = a.takeOnceThereIsSpace(ctx, usage, size)
	}
	if err != nil {
		return nil, err
	}
	return func() { a.end(size) }, nil
}

// takeOnceThereIsSpace asks for enough space for all the tasks that are waiting.
func (a *Admission) takeOnceThereIsSpace(ctx context.Context, usage Usage, size int64) error {
	a.waiting.Add(size)
	defer a.waiting.Add(-size)
	giveUp := time.Now().Add(maxWaitForSpace)
	for time.Now().Before(giveUp) && (a.cleanups.awaitSpace(ctx, usage, usage.need(a.waiting.Load())) || a.awaitSettling(ctx, usage)) {
		latest, err := a.take(ctx, size)
		if err == nil {
			return nil
		}
		if !errors.Is(err, backend.ErrFull) {
			break // ctx has ended during a slow reading, so the last refusal stands
		}
		usage = latest
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.refusedAt = time.Now()
	return usage.Refusal()
}

// awaitSettling returns true once it is time to measure the store again. It returns false
// at once if this process's writes cannot have made the usage look larger than it is, or
// the store is known to be full.
func (a *Admission) awaitSettling(ctx context.Context, usage Usage) bool {
	a.mu.Lock()
	settled := a.ended == a.admitted && usage.measuredAt.Sub(a.endedAt) >= settleTime
	knownFull := time.Since(a.refusedAt) < refusalLife
	a.mu.Unlock()
	return usage.SelfCompacting && !settled && !knownFull && retry.Sleep(ctx, sizeLag)
}

// Rewrite is told of a write to a task that was admitted before. It never blocks, and
// reports whether the store was short of space at the last reading.
func (a *Admission) Rewrite(recordBytes int) (short bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.sinceReading += writeSize(recordBytes)
	if time.Since(a.readAt) >= readingLife || a.mustRemeasureLocked() {
		a.readLocked(0)
	}
	return a.usage.Short()
}

func (a *Admission) mustRemeasureLocked() bool {
	return a.usage.Quota > 0 && a.sinceReading > a.usage.Quota/remeasureShare
}

// take admits or refuses a task, and returns the usage that it went by.
func (a *Admission) take(ctx context.Context, size int64) (Usage, error) {
	for waited := false; ; waited = true {
		a.mu.Lock()
		reading, err := a.tryLocked(size, waited)
		usage := a.usage
		a.mu.Unlock()
		if reading == nil {
			return usage, err
		}
		select {
		case <-reading:
		case <-ctx.Done():
			return usage, ctx.Err()
		}
	}
}

func (a *Admission) end(size int64) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.ended, a.endedAt = a.ended+size, time.Now()
}

// tryLocked admits or refuses a task, or else returns a reading to wait for. A reading that
// the task has waited for is new enough, however long a busy process took to get here.
func (a *Admission) tryLocked(size int64, waited bool) (<-chan struct{}, error) {
	usage, age := a.usage, time.Since(a.readAt)
	switch {
	case a.open.Err() != nil: // the write will say so
	case a.readAt.IsZero():
		return a.readLocked(0), nil
	case usage.Quota == 0:
	case usage.need(size) > usage.Free():
		if waited || age < sizeLag {
			return nil, usage.Refusal()
		}
		return a.readLocked(0), nil
	case usage.need(size+a.admitted-a.included) > usage.Free():
		// It fits unless this process's latest tasks took the room. Let them show.
		return a.readLocked(sizeLag - age), nil
	case a.mustRemeasureLocked(), usage.Low() && age >= readingLife && !waited:
		return a.readLocked(0), nil
	}
	if age >= readingLife {
		a.readLocked(0)
	}
	a.admitted += size
	a.sinceReading += size
	return nil, nil
}

// readLocked starts a reading after a pause, unless one is under way.
func (a *Admission) readLocked(pause time.Duration) <-chan struct{} {
	if a.next == nil && a.open.Err() == nil {
		a.next = make(chan struct{})
		a.reading.Go(func() { a.read(pause) })
	}
	return a.next
}

func (a *Admission) read(pause time.Duration) {
	retry.Sleep(a.open, pause)
	began := time.Now()
	ctx, cancel := context.WithTimeout(a.open, readingTimeout)
	defer cancel()
	usage, err := a.meter.Measure(ctx)
	if err == nil {
		a.cleanups.start(usage, usage.need(a.waiting.Load()), a.admitting.Load() > 0)
	}

	a.mu.Lock()
	defer a.mu.Unlock()
	defer close(a.next)
	a.next, a.readAt, a.sinceReading = nil, time.Now(), 0
	if err != nil {
		a.usage.outdated = true
		return // the last reading stands, with all that was admitted since
	}
	usage.measuredAt = began
	if a.usage = usage; began.Sub(a.earlierAt) >= sizeLag {
		a.included, a.earlier, a.earlierAt = a.earlier, a.ended, a.readAt
	}
}
