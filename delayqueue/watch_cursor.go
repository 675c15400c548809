package delayqueue

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"time"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue/internal/ledger"
	"github.com/delayq/delayq/delayqueue/internal/limit"
	"github.com/delayq/delayq/delayqueue/internal/retry"
)

var (
	// ErrNoCursor means that no watcher's position is stored under a name.
	ErrNoCursor = errors.New("no such cursor")
	// ErrCursorMoved ends a named watcher whose cursor was moved, deleted or taken
	// over. Watching again goes on from what is stored.
	ErrCursorMoved = ledger.ErrCursorMoved
)

// Cursor is the stored position of a named watcher; see [WatchOptions.Name].
type Cursor struct {
	Name  string `json:"name"`
	Queue string `json:"queue"`
	// Next is the revision that the watcher goes on from.
	Next int64 `json:"next"`
	// Behind is how many revisions the store has from Next on. Every write to the
	// store takes one, so not all are events of this queue.
	Behind int64 `json:"behind"`
	// Compacted says that the store has dropped Next, so that there is a gap.
	Compacted bool `json:"compacted"`
	// Saved is when the position was stored.
	Saved time.Time `json:"saved"`
}

// Cursors returns the queue's cursors in order of name.
func (q *Queue) Cursors(ctx context.Context) ([]Cursor, error) {
	oldest, err := q.ledger.Oldest(ctx, 1)
	if err != nil {
		return nil, fail("list cursors", "", err)
	}
	page, err := q.ledger.Store.List(ctx, backend.Query{Range: q.ledger.Keys.Cursor.Range()})
	if err != nil {
		return nil, fail("list cursors", "", err)
	}
	cursors := make([]Cursor, len(page.Entries))
	for i, entry := range page.Entries {
		stored, _ := q.ledger.LoadCursor(entry)
		cursors[i] = q.cursor(stored, page.Revision)
		cursors[i].Compacted = stored.Next < oldest
	}
	return cursors, nil
}

// MoveCursor makes a cursor go on from a revision, or from now if that is zero.
// A watcher that is using it ends with [ErrCursorMoved].
//
// It fails with [ErrNoCursor], or with [ErrCompacted] or [ErrAhead] if a watch
// could not start there.
func (q *Queue) MoveCursor(ctx context.Context, name string, next int64) (Cursor, error) {
	if err := limit.NotNegative("the revision", next); err != nil {
		return Cursor{}, fail("move cursor", name, err)
	}
	var moved ledger.Cursor
	err := q.changeCursor(ctx, name, func(ctx context.Context, old ledger.Cursor, now int64) error {
		if !old.Exists() {
			return ErrNoCursor
		}
		start, err := q.startAt(ctx, next, now)
		if err == nil {
			moved, err = q.ledger.SaveCursor(ctx, old, start, rand.Text())
		}
		return err
	})
	if err != nil {
		return Cursor{}, fail("move cursor", name, err)
	}
	return q.cursor(moved, moved.Revision), nil
}

// DeleteCursor forgets a name, or fails with [ErrNoCursor]. A watcher that is
// using it ends with [ErrCursorMoved].
func (q *Queue) DeleteCursor(ctx context.Context, name string) error {
	return fail("delete cursor", name, q.changeCursor(ctx, name, func(ctx context.Context, old ledger.Cursor, _ int64) error {
		if !old.Exists() {
			return ErrNoCursor
		}
		return q.ledger.DeleteCursor(ctx, old)
	}))
}

// changeCursor calls change with a cursor and the store's revision, and again if
// another write, such as a running watcher's save, came first.
func (q *Queue) changeCursor(ctx context.Context, name string, change func(context.Context, ledger.Cursor, int64) error) error {
	if err := limit.Name("cursor", name); err != nil {
		return err
	}
	if q.open.Err() != nil {
		return ErrClosed
	}
	return q.inTurn(ctx, q.ledger.Keys.Cursor.Key(name), func(ctx context.Context) error {
		old, now, err := q.ledger.ReadCursor(ctx, name)
		if err == nil {
			err = change(ctx, old, now)
		}
		if errors.Is(err, ErrCursorMoved) && !errors.Is(err, ErrOutcomeUnknown) {
			return retry.ErrConflict
		}
		return err
	})
}

// startAt returns from, or the revision after now if it is zero, provided that a
// watch can start there.
func (q *Queue) startAt(ctx context.Context, from, now int64) (int64, error) {
	from = cmp.Or(from, now+1)
	oldest, err := q.ledger.Oldest(ctx, from)
	if err == nil && from < oldest {
		err = &backend.CompactedError{Oldest: oldest}
	}
	return from, err
}

func (q *Queue) cursor(c ledger.Cursor, now int64) Cursor {
	return Cursor{Name: c.Name, Queue: q.name, Next: c.Next, Behind: max(now+1-c.Next, 0), Saved: c.At.Std()}
}

// openCursor writes a watcher's cursor with a new writer ID. That stores the name if it is new. It
// also makes the store refuse the saves of any earlier watcher, even those that are in flight.
func (q *Queue) openCursor(ctx context.Context, options WatchOptions) (opened ledger.Cursor, err error) {
	writer := rand.Text()
	err = q.changeCursor(ctx, options.Name, func(ctx context.Context, old ledger.Cursor, now int64) (err error) {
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
			opened, err = q.ledger.SaveCursor(ctx, old, next, writer)
		}
		return err
	})
	return opened, err
}
