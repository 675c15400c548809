package ledger

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"math"
	"time"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue/internal/chunk"
	"github.com/delayq/delayq/delayqueue/internal/layout"
	"github.com/delayq/delayq/delayqueue/internal/retry"
	"github.com/delayq/delayq/delayqueue/internal/state"
)

// shiftMarkLife is how long the mark of a task that still waits is kept. That of a cancelled
// task is on the lease of its record.
const shiftMarkLife = 7 * 24 * time.Hour

// UpdateAndMark is [Ledger.Update] for a bulk call. If call is empty, it leaves no mark.
func (l *Ledger) UpdateAndMark(ctx context.Context, t state.Task, transition state.Transition, call string) error {
	if call == "" {
		return l.update(ctx, &t, transition, nil)
	}
	putMark := func(ctx context.Context, t *state.Task, next *layout.Record, lease backend.Lease) (_ backend.Change, err error) {
		if t.Undo == call { // a token that is used twice; its first mark goes furthest back
			return backend.Change{}, nil
		}
		if !next.Retained() {
			lease, err = l.retained.Lease(ctx, time.Now().Add(shiftMarkLife), 1)
		}
		return backend.Change{Writes: []backend.Write{state.PutMark(&l.Keys, t, next, lease)}}, err
	}
	return l.update(ctx, &t, state.Marking(transition, call), putMark)
}

// cancelAgain stores [state.CancelAgain].
func (l *Ledger) cancelAgain(ctx context.Context, t *state.Task) error {
	return l.changeMarks(ctx, func() (backend.Change, error) { return l.buildCancelAgain(ctx, t) })
}

func (l *Ledger) buildCancelAgain(ctx context.Context, t *state.Task) (backend.Change, error) {
	lease, err := l.leaseFor(ctx, t.Record)
	return state.CancelAgain(&l.Keys, t, lease), err
}

// changeMarks commits a change that writes no record, and is harmless to repeat.
func (l *Ledger) changeMarks(ctx context.Context, build func() (backend.Change, error)) error {
	call := l.batcher.NewCall()
	outcome, err := l.sendOnLeases(ctx, call, build)
	if outcome.Applied {
		return nil
	}
	return cmp.Or(unknownIfSent(call, err), retry.ErrConflict)
}

// CancelAgainInBulk stores [state.Marked.AddLater]. It fails with [state.ErrStale] if the task is no
// longer one that an undo can bring back.
func (l *Ledger) CancelAgainInBulk(ctx context.Context, id, call string) error {
	t, err := l.Current(ctx, id)
	if err != nil || !t.CanBeUncancelled() {
		return cmp.Or(err, state.ErrStale)
	}
	first, err := l.readMarked(ctx, &t, t.Undo, l.Keys.MarkOf(t.ID, &t.Record))
	switch {
	case err != nil:
		return err
	case first.Revision != t.Revision:
		return retry.ErrConflict
	}
	return l.changeMarks(ctx, func() (backend.Change, error) { return first.AddLater(&l.Keys, call) })
}

// readMarked reads a task again, with one of its marks and its group's hold, all at one revision. It
// retries the store's temporary errors.
func (l *Ledger) readMarked(ctx context.Context, t *state.Task, call, key string) (state.Marked, error) {
	entries, _, err := l.readWithRetries(ctx, append(l.refsOf(t.ID), backend.Ref{Key: key}, backend.Ref{Key: l.Keys.Hold.Of(t.Group)})...)
	if err != nil {
		return state.Marked{}, err
	}
	return state.Marked{Task: state.Load(t.ID, entries[0], entries[1]), Call: call, Entry: entries[2], GroupMovedOn: entries[3].Exists()}, nil
}

// ShiftedBy returns how far a bulk call has moved its tasks, and whether it has a mark that tells.
func (l *Ledger) ShiftedBy(ctx context.Context, call string) (by time.Duration, known bool, err error) {
	marks := l.Keys.Marks(call)
	page, err := l.Store.List(ctx, backend.Query{Range: marks.Range(), Limit: 1})
	if err != nil || len(page.Entries) == 0 {
		return 0, false, err
	}
	after, _ := marks.IndexEntry(page.Entries[0].Key)
	before, damage := layout.DecodeMark(page.Entries[0].Value)
	return after.Time().Sub(before.Due), damage == nil, nil
}

// BeforeMarks returns the last revision before a bulk call put its first mark, or the present one if it has none.
func (l *Ledger) BeforeMarks(ctx context.Context, call string) (int64, error) {
	before := int64(math.MaxInt64)
	for pager := chunk.NewKeyPager(l.Store, l.Keys.Marks(call).Range()); pager.More(); {
		page, err := pager.Next(ctx)
		if err != nil {
			return 0, err
		}
		before = min(before, pager.Revision)
		for _, mark := range page {
			before = min(before, mark.Created-1)
		}
	}
	return before, nil
}

// Marked yields each task that has a mark of a bulk call, in due order, even if the task is gone.
// An error is the last thing that it yields.
func (l *Ledger) Marked(ctx context.Context, call string) iter.Seq2[state.Marked, error] {
	return func(yield func(state.Marked, error) bool) {
		marks := l.Keys.Marks(call)
		for rest, more := marks.Range(), true; more; {
			page, err := l.Store.List(ctx, backend.Query{Range: rest, Limit: chunk.MaxKeys, Wide: true})
			if err != nil {
				yield(state.Marked{}, err)
				return
			}
			ids := make([]string, len(page.Entries))
			for i, entry := range page.Entries {
				indexEntry, _ := marks.IndexEntry(entry.Key)
				ids[i], rest.Start = indexEntry.ID(), backend.Successor(entry.Key)
			}
			for t, err := range l.ReadEach(ctx, ids) {
				if !yield(state.Marked{Task: t, Call: call, Entry: page.Entries[0]}, err) || err != nil {
					return
				}
				page.Entries = page.Entries[1:]
			}
			more = page.More
		}
	}
}

// Undo puts a task back as it was before a bulk call, and deletes the mark. With dryRun it only
// says whether it would. It fails as [state.Marked.Restored] does, with [state.ErrCancelledBefore],
// or with [state.ErrNoChange] if another undo has got there first.
//
// After [retry.ErrConflict], m is what the store holds now.
func (l *Ledger) Undo(ctx context.Context, m *state.Marked, dryRun bool) error {
	if !m.Entry.Exists() {
		return state.ErrNoChange
	}
	next, err := m.Restored(&l.Keys, l.Now())
	switch {
	case errors.Is(err, state.ErrChanged) && m.CanBeUncancelled():
		err = cmp.Or(l.undoCancelAgain(ctx, m, dryRun), state.ErrCancelledBefore)
	case err == nil && !dryRun:
		restore := func(state.Task, layout.Time) (layout.Record, error) { return next, nil }
		err = l.write(ctx, &m.Task, restore, func(context.Context, *state.Task, *layout.Record, backend.Lease) (backend.Change, error) {
			return m.Remove(&l.Keys, &next), nil
		})
	}
	if !errors.Is(err, retry.ErrConflict) {
		return err
	}
	current, readErr := l.readMarked(ctx, &m.Task, m.Call, m.Entry.Key)
	if readErr == nil {
		*m = current
	}
	return cmp.Or(readErr, err)
}

// undoCancelAgain is the inverse of [Ledger.CancelAgainInBulk].
func (l *Ledger) undoCancelAgain(ctx context.Context, later *state.Marked, dryRun bool) error {
	first, err := l.readMarked(ctx, &later.Task, later.Undo, l.Keys.MarkOf(later.ID, &later.Record))
	if err != nil {
		return err
	}
	change, err := first.RemoveLater(&l.Keys, later.Call)
	if err != nil || dryRun {
		return err
	}
	return l.changeMarks(ctx, func() (backend.Change, error) { return change, nil })
}
