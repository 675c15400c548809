package retention

import (
	"context"
	"errors"
	"math"
	"time"

	"golang.org/x/time/rate"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue/internal/layout"
	"github.com/delayq/delayq/delayqueue/internal/space"
	"github.com/delayq/delayq/delayqueue/internal/state"
	"github.com/delayq/delayq/delayqueue/internal/wheel"
)

const (
	// turnLimit is how long the others wait for a process that is making room, and so
	// how long its crash holds them up.
	turnLimit = 20 * time.Second
	// reportLife is how long the store tells of dropped tasks after the last one.
	reportLife = 24 * time.Hour
	// A store that compacts itself is given freeingTime to free the space of deleted
	// tasks, and a second more for each freeingRate bytes.
	freeingTime = 2 * time.Second
	freeingRate = 10 << 20
	// searchPause, times the time that a search took, is the least pause after one that
	// found too little.
	searchPause = 10
	// emptyPause is the pause when no task can be deleted. A cleanup still asks the store
	// to drop its history.
	emptyPause = 10 * time.Second
)

// Cleaner frees space in a store, at the cost of every queue that this process may write to.
// It is not safe for concurrent use, but processes take turns through a [layout.Cleanup].
type Cleaner struct {
	trimmer  *Trimmer
	leases   *wheel.Wheel
	scope    layout.Scope
	position candidate
	warning  rate.Sometimes
	// last is the result of this process's last cleanup, and unreported are the dropped
	// tasks that the store does not tell of yet. They matter when it refuses all puts.
	last       layout.Cleanup
	unreported map[string]layout.Dropped
}

// NewCleaner returns a Cleaner that has not touched the store yet.
func NewCleaner(trimmer *Trimmer) *Cleaner {
	return &Cleaner{
		trimmer: trimmer, leases: wheel.New(trimmer.Store), scope: trimmer.Keys.AllQueues(),
		warning: rate.Sometimes{Interval: time.Hour}, unreported: make(map[string]layout.Dropped),
	}
}

// CleanUp is a [space.CleanUp].
func (c *Cleaner) CleanUp(ctx context.Context, shortage space.Shortage) bool {
	coming, err := c.cleanUp(ctx, shortage)
	if own := c.trimmer.Keys.OwnQueue(); errors.Is(err, backend.ErrDenied) && c.scope != own {
		c.scope = own
		coming, err = c.cleanUp(ctx, shortage)
	}
	if err != nil && ctx.Err() == nil {
		c.trimmer.Logger.Warn("cannot delete finished tasks to make room", "err", err)
	}
	return coming
}

func (c *Cleaner) cleanUp(ctx context.Context, shortage space.Shortage) (coming bool, err error) {
	cleanup, revision, err := c.read(ctx, shortage)
	if err != nil {
		return false, err
	}
	now := c.trimmer.Now()
	coming = shortage.SelfCompacting && cleanup.Bytes > 0
	switch wait := cleanup.Next.Sub(now); {
	case now.Sub(cleanup.Started).Abs() < turnLimit:
		return true, nil
	case cleanup.Bytes >= shortage.Bytes/2:
		return coming, nil
	case wait > 0 && wait <= state.MinRetention+clockTolerance: // a longer one is from a wrong clock
		return coming, nil
	}
	cleanup.Started = now
	if won, err := c.takeTurn(ctx, cleanup, revision); !won {
		return err == nil, err
	}

	s := c.trimmer.newSweep(c.position)
	s.dropped = c.unreported
	cleanup.Next, err = c.delete(ctx, s, shortage.Bytes-cleanup.Bytes)
	if c.position, cleanup.Started = s.position, 0; s.bytes > 0 {
		cleanup.Bytes, cleanup.Deleted, cleanup.Revision = cleanup.Bytes+s.bytes, c.trimmer.Now(), s.revision
		c.warning.Do(func() {
			c.trimmer.Logger.Warn("the store is short of space, so finished tasks are deleted before their retention ends")
		})
	}
	c.last = cleanup
	return coming || s.bytes > 0, errors.Join(err, c.report(ctx))
}

// read returns the cleanup and its revision. Its Bytes are zero if they no longer count as space that is
// being freed.
func (c *Cleaner) read(ctx context.Context, shortage space.Shortage) (layout.Cleanup, int64, error) {
	entries, _, err := c.trimmer.Store.Get(ctx, backend.Ref{Key: c.scope.Cleanup})
	if err != nil {
		return layout.Cleanup{}, 0, err
	}
	cleanup := layout.DecodeCleanup(entries[0].Value)
	if c.last.Revision > cleanup.Revision {
		cleanup = c.last // the store was too full to take it
	}
	if cleanup.Bytes != 0 && c.freed(ctx, cleanup, shortage) {
		cleanup.Bytes = 0
	}
	return cleanup, entries[0].Modified, nil
}

// freed reports whether the store has had its chance to free the space of the deleted
// tasks. That takes a compaction, which on a cluster may be hours away. There, more are
// deleted before it only while new tasks are being refused.
func (c *Cleaner) freed(ctx context.Context, cleanup layout.Cleanup, shortage space.Shortage) bool {
	since := c.trimmer.Now().Sub(cleanup.Deleted).Abs()
	if shortage.SelfCompacting {
		return since >= freeingTime+time.Duration(cleanup.Bytes/freeingRate)*time.Second
	}
	_, _, err := c.trimmer.Store.Get(ctx, backend.Ref{Key: c.scope.Cleanup, Revision: cleanup.Revision - 1})
	return errors.Is(err, backend.ErrCompacted) || shortage.Refusing && since >= time.Minute
}

// takeTurn reports false if another process came first. A store at its quota takes
// deletes and nothing else, so there each process goes ahead.
func (c *Cleaner) takeTurn(ctx context.Context, cleanup layout.Cleanup, revision int64) (bool, error) {
	ctx, cancel := evenWhileStopping(ctx) // a turn that was taken must also be ended
	defer cancel()
	outcomes, err := c.trimmer.Store.Commit(ctx, backend.Change{
		Guards: []backend.Guard{backend.Unchanged(c.scope.Cleanup, revision)},
		Writes: []backend.Write{backend.Put(c.scope.Cleanup, cleanup.Encode(), 0)},
	})
	if errors.Is(err, backend.ErrFull) {
		return true, nil
	}
	return err == nil && outcomes[0].Applied, err
}

// delete sweeps until it has deleted some bytes. If there are too few, it returns when
// there may be more.
func (c *Cleaner) delete(ctx context.Context, s *sweep, bytes int64) (next layout.Time, err error) {
	for after := s.position; ; {
		began := c.trimmer.Now()
		candidates, more, err := c.trimmer.oldest(ctx, c.scope.Range, after)
		if err != nil {
			return 0, err
		}
		rested := began.Add(min(time.Second+searchPause*c.trimmer.Now().Sub(began), state.MinRetention))
		switch exhausted, err := s.run(ctx, candidates, limits{tasks: math.MaxInt64, bytes: bytes}); {
		case s.tooYoung != 0:
			return max(min(s.tooYoung, began.Add(emptyPause)), rested), err
		case !exhausted:
			return 0, err
		case !more:
			return max(began.Add(emptyPause), rested), nil
		}
		after = candidates[len(candidates)-1]
	}
}

// report ends the turn, and adds to each queue's count of dropped tasks.
func (c *Cleaner) report(ctx context.Context) error {
	ctx, cancel := evenWhileStopping(ctx)
	defer cancel()
	// With or without deleted tasks, the history may be what takes the space.
	_, err := c.trimmer.Store.Commit(ctx, backend.Change{Writes: []backend.Write{backend.Put(c.scope.Cleanup, c.last.Encode(), 0)}, NeedsSpace: true})
	if err != nil {
		return err
	}
	for key, more := range c.unreported {
		if err := c.count(ctx, key, more); err != nil {
			return err
		}
		delete(c.unreported, key)
	}
	return nil
}

func (c *Cleaner) count(ctx context.Context, key string, more layout.Dropped) error {
	entries, _, err := c.trimmer.Store.Get(ctx, backend.Ref{Key: key})
	if err != nil {
		return err
	}
	more.Tasks += layout.DecodeDropped(entries[0].Value).Tasks
	lease, err := c.leases.Lease(ctx, time.Now().Add(reportLife), 1)
	if err != nil {
		return err
	}
	_, err = c.trimmer.Store.Commit(ctx, backend.Change{Writes: []backend.Write{backend.Put(key, more.Encode(), lease)}})
	if errors.Is(err, backend.ErrLeaseLost) {
		c.leases.Forget(lease)
	}
	return err
}
