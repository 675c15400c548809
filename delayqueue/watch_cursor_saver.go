package delayqueue

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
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
	// saveBudget is how long one save keeps trying, and so can hold up a stop.
	saveBudget = 5 * time.Second
)

// bookmark keeps a running watcher's cursor. The watcher's loop reports how far
// it is, and a goroutine saves that, so a slow caller holds up no save. A nil
// bookmark keeps nothing.
type bookmark struct {
	queue        *Queue
	name, writer string
	// opened is the revision at which the watcher took the name.
	opened int64
	// handled is the position after the last event that the caller handled, and
	// passed is that after the revisions since, which had nothing for it.
	handled, passed atomic.Int64

	// The rest is the saving goroutine's.
	saved ledger.Cursor
	drift drift
}

// openBookmark writes the cursor under a token of its own. That stores a new
// name, and fences off any earlier watcher and the saves that it has in flight.
func (q *Queue) openBookmark(ctx context.Context, options WatchOptions) (*bookmark, error) {
	b := &bookmark{queue: q, name: options.Name, writer: rand.Text()}
	err := q.changeCursor(ctx, b.name, func(ctx context.Context, old ledger.Cursor, now int64) (err error) {
		next := old.Next
		if !old.Exists() {
			next, err = q.startAt(ctx, options.From, now)
			if options.Rebuild && errors.Is(err, ErrCompacted) {
				next, err = options.From, nil
			}
		} else if next == 0 {
			err = errors.New("the stored position cannot be decoded; move or delete the cursor")
		}
		if err == nil {
			b.saved, err = q.ledger.SaveCursor(ctx, old, next, b.writer)
		}
		return err
	})
	b.opened = b.saved.Revision
	return b, err
}

func (b *bookmark) handle(next int64) {
	if b != nil {
		b.handled.Store(next)
	}
}

func (b *bookmark) pass(next int64) {
	if b != nil {
		b.passed.Store(next)
	}
}

// notice fails if the entries show that the watcher has lost its name.
func (b *bookmark) notice(entries []backend.Entry) error {
	if b == nil {
		return nil
	}
	for _, entry := range entries {
		if entry.Modified <= b.opened {
			continue
		}
		if c, ok := b.queue.ledger.LoadCursor(entry); ok && c.Name == b.name && c.Writer != b.writer {
			return ErrCursorMoved
		}
	}
	return nil
}

// keepWhile saves the position while watch runs, and once more however it ends.
func (b *bookmark) keepWhile(ctx context.Context, watch func(context.Context) error) (err error) {
	ctx, stop := context.WithCancelCause(ctx)
	var saver sync.WaitGroup
	saver.Go(func() { stop(b.keep(ctx)) })
	defer func() {
		stop(nil)
		saver.Wait()
		if errors.Is(err, ErrCursorMoved) {
			return
		}
		switch saveErr := b.save(context.WithoutCancel(ctx)); {
		case saveErr == nil:
		case err == nil:
			err = fmt.Errorf("save the position, without which some events will come again: %w", saveErr)
		default:
			b.warn(saveErr)
		}
	}()
	return watch(ctx)
}

// keep returns when ctx ends or the name is lost. Any other failure only makes
// the stored position older, which loses nothing.
func (b *bookmark) keep(ctx context.Context) error {
	for retry.Sleep(ctx, saveEvery) {
		if !b.worthSaving(ctx) {
			continue
		}
		if err := b.save(ctx); errors.Is(err, ErrCursorMoved) {
			return ErrCursorMoved
		} else if err != nil && ctx.Err() == nil {
			b.warn(err)
		}
	}
	return nil
}

func (b *bookmark) worthSaving(ctx context.Context) bool {
	passed := b.passed.Load()
	switch {
	case b.handled.Load() > b.saved.Next:
		return true
	case passed <= b.saved.Next:
		return false
	default:
		return b.drift.calls(passed, b.saved.Next, time.Now()) || b.overtaken(ctx)
	}
}

// overtaken reports whether the store has dropped the saved position.
func (b *bookmark) overtaken(ctx context.Context) bool {
	l := b.queue.ledger
	_, _, err := l.Store.Get(ctx, backend.Ref{Key: string(l.Keys.Root), Revision: b.saved.Next - 1})
	return errors.Is(err, ErrCompacted)
}

func (b *bookmark) save(ctx context.Context) (err error) {
	if next := max(b.handled.Load(), b.passed.Load()); next > b.saved.Next {
		ctx, cancel := context.WithTimeout(ctx, saveBudget)
		defer cancel()
		b.saved, err = b.queue.ledger.SaveCursor(ctx, b.saved, next, b.writer)
	}
	return err
}

func (b *bookmark) warn(err error) {
	b.queue.logger.Warn("watcher could not save its position", "cursor", b.name, "err", err)
}

const (
	// maxSlack is above the number of named watchers that a store is likely to have.
	maxSlack = 1023
	// calm is how long the store must be still for the slack to be forgotten.
	calm = time.Minute
)

// drift decides when revisions that held no event are worth a save. A save is
// itself such a revision to every other watcher, and from another queue it looks
// like any write. So each save doubles the number that it takes to cause the
// next, and an echo among watchers dies out once that exceeds their number.
type drift struct {
	// slack is how many revisions the saved position may trail by.
	slack int64
	// reached is the furthest position seen, and moved is when it was first seen.
	reached int64
	moved   time.Time
}

// calls reports whether to save a position that is past the saved one.
func (d *drift) calls(position, saved int64, now time.Time) bool {
	if position > d.reached {
		if now.Sub(d.moved) > calm {
			d.slack = 0
		}
		d.reached, d.moved = position, now
	}
	if position-saved <= d.slack {
		return false
	}
	d.slack = min(2*d.slack+1, maxSlack)
	return true
}
