package retention

import (
	"cmp"
	"context"
	"math"
	"sync/atomic"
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

// Uncounted stands for a number of tasks that is not known. It is above any real one.
const Uncounted = 1 << 60

// Cap keeps a queue within its limit of done and cancelled tasks. It is safe for concurrent use, also by
// several processes.
type Cap struct {
	trimmer *Trimmer
	// defaultHolds is asked only of a queue that has no stored limit, and is over [DefaultCap].
	defaultHolds func(context.Context) (bool, error)

	// unsaved is this process's choice of the limit, until it is in the store.
	unsaved atomic.Int64

	// turn is held while enforcing, so that two calls do not repeat each other's work.
	// It guards the fields below.
	turn     *semaphore.Weighted
	position candidate
	// mostRetained is the most finished tasks that the queue can have without another task leaving Due.
	mostRetained int64
}

// NewCap returns a Cap that will make limit the queue's own, unless that is zero.
// While the queue has none, defaultHolds says whether to hold it to [DefaultCap].
func NewCap(trimmer *Trimmer, limit int, defaultHolds func(context.Context) (bool, error)) *Cap {
	c := &Cap{trimmer: trimmer, defaultHolds: defaultHolds, turn: semaphore.NewWeighted(1), mostRetained: Uncounted}
	c.unsaved.Store(int64(limit))
	return c
}

// Save stores the limit given to [NewCap], once, if it differs from the queue's.
// It goes on for a moment after ctx has ended, so a short-lived process stores it too.
func (c *Cap) Save(ctx context.Context) error {
	ctx, cancel := evenWhileStopping(ctx)
	defer cancel()
	key := c.trimmer.Keys.Settings
	for limit := int(c.unsaved.Load()); limit != 0; {
		settings, revision, err := c.settings(ctx)
		if err != nil {
			return err
		}
		if settings.MaxRetained == limit {
			c.unsaved.Store(0)
			break
		}
		settings.MaxRetained = limit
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
//
// LeftDue is how many tasks have left Due since the last call, or [Uncounted]. Every task does so
// before it finishes. So the keys need not be counted, which holds up etcd's writes, while too few have.
func (c *Cap) Enforce(ctx context.Context, leftDue int64) (Check, error) {
	if err := c.turn.Acquire(ctx, 1); err != nil {
		return Check{}, err
	}
	defer c.turn.Release(1)
	c.mostRetained = min(c.mostRetained+leftDue, Uncounted)
	if err := c.Save(ctx); err != nil {
		return Check{Pause: minPause}, err
	}
	began := time.Now()
	surplus, err := c.surplus(ctx)
	if err != nil || surplus <= 0 {
		return Check{Within: err == nil, Pause: pauseAfter(began)}, err
	}
	s := c.trimmer.newSweep(c.position)
	candidates, more, err := c.trimmer.oldest(ctx, c.trimmer.Keys.Task.Range(), c.position)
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
	if exhausted && more && s.position != c.position {
		check.Pause = 0
	}
	c.position = s.position
	return check, err
}

func pauseAfter(began time.Time) time.Duration {
	return min(max(pauseFactor*time.Since(began), minPause), maxPause)
}

// surplus returns by how many tasks the queue is over its limit, or else zero or less.
func (c *Cap) surplus(ctx context.Context) (int64, error) {
	settings, _, err := c.settings(ctx)
	if err != nil || c.mostRetained <= int64(cmp.Or(settings.MaxRetained, DefaultCap)) {
		return 0, err
	}
	keys := c.trimmer.Keys
	n, err := c.trimmer.Store.Count(ctx, keys.Task.Range(), keys.Due.Range(), keys.Run.Range(), keys.Dead.Range())
	if err != nil {
		return 0, err
	}
	retained := n[0] - n[1] - n[2] - n[3]
	c.mostRetained = retained + n[2] // the running tasks have left Due already
	if settings.MaxRetained > 0 {
		return retained - int64(settings.MaxRetained), nil
	}
	if retained > DefaultCap {
		if holds, err := c.defaultHolds(ctx); !holds {
			return 0, err
		}
	}
	return retained - DefaultCap, nil
}
