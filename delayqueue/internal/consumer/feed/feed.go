// Package feed tells the parts of a consumer about changes to its queue's keys.
//
// It never replays history, so compaction cannot hurt a consumer. It watches from the
// present, and tells the followers to read the keys themselves for all that came before.
package feed

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue/internal/ledger"
	"github.com/delayq/delayq/delayqueue/internal/loop"
	"github.com/delayq/delayq/delayqueue/internal/retry"
)

// pollEvery is how often the followers reload while the store gives no watch.
const pollEvery = 3 * time.Second

// Follower is told about some keys. Its functions must not block, and may be called
// concurrently.
type Follower struct {
	Keys backend.Range
	// Reload, if set, says to read the keys again, since changes may have been missed. It is
	// called whenever a watch is in place, when the wall clock jumps, and every few minutes.
	Reload func()
	// Changed, if set, is given each put and delete, in order.
	Changed func(backend.Entry)
}

func (f *Follower) reload() {
	if f.Reload != nil {
		f.Reload()
	}
}

// Wake returns a follower that calls wake whenever the keys may have changed.
func Wake(keys backend.Range, wake func()) Follower {
	return Follower{Keys: keys, Reload: wake, Changed: func(backend.Entry) { wake() }}
}

// Feed shares a few watches among many followers. It is safe for concurrent use.
type Feed struct {
	ledger *ledger.Ledger
	logger *slog.Logger
	group  *loop.Group
	// changed says that a key has changed since the last check of the clock.
	changed atomic.Bool

	mu      sync.Mutex // also guards the fields of the watches
	watches map[backend.Range]*watch
	// lastBreak is when a watch last ended or was refused.
	lastBreak time.Time
}

type watch struct {
	// followers is replaced and never changed, so it can be used without the lock.
	followers []*Follower
	// reloaded is when the followers were last told to reload, or zero.
	reloaded time.Time
	close    context.CancelFunc
}

// New returns a feed that runs until the group stops.
func New(group *loop.Group, l *ledger.Ledger, logger *slog.Logger) *Feed {
	f := &Feed{ledger: l, logger: logger, group: group, watches: make(map[backend.Range]*watch)}
	f.startRefreshing()
	return f
}

// Follow adds a follower until ctx ends. Its first Reload may come before Follow returns.
func (f *Feed) Follow(ctx context.Context, follower Follower) {
	keys := f.ledger.Keys.WatchRange(follower.Keys)
	f.mu.Lock()
	w := f.watches[keys]
	if w == nil {
		watching, cancel := context.WithCancel(f.group.Context())
		w = &watch{close: cancel}
		f.watches[keys] = w
		f.group.Go(func() { f.keepWatching(watching, keys, w) })
	}
	w.followers = append(slices.Clip(w.followers), &follower)
	missedReload := !w.reloaded.IsZero()
	f.mu.Unlock()

	context.AfterFunc(ctx, func() { f.remove(keys, &follower) })
	if missedReload {
		follower.reload()
	}
}

func (f *Feed) remove(keys backend.Range, follower *Follower) {
	f.mu.Lock()
	defer f.mu.Unlock()
	w := f.watches[keys]
	w.followers = slices.DeleteFunc(slices.Clone(w.followers), func(other *Follower) bool { return other == follower })
	if len(w.followers) == 0 {
		w.close()
		delete(f.watches, keys)
	}
}

// keepWatching opens the watch again whenever it ends, until ctx does.
func (f *Feed) keepWatching(ctx context.Context, keys backend.Range, w *watch) {
	var pause retry.Pause
	for {
		opened := false
		for update, err := range f.ledger.Store.Watch(ctx, keys, 0) {
			switch {
			case errors.Is(err, backend.ErrInvalid), errors.Is(err, backend.ErrDenied):
				loop.Warn(ctx, f.logger, "the store refuses a watch, so tasks may start late", err)
			case err != nil:
				f.logger.Debug("watch ended", "err", err)
			case !opened:
				opened = true
				f.reload(w, 0)
			default:
				pause = retry.Pause{}
				f.deliver(w, update.Entries)
			}
		}
		if ctx.Err() != nil {
			return
		}
		f.mu.Lock()
		f.lastBreak = time.Now()
		f.mu.Unlock()
		pause.Wait(ctx)
		f.reload(w, pollEvery)
	}
}

// SinceBreak returns how long all watches have been in place.
func (f *Feed) SinceBreak() time.Duration {
	f.mu.Lock()
	defer f.mu.Unlock()
	return time.Since(f.lastBreak)
}

// reload tells a watch's followers to reload, unless they were told less than age ago.
func (f *Feed) reload(w *watch, age time.Duration) {
	var followers []*Follower
	f.mu.Lock()
	if time.Since(w.reloaded) >= age {
		followers, w.reloaded = w.followers, time.Now()
	}
	f.mu.Unlock()
	for _, follower := range followers {
		follower.reload()
	}
}

func (f *Feed) deliver(w *watch, entries []backend.Entry) {
	if len(entries) == 0 {
		return
	}
	f.changed.Store(true)
	f.mu.Lock()
	followers := w.followers
	f.mu.Unlock()
	for _, entry := range entries {
		for _, follower := range followers {
			if follower.Changed != nil && follower.Keys.Contains(entry.Key) {
				follower.Changed(entry)
			}
		}
	}
}
