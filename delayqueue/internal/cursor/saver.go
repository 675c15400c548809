// Package cursor saves the position of a named watcher while it runs.
package cursor

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue/internal/ledger"
	"github.com/delayq/delayq/delayqueue/internal/retry"
)

const (
	// saveEvery is how often a named watcher looks for something to save.
	saveEvery = time.Second
	// saveTimeout is how long one save keeps trying, and so can delay a stop.
	saveTimeout = 5 * time.Second
)

// Saver saves the cursor of one running watcher. The watcher's loop reports how far it is, and a
// goroutine saves that, so a slow caller delays no save. A nil Saver accepts reports and saves nothing.
type Saver struct {
	ledger       *ledger.Ledger
	logger       *slog.Logger
	name, writer string
	// opened is the revision at which the watcher took the name.
	opened int64
	// handled and passed are the latest positions given to Handled and Passed.
	handled, passed atomic.Int64

	// Only the saving goroutine uses the rest.
	saved     ledger.Cursor
	idleSaves idleSaves
}

// NewSaver returns the saver for a cursor that a watcher has just written.
func NewSaver(l *ledger.Ledger, logger *slog.Logger, opened ledger.Cursor) *Saver {
	return &Saver{ledger: l, logger: logger, name: opened.Name, writer: opened.Writer, opened: opened.Revision, saved: opened}
}

// Handled reports the position after an event that the caller has handled.
func (s *Saver) Handled(next int64) {
	if s != nil {
		s.handled.Store(next)
	}
}

// Passed reports the position after revisions that have no more events for the caller.
func (s *Saver) Passed(next int64) {
	if s != nil {
		s.passed.Store(next)
	}
}

// CheckOwner fails with [ledger.ErrCursorMoved] if the entries show that the watcher has lost its name.
func (s *Saver) CheckOwner(entries []backend.Entry) error {
	if s == nil {
		return nil
	}
	for _, entry := range entries {
		if entry.Modified <= s.opened {
			continue
		}
		if c, ok := s.ledger.LoadCursor(entry); ok && c.Name == s.name && c.Writer != s.writer {
			return ledger.ErrCursorMoved
		}
	}
	return nil
}

// SaveWhile saves the position while watch runs, and once more however it ends.
func (s *Saver) SaveWhile(ctx context.Context, watch func(context.Context) error) (err error) {
	ctx, stop := context.WithCancelCause(ctx)
	var saver sync.WaitGroup
	saver.Go(func() { stop(s.keepSaving(ctx)) })
	defer func() {
		stop(nil)
		saver.Wait()
		if errors.Is(err, ledger.ErrCursorMoved) {
			return
		}
		switch saveErr := s.save(context.WithoutCancel(ctx)); {
		case saveErr == nil:
		case err == nil:
			err = fmt.Errorf("save the position, without which some events will come again: %w", saveErr)
		default:
			s.warn(saveErr)
		}
	}()
	return watch(ctx)
}

// keepSaving returns when ctx ends or the name is lost. Any other failure only makes
// the stored position older, which loses nothing.
func (s *Saver) keepSaving(ctx context.Context) error {
	for retry.Sleep(ctx, saveEvery) {
		if !s.worthSaving(ctx) {
			continue
		}
		if err := s.save(ctx); errors.Is(err, ledger.ErrCursorMoved) {
			return ledger.ErrCursorMoved
		} else if err != nil && ctx.Err() == nil {
			s.warn(err)
		}
	}
	return nil
}

func (s *Saver) worthSaving(ctx context.Context) bool {
	passed := s.passed.Load()
	switch {
	case s.handled.Load() > s.saved.Next:
		return true
	case passed <= s.saved.Next:
		return false
	default:
		return s.idleSaves.allow(passed, s.saved.Next, time.Now()) || s.isCompacted(ctx)
	}
}

// isCompacted reports whether the store has dropped the saved position.
func (s *Saver) isCompacted(ctx context.Context) bool {
	_, _, err := s.ledger.Store.Get(ctx, backend.Ref{Key: string(s.ledger.Keys.Root), Revision: s.saved.Next - 1})
	return errors.Is(err, backend.ErrCompacted)
}

func (s *Saver) save(ctx context.Context) (err error) {
	if next := max(s.handled.Load(), s.passed.Load()); next > s.saved.Next {
		ctx, cancel := context.WithTimeout(ctx, saveTimeout)
		defer cancel()
		s.saved, err = s.ledger.SaveCursor(ctx, s.saved, next, s.writer)
	}
	return err
}

func (s *Saver) warn(err error) {
	s.logger.Warn("watcher could not save its position", "cursor", s.name, "err", err)
}

const (
	// maxLag is above the number of named watchers that a store is likely to have.
	maxLag = 1023
	// resetAfter is how long the store must have no write before the allowed lag goes back to zero.
	resetAfter = time.Minute
)

// idleSaves decides when to save a position that has passed only revisions with no event.
//
// A save is itself such a revision for every other watcher, and from another queue it looks like any
// write. Watchers could therefore cause each other's saves for ever. So each save doubles the number
// of revisions that the next one needs, and the saves stop once that is above the number of watchers.
type idleSaves struct {
	// allowedLag is how many revisions the saved position may be behind.
	allowedLag int64
	// reached is the furthest position seen, and reachedAt is when it was first seen.
	reached   int64
	reachedAt time.Time
}

// allow reports whether to save a position that is past the saved one.
func (i *idleSaves) allow(position, saved int64, now time.Time) bool {
	if position > i.reached {
		if now.Sub(i.reachedAt) > resetAfter {
			i.allowedLag = 0
		}
		i.reached, i.reachedAt = position, now
	}
	if position-saved <= i.allowedLag {
		return false
	}
	i.allowedLag = min(2*i.allowedLag+1, maxLag)
	return true
}
