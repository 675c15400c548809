package ledger

import (
	"context"
	"errors"
	"iter"
	"slices"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue/internal/chunk"
	"github.com/delayq/delayq/delayqueue/internal/layout"
	"github.com/delayq/delayq/delayqueue/internal/state"
)

// seekPrecision is how many revisions are cheaper to read than to search.
const seekPrecision = 2048

// Oldest returns the oldest revision, from one on, that a watch can start from.
func (l *Ledger) Oldest(ctx context.Context, from int64) (int64, error) {
	// A store refuses 2 at once, where a watch from 1 may fail only later.
	for _, err := range l.Store.Watch(ctx, l.Keys.Root.Range(), max(from, 2)) {
		if compacted, ok := errors.AsType[*backend.CompactedError](err); ok {
			return compacted.Oldest, nil
		}
		return max(from, 1), err
	}
	return 0, ctx.Err()
}

// WriteTimes returns when the first few events from one revision up to another
// were written, by their writers' clocks. It is empty only if there are none.
func (l *Ledger) WriteTimes(ctx context.Context, from, last int64) (times []layout.Time, err error) {
	for update, err := range l.Store.Watch(ctx, l.Keys.Root.Range(), from) {
		if err != nil {
			return nil, err
		}
		for _, event := range l.Events(update.Entries) {
			if event.HasWriteTime() && event.Revision <= last {
				times = append(times, event.At)
			}
		}
		if len(times) > 0 || update.Revision >= last {
			break
		}
	}
	return times, nil
}

// Seek returns a revision between two others, shortly before the first event
// that was written at or after a time.
func (l *Ledger) Seek(ctx context.Context, low, high int64, at layout.Time) (int64, error) {
	for high-low > seekPrecision {
		middle := low + (high-low)/2
		start, err := l.Oldest(ctx, middle) // revisions may skip
		if err != nil {
			return 0, err
		}
		times, err := l.WriteTimes(ctx, start, high)
		if err != nil {
			return 0, err
		}
		// The latest of several, since a write that was held up has an old time.
		if len(times) > 0 && slices.Max(times) < at {
			low = start
		} else {
			high = middle
		}
	}
	return low, nil
}

// Rebuild yields, a few at a time and in order of ID, the last event that wrote
// each retained record from one revision up to another. It needs no history
// before last.
func (l *Ledger) Rebuild(ctx context.Context, from, last int64) iter.Seq2[[]Event, error] {
	return func(yield func([]Event, error) bool) {
		for pager := chunk.NewKeyPager(l.Store, l.Keys.Task.Range()); pager.More(); {
			page, err := pager.Next(ctx)
			if err != nil {
				yield(nil, err)
				return
			}
			written := slices.DeleteFunc(page, func(e backend.Entry) bool { return e.Modified < from })
			for entries := range chunk.Split(&pager.Reads, written) {
				if events, err := l.lastWrites(ctx, pager, entries, from, last); !yield(events, err) || err != nil {
					return
				}
			}
		}
	}
}

// lastWrites reads records as of last, so that a later write does not hide one
// that was made in the period.
func (l *Ledger) lastWrites(ctx context.Context, pager *chunk.KeyPager, records []backend.Entry, from, last int64) ([]Event, error) {
	refs := make([]backend.Ref, len(records))
	for i, record := range records {
		refs[i] = backend.Ref{Key: record.Key, Revision: last}
	}
	entries, err := l.readPast(ctx, refs)
	var events []Event
	for _, entry := range entries {
		pager.Saw(len(entry.Value))
		id, _ := l.Keys.Task.Name(entry.Key)
		if t := state.Load(id, entry, backend.Entry{}); t.Revision >= from && t.Damage == nil {
			events = append(events, writeOf(t))
		}
	}
	return events, err
}
