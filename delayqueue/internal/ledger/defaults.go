package ledger

import (
	"bytes"
	"context"
	"errors"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue/internal/layout"
	"github.com/delayq/delayq/delayqueue/internal/retry"
	"github.com/delayq/delayq/delayqueue/internal/state"
)

const (
	// defaultsLife is the age at which the next use of the defaults reads them again.
	defaultsLife = 5 * time.Second
	// refreshTimeout is how long that use waits, before it goes on with the old ones.
	refreshTimeout = time.Second
)

// defaultsCache holds the stored defaults. Only their use refreshes it, so an idle queue reads nothing.
type defaultsCache struct {
	// latest is nil until the first read. A read replaces only what was there when it began, so that
	// it cannot undo a write of this process.
	latest atomic.Pointer[cachedDefaults]
	// reading lets one caller read for all.
	reading *semaphore.Weighted
}

type cachedDefaults struct {
	layout.Defaults
	at time.Time
}

func (c *cachedDefaults) fresh() bool { return c != nil && time.Since(c.at) < defaultsLife }

// Defaults returns the stored defaults, as they were a few seconds ago at most. If the store does
// not tell them, it returns the last ones. It fails only if it has never read them.
func (l *Ledger) Defaults(ctx context.Context) (layout.Defaults, error) {
	cache := &l.defaults
	if !cache.latest.Load().fresh() {
		if err := l.refreshDefaults(ctx); cache.latest.Load() == nil {
			return layout.Defaults{}, err
		}
	}
	return cache.latest.Load().Defaults, nil
}

func (l *Ledger) refreshDefaults(ctx context.Context) error {
	cache := &l.defaults
	if err := cache.reading.Acquire(ctx, 1); err != nil {
		return err
	}
	defer cache.reading.Release(1)
	old, limited := cache.latest.Load(), ctx
	if old.fresh() {
		return nil
	}
	if old != nil {
		var cancel context.CancelFunc
		limited, cancel = context.WithTimeout(ctx, refreshTimeout)
		defer cancel()
	}
	began := time.Now()
	entries, _, err := l.Store.Get(limited, backend.Ref{Key: l.Keys.Defaults})
	switch {
	case err == nil:
		cache.latest.CompareAndSwap(old, &cachedDefaults{layout.DecodeDefaults(entries[0].Value), began})
	case old != nil && ctx.Err() == nil: // so that the next callers do not each wait for the store
		cache.latest.CompareAndSwap(old, &cachedDefaults{old.Defaults, time.Now()})
	case old == nil && errors.Is(err, backend.ErrDenied): // a login may be able to write tasks, and not to read this key
		l.logger.Warn("the store's login may not read the queue's defaults, so the built-in ones are used", "key", l.Keys.Defaults)
		cache.latest.CompareAndSwap(nil, &cachedDefaults{at: began})
	}
	return err
}

// rememberDefaults is told of the defaults that this process has just stored.
func (l *Ledger) rememberDefaults(d layout.Defaults) {
	l.defaults.latest.Store(&cachedDefaults{d, time.Now()})
}

// FillDefaults gives a new task the attempt limit and the timeout that it lacks. If it has never
// read the defaults, it keeps trying until ctx ends.
func (l *Ledger) FillDefaults(ctx context.Context, task *state.NewTask) error {
	own := layout.Defaults{MaxAttempts: task.Record.MaxAttempts, Timeout: task.Record.Timeout}
	if own.MaxAttempts != 0 && own.Timeout != 0 {
		return nil
	}
	stored, err := retry.Value(ctx, func() (layout.Defaults, error) { return l.Defaults(ctx) })
	if err != nil {
		return err
	}
	all, enqueue := own.Or(stored).Or(layout.BuiltIn()), task.Transition
	task.Record.MaxAttempts, task.Record.Timeout = all.MaxAttempts, all.Timeout
	task.Transition = func(t state.Task, now layout.Time) (layout.Record, error) {
		r, err := enqueue(t, now)
		r.MaxAttempts, r.Timeout = all.MaxAttempts, all.Timeout
		return r, err
	}
	return nil
}

// UpdateDefaults replaces the stored defaults with what change makes of them. It writes nothing if
// they stay the same, and fails with [retry.ErrConflict] if another call has changed them meanwhile.
func (l *Ledger) UpdateDefaults(ctx context.Context, change func(layout.Defaults) layout.Defaults) error {
	key := l.Keys.Defaults
	stored, err := l.readBack(ctx, backend.Ref{Key: key})
	if err != nil {
		return err
	}
	next := change(layout.DecodeDefaults(stored.Value))
	if !holdsDefaults(stored, next) {
		write := backend.Put(key, next.Encode(), 0)
		if write.Value == nil {
			write = backend.Delete(key)
		}
		call := l.batcher.NewCall()
		outcome, err := call.Send(ctx, backend.Change{
			Guards:        []backend.Guard{backend.Unchanged(key, stored.Modified)},
			Writes:        []backend.Write{write},
			ReadIfRefused: []string{key},
		})
		if err != nil {
			return unknownIfSent(call, err)
		}
		// The refusal may follow this call's own write, whose answer was lost.
		if !outcome.Applied && !holdsDefaults(outcome.Entries[0], next) {
			return retry.ErrConflict
		}
	}
	l.rememberDefaults(next)
	return nil
}

func holdsDefaults(stored backend.Entry, d layout.Defaults) bool {
	value := d.Encode()
	return stored.Exists() == (value != nil) && bytes.Equal(stored.Value, value)
}

// Settings is what a queue has stored about itself.
type Settings struct {
	layout.Settings
	Defaults         layout.Defaults
	Paused, Deleting bool
}

// Settings reads the queue's settings as they are now.
func (l *Ledger) Settings(ctx context.Context) (Settings, error) {
	entries, _, err := l.Store.Get(ctx,
		backend.Ref{Key: l.Keys.Settings}, backend.Ref{Key: l.Keys.Defaults}, backend.Ref{Key: l.Keys.Paused}, backend.Ref{Key: l.Keys.Deleting()})
	if err != nil {
		return Settings{}, err
	}
	return Settings{
		Settings: layout.DecodeSettings(entries[0].Value), Defaults: layout.DecodeDefaults(entries[1].Value),
		Paused: entries[2].Exists(), Deleting: entries[3].Exists(),
	}, nil
}
