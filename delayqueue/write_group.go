package delayqueue

import (
	"context"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/delayq/delayq/delayqueue/internal/chunk"
)

// bulkBytes bounds the tasks that a batch or an import is writing at one time. Like
// bulkWidth, it fills the commits that are in flight and the next.
const bulkBytes = 8 << 20

// writeGroup runs many writes at once, up to bulkWidth of them and maxBytes of tasks.
type writeGroup struct {
	// healthy ends when a write has failed, or the group's context has ended.
	healthy  context.Context
	running  *errgroup.Group
	maxBytes int
	free     *semaphore.Weighted
}

func newWriteGroup(ctx context.Context, maxBytes int) *writeGroup {
	running, healthy := errgroup.WithContext(ctx)
	running.SetLimit(bulkWidth)
	return &writeGroup{healthy, running, maxBytes, semaphore.NewWeighted(int64(maxBytes))}
}

// gentleWidth keeps the commits of a change to stored tasks small. The store applies one commit at
// a time, so each claim of a task that falls due meanwhile waits for one of them.
const gentleWidth = 128

// newGentleWriteGroup returns the group for a bulk call or an undo. Each write holds its task
// until it is answered.
func newGentleWriteGroup(ctx context.Context) *writeGroup {
	g := newWriteGroup(ctx, chunk.Bytes)
	g.running.SetLimit(gentleWidth)
	return g
}

// start waits until a write of size bytes fits within the limits, and runs it in a
// goroutine. It fails if the group is no longer healthy.
func (g *writeGroup) start(size int, write func() error) error {
	weight := int64(min(size, g.maxBytes))
	if err := g.free.Acquire(g.healthy, weight); err != nil {
		return err
	}
	g.running.Go(func() error {
		defer g.free.Release(weight)
		return write()
	})
	return nil
}

// wait returns the first error of a write, once all have ended.
func (g *writeGroup) wait() error { return g.running.Wait() }
