package ledger

import (
	"context"
	"errors"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue/internal/layout"
	"github.com/delayq/delayq/delayqueue/internal/retry"
)

// ErrCursorMoved means that a cursor is not as its writer last saw it.
var ErrCursorMoved = errors.New("the cursor was moved, deleted or taken over by another watcher")

// Cursor is what the store held under a watcher's name.
type Cursor struct {
	Name string
	layout.Position
	// Revision is when it was written, or zero if there is none.
	Revision int64
}

// Exists reports whether the name has a cursor.
func (c Cursor) Exists() bool { return c.Revision != 0 }

// LoadCursor decodes an entry, and reports whether it is under Cursor.
func (l *Ledger) LoadCursor(entry backend.Entry) (Cursor, bool) {
	name, ok := l.Keys.Cursor.Name(entry.Key)
	if !ok || !entry.Exists() {
		return Cursor{Name: name}, ok
	}
	return newCursor(name, layout.DecodePosition(entry.Value), entry.Modified), true
}

// newCursor steps over the cursor's own save, which shares its revision with
// nothing. Otherwise compacting an idle store would overtake every cursor.
func newCursor(name string, position layout.Position, revision int64) Cursor {
	if position.Next == revision {
		position.Next++
	}
	return Cursor{Name: name, Position: position, Revision: revision}
}

// ReadCursor returns a cursor as it is now, and the revision that it saw.
func (l *Ledger) ReadCursor(ctx context.Context, name string) (Cursor, int64, error) {
	entries, revision, err := l.Store.Get(ctx, backend.Ref{Key: l.Keys.Cursor.Key(name)})
	if err != nil {
		return Cursor{}, 0, err
	}
	cursor, _ := l.LoadCursor(entries[0])
	return cursor, revision, nil
}

// SaveCursor follows old with a position, unless another writer has changed it.
// It keeps trying until ctx ends.
func (l *Ledger) SaveCursor(ctx context.Context, old Cursor, next int64, writer string) (Cursor, error) {
	position := layout.Position{Next: next, At: l.Now(), Writer: writer}
	put := backend.Put(l.Keys.Cursor.Key(old.Name), position.Encode(), 0)
	for {
		outcome, maybeApplied, err := l.writeCursor(ctx, old, put)
		if err != nil {
			return old, err
		}
		if outcome.Applied {
			return newCursor(old.Name, position, outcome.Revision), nil
		}
		found, _ := l.LoadCursor(outcome.Entries[0])
		switch {
		case found.Writer != writer:
			return old, moved(maybeApplied)
		case found.Next >= next:
			return found, nil
		}
		old = found // an earlier save of this writer's, whose answer was lost
	}
}

// DeleteCursor removes old, unless it has changed.
func (l *Ledger) DeleteCursor(ctx context.Context, old Cursor) error {
	outcome, maybeApplied, err := l.writeCursor(ctx, old, backend.Delete(l.Keys.Cursor.Key(old.Name)))
	if err != nil || outcome.Applied || !outcome.Entries[0].Exists() {
		return err
	}
	return moved(maybeApplied)
}

func moved(maybeApplied bool) error {
	if maybeApplied {
		return unknown(ErrCursorMoved)
	}
	return ErrCursorMoved
}

// writeCursor repeats a write under one guard until the store answers, and
// reports whether an earlier try may have been applied. It goes round the batcher
// so as to have a revision to itself.
func (l *Ledger) writeCursor(ctx context.Context, old Cursor, write backend.Write) (outcome backend.Outcome, maybeApplied bool, err error) {
	change := backend.Change{
		Guards:        []backend.Guard{backend.Unchanged(write.Key, old.Revision)},
		Writes:        []backend.Write{write},
		ReadIfRefused: []string{write.Key},
	}
	err = retry.While(ctx, retry.Transient, func() error {
		outcomes, err := l.Store.Commit(ctx, change)
		if err == nil {
			outcome = outcomes[0]
		}
		maybeApplied = maybeApplied || errors.Is(err, backend.ErrOutcomeUnknown) || errors.Is(err, backend.ErrFull)
		return err
	})
	if err != nil && maybeApplied {
		err = unknown(err)
	}
	return outcome, maybeApplied, err
}
