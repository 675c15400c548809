// Package parallel runs many writes at once, with limits on their number and on the memory that
// their tasks take.
package parallel

import (
	"context"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue/internal/chunk"
)

// MaxWrites is how many writes fill the commits that are in flight, and the next one.
const MaxWrites = 3 * backend.MaxChanges

// Writes is a set of concurrent writes.
type Writes struct {
	ctx      context.Context
	running  *errgroup.Group
	maxBytes int
	free     *semaphore.Weighted
}

// NewInserts returns a set for writes that add tasks or schedules. Its limits keep the commits full.
func NewInserts(ctx context.Context) *Writes { return newWrites(ctx, MaxWrites, 8<<20) }

// NewUpdates returns a set for writes that change stored tasks. Its limits keep the commits small: the
// store applies one at a time, so a task that becomes due meanwhile must wait for one of them.
func NewUpdates(ctx context.Context) *Writes { return newWrites(ctx, 128, chunk.Bytes) }

func newWrites(ctx context.Context, maxWrites, maxBytes int) *Writes {
	running, ctx := errgroup.WithContext(ctx)
	running.SetLimit(maxWrites)
	return &Writes{ctx, running, maxBytes, semaphore.NewWeighted(int64(maxBytes))}
}

// Context ends when a write has failed, or when the context that the set was made with ends.
func (w *Writes) Context() context.Context { return w.ctx }

// Start waits until a write of size bytes fits within the limits, and runs it in a goroutine.
// It fails once [Writes.Context] has ended.
func (w *Writes) Start(size int, write func() error) error {
	weight := int64(min(size, w.maxBytes))
	if err := w.free.Acquire(w.ctx, weight); err != nil {
		return err
	}
	w.running.Go(func() error {
		defer w.free.Release(weight)
		return write()
	})
	return nil
}

// Wait returns the first error of a write, once all have ended.
func (w *Writes) Wait() error { return w.running.Wait() }
