package retention

import (
	"cmp"
	"context"
	"math"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue/internal/layout"
)

// DefaultCap is how many done and cancelled tasks a queue keeps, unless its settings differ.
const DefaultCap = 200_000

// Counting and searching cost by the number of keys. So the pause after them is a
// multiple of the time that they took, within bounds.
const (
	pauseFactor = 50
	minPause    = 10 * time.Second
	maxPause    = 2 * time.Minute
)

// Cap holds a queue to its limit of done and cancelled tasks. It is safe for concurrent
// use, also by several processes.
type Cap struct {
	trimmer *Trimmer

	// turn is held for a whole call, so that two do not repeat each other's work. It
	// guards the fields below.
	turn *semaphore.Weighted
	// unsaved is this process's choice of the limit, until it is in the store.
	unsaved int
	settled candidate
}

// NewCap returns a Cap that will make limit the queue's own, unless that is zero.
func NewCap(trimmer *Trimmer, limit int) *Cap {
	return &Cap{trimmer: trimmer, turn: semaphore.NewWeighted(1), unsaved: limit}
}

// Save stores the limit given to [NewCap], once, if it differs from the queue's.
func (c *Cap) Save(ctx context.Context) error {
	if err := c.turn.Acquire(ctx, 1); err != nil {
		return err
	}
	defer c.turn.Release(1)
	key := c.trimmer.Keys.Settings
	for c.unsaved != 0 {
		settings, revision, err := c.settings(ctx)
		if err != nil {
			return err
		}
		if settings.MaxRetained == c.unsaved {
			c.unsaved = 0
			break
		}
		settings.MaxRetained = c.unsaved
		_, err = c.trimmer.Store.Commit(ctx, backend.Change{
			Guards: []backend.Guard{backend.Unchanged(key, revision)},
			Writes: []backend.Write{backend.Put(key, settings.Encode(), 0)},
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *Cap) settings(ctx context.Context) (layout.Settings, int64, error) {
	entries, _, err := c.trimmer.Store.Get(ctx, backend.Ref{Key: c.trimmer.Keys.Settings})
	if err != nil {
		return layout.Settings{}, 0, err
	}
	return layout.DecodeSettings(entries[0].Value), entries[0].Modified, nil
}

// Check is what [Cap.Enforce] found.
type Check struct {
	// Within says that the queue is within its limit.
	Within bool
	// Pause is how long to wait before the next call.
	Pause time.Duration
}

// Enforce deletes the oldest tasks that are over the limit, as far as they are old enough.
func (c *Cap) Enforce(ctx context.Context) (Check, error) {
	if err := c.Save(ctx); err != nil {
		return Check{Pause: minPause}, err
	}
	if err := c.turn.Acquire(ctx, 1); err != nil {
		return Check{}, err
	}
	defer c.turn.Release(1)
	began := time.Now()
	surplus, err := c.surplus(ctx)
	if err != nil || surplus <= 0 {
		return Check{Within: err == nil, Pause: pauseAfter(began)}, err
	}
	s := c.trimmer.newSweep(c.settled)
	candidates, more, err := c.trimmer.oldest(ctx, c.trimmer.Keys.Task.Range(), c.settled)
	if err == nil {
		// Counted after the search, since the sweep counts a candidate that is gone. So what
		// another process deletes meanwhile is either missing from this count, or in that one.
		surplus, err = c.surplus(ctx)
	}
	check := Check{Pause: pauseAfter(began)}
	if err != nil {
		return check, err
	}
	exhausted, err := s.run(ctx, candidates, limits{tasks: surplus, bytes: math.MaxInt64})
	if exhausted && more && s.settled != c.settled {
		check.Pause = 0
	}
	c.settled = s.settled
	return check, err
}

func pauseAfter(began time.Time) time.Duration {
	return min(max(pauseFactor*time.Since(began), minPause), maxPause)
}

// surplus returns by how many tasks the queue is over its limit.
func (c *Cap) surplus(ctx context.Context) (int64, error) {
	settings, _, err := c.settings(ctx)
	if err != nil {
		return 0, err
	}
	keys := c.trimmer.Keys
	n, err := c.trimmer.Store.Count(ctx, keys.Task.Range(), keys.Due.Range(), keys.Run.Range(), keys.Dead.Range())
	if err != nil {
		return 0, err
	}
	return n[0] - n[1] - n[2] - n[3] - int64(cmp.Or(max(0, settings.MaxRetained), DefaultCap)), nil
}
