package ledger

import (
	"context"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue/internal/chunk"
	"github.com/delayq/delayq/delayqueue/internal/layout"
	"github.com/delayq/delayq/delayqueue/internal/schedule"
)

// scheduleNamesPerPage is how many names of schedules are listed at once.
const scheduleNamesPerPage = 1024

// ReadSchedule returns a schedule as it is now.
func (l *Ledger) ReadSchedule(ctx context.Context, name string) (schedule.Schedule, error) {
	entries, _, err := l.Store.Get(ctx, schedule.Refs(&l.Keys, name)...)
	if err != nil {
		return schedule.Schedule{}, err
	}
	return schedule.Load(&l.Keys, name, entries), nil
}

// Schedules yields the schedules whose names come after a name, which may be empty, in
// order of name. An error is the last thing that it yields.
func (l *Ledger) Schedules(ctx context.Context, after string) iter.Seq2[schedule.Schedule, error] {
	return func(yield func(schedule.Schedule, error) bool) {
		var sizer chunk.Sizer
		for {
			names, more, err := l.scheduleNames(ctx, after)
			if err != nil {
				yield(schedule.Schedule{}, err)
				return
			}
			for s, err := range l.namedSchedules(ctx, &sizer, names) {
				if deleted := err == nil && s.Revision == 0; !deleted && (!yield(s, err) || err != nil) {
					return
				}
			}
			if !more {
				return
			}
			after = names[len(names)-1]
		}
	}
}

// namedSchedules yields what the store has under each name. It reads about [chunk.Bytes] at a
// time, and all the keys of a schedule at one revision.
func (l *Ledger) namedSchedules(ctx context.Context, sizer *chunk.Sizer, names []string) iter.Seq2[schedule.Schedule, error] {
	return func(yield func(schedule.Schedule, error) bool) {
		for some := range chunk.Split(sizer, names) {
			var refs []backend.Ref
			for _, name := range some {
				refs = append(refs, schedule.Refs(&l.Keys, name)...)
			}
			entries, _, err := l.Store.Get(ctx, refs...)
			if err != nil {
				yield(schedule.Schedule{}, err)
				return
			}
			for _, entry := range entries {
				sizer.Saw(len(entry.Value))
			}
			for i, name := range some {
				if !yield(schedule.Load(&l.Keys, name, entries[i*schedule.KeysEach:]), nil) {
					return
				}
			}
		}
	}
}

// scheduleNames returns the next names of plain and extended schedules, in order.
func (l *Ledger) scheduleNames(ctx context.Context, after string) (names []string, more bool, _ error) {
	// One folder is listed twice, so that a schedule that moves between the two meanwhile is found.
	for _, folder := range []layout.Folder{l.Keys.ExtendedSchedule, l.Keys.Schedule, l.Keys.ExtendedSchedule} {
		rest := backend.Range{Start: backend.Successor(folder.Key(after)), End: folder.Range().End}
		page, err := l.Store.List(ctx, backend.Query{Range: rest, Limit: scheduleNamesPerPage, KeysOnly: true})
		if err != nil {
			return nil, false, err
		}
		for _, entry := range page.Entries {
			name, _ := folder.Name(entry.Key)
			names = append(names, name)
		}
		more = more || page.More
	}
	slices.Sort(names)
	if names = slices.Compact(names); more { // later names may have some of the other folder before them
		names = names[:scheduleNamesPerPage]
	}
	return names, more, nil
}

// OldestOverdueTick returns when the task of the oldest overdue tick should have been due, or
// zero. A tick with jitter may rightly be past, so it takes the earliest of the first few in each index.
func (l *Ledger) OldestOverdueTick(ctx context.Context, now layout.Time) (time.Time, error) {
	oldest := now + 1
	for _, index := range []layout.Index{l.Keys.Tick, l.Keys.ExtendedTick} {
		page, err := l.Store.List(ctx, backend.Query{Range: index.Through(now), Limit: chunk.MaxValues, KeysOnly: true, Wide: true})
		if err != nil {
			return time.Time{}, err
		}
		var names []string
		for _, entry := range page.Entries {
			indexEntry, _ := index.IndexEntry(entry.Key)
			names = append(names, indexEntry.ID())
		}
		for s, err := range l.namedSchedules(ctx, new(chunk.Sizer), names) {
			if err != nil {
				return time.Time{}, err
			}
			if !strings.HasPrefix(s.TickKey(&l.Keys), string(index.Folder)) || s.Next > now { // it has moved on meanwhile
				continue
			}
			if oldest = min(oldest, s.Next.Add(s.Offset)); oldest <= s.Next { // no later tick can be older
				break
			}
		}
	}
	if oldest > now {
		return time.Time{}, nil
	}
	return oldest.Std(), nil
}
