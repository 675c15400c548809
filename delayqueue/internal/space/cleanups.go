package space

import (
	"context"
	"sync"
	"time"

	"github.com/delayq/delayq/delayqueue/internal/retry"
)

// Shortage asks for space to be freed.
type Shortage struct {
	// Bytes is how many to free.
	Bytes int64
	// SelfCompacting says that the store frees the space of what is deleted by itself.
	SelfCompacting bool
	// Refusing says that a new task does not fit.
	Refusing bool
}

// CleanUp deletes what the store can do without. It reports whether space is being freed, and so is worth
// waiting for.
type CleanUp func(context.Context, Shortage) (coming bool)

// cleanups runs a [CleanUp] in the background: one at a time, with a pause between them.
type cleanups struct {
	cleanUp CleanUp
	open    context.Context

	mu   sync.Mutex
	last *cleanup
}

// cleanup is one call of a [CleanUp].
type cleanup struct {
	// coming and endedAt are set before ended is closed.
	coming  bool
	endedAt time.Time
	ended   chan struct{}
}

func (c *cleanup) outdated() bool {
	select {
	case <-c.ended:
		return time.Since(c.endedAt) >= sizeLag
	default:
		return false
	}
}

// start begins a cleanup if the store is running low, or lacks what a new task needs. It returns the
// cleanup that covers this, or nil if none is called for. Admitting says that a new task is waiting for its
// answer.
func (c *cleanups) start(usage Usage, need int64, admitting bool) *cleanup {
	shortage := Shortage{Bytes: usage.shortfall(need), SelfCompacting: usage.SelfCompacting, Refusing: admitting && need > usage.Free()}
	c.mu.Lock()
	defer c.mu.Unlock()
	if shortage.Bytes == 0 || c.open.Err() != nil {
		return nil
	}
	if c.last == nil || c.last.outdated() {
		run := &cleanup{ended: make(chan struct{})}
		c.last = run
		go func() {
			defer close(run.ended)
			run.coming = c.cleanUp(c.open, shortage)
			run.endedAt = time.Now()
		}()
	}
	return c.last
}

// awaitSpace begins a cleanup for a new task, and returns true once it is time to measure the store again.
// It returns false if no space is being freed.
func (c *cleanups) awaitSpace(ctx context.Context, usage Usage, need int64) bool {
	run := c.start(usage, need, true)
	if run == nil {
		return false
	}
	measureAt := time.Now().Add(sizeLag)
	select {
	case <-run.ended:
		return run.coming && retry.Sleep(ctx, time.Until(measureAt))
	case <-time.After(sizeLag):
		return true // a long cleanup frees space as it goes
	case <-ctx.Done():
		return false
	}
}

// wait returns when no cleanup runs. Call it after open has ended.
func (c *cleanups) wait() {
	c.mu.Lock()
	last := c.last
	c.mu.Unlock()
	if last != nil {
		<-last.ended
	}
}
