package retention

import (
	"context"
	"errors"
	"time"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue/internal/chunk"
	"github.com/delayq/delayq/delayqueue/internal/layout"
	"github.com/delayq/delayq/delayqueue/internal/state"
)

const (
	// recordOverhead is about what a store spends on a record besides its key and value.
	recordOverhead = 512
	// clockTolerance is how far ahead a task may have finished before a wrong clock is
	// taken to be the cause. Such a task must not hold up those behind it.
	clockTolerance = 10 * time.Second
)

// sweep deletes done and cancelled tasks, oldest first. It is the only code that does so
// unasked, and it deletes a task only if [state.Purge] would.
type sweep struct {
	*Trimmer
	// position is the candidate up to which all are deleted, or are not done or
	// cancelled. A later sweep may start there, since finishing writes a record again.
	position candidate
	// skipped says that a task with a wrong time was left, so position must stay before it.
	skipped bool
	// tooYoung is when the task at which the sweep stopped may be deleted, or zero.
	tooYoung layout.Time

	// tasks counts those that were deleted, and those that were gone already.
	tasks int64
	// bytes and dropped, by each queue's [layout.Keys.Dropped], tell of the deleted ones.
	bytes   int64
	dropped map[string]layout.Dropped
	// revision is that of the last delete.
	revision int64
}

func (t *Trimmer) newSweep(from candidate) *sweep {
	return &sweep{Trimmer: t, position: from, dropped: make(map[string]layout.Dropped)}
}

// deletion is a task that is about to be deleted.
type deletion struct {
	change   backend.Change
	report   string // the key that tells of its queue's dropped tasks
	finished layout.Time
	bytes    int64
}

// limits end a sweep, whichever is reached first.
type limits struct{ tasks, bytes int64 }

// run goes through candidates until it reaches a limit, or a task that is too young. It
// reports whether it got to their end instead.
func (s *sweep) run(ctx context.Context, candidates []candidate, limit limits) (exhausted bool, err error) {
	var sizer chunk.Sizer
	for part := range chunk.Split(&sizer, candidates) {
		refs := make([]backend.Ref, len(part))
		for i, c := range part {
			refs[i].Key = c.key
		}
		records, _, err := s.Store.Get(ctx, refs...)
		if err != nil {
			return false, err
		}
		for _, record := range records {
			sizer.Saw(len(record.Value))
		}
		deletions, position, stop := s.choose(part, records, limit)
		if err := s.delete(ctx, deletions); err != nil {
			return false, err
		}
		if s.position = position; stop {
			return false, nil
		}
	}
	return true, nil
}

// choose picks the records to delete, and returns the position after them.
func (s *sweep) choose(candidates []candidate, records []backend.Entry, limit limits) (chosen []deletion, position candidate, stop bool) {
	position, bytes := s.position, s.bytes
	for i, record := range records {
		if s.tasks >= limit.tasks || bytes >= limit.bytes {
			return chosen, position, true
		}
		keys, _ := s.keysOf(record.Key)
		id, _ := keys.Task.Name(record.Key)
		task, now := state.Load(id, record, backend.Entry{}), s.Now()
		change, err := state.Purge(&keys, task, now)
		switch {
		case !task.Exists():
			s.tasks++
		case task.Revision != candidates[i].revision || !task.Retained():
		case task.At.Sub(now) > clockTolerance:
			s.skipped = true
		case errors.Is(err, state.ErrTooSoon):
			s.tooYoung = task.At.Add(state.MinRetention)
			return chosen, position, true
		case err == nil:
			change.ReadIfRefused = nil
			if task.CanBeUncancelled() { // a purge keeps the mark, but here the point is to make room
				change.Writes = append(change.Writes, backend.Delete(keys.MarkOf(id, &task.Record)))
			}
			d := deletion{change, keys.Dropped, task.At, int64(len(record.Key) + len(record.Value) + recordOverhead)}
			chosen, bytes = append(chosen, d), bytes+d.bytes
			s.tasks++
		}
		if !s.skipped {
			position = candidates[i]
		}
	}
	return chosen, position, s.tasks >= limit.tasks || bytes >= limit.bytes
}

// delete goes straight to the store, since it is a batch already.
func (s *sweep) delete(ctx context.Context, deletions []deletion) error {
	if len(deletions) == 0 {
		return nil
	}
	changes := make([]backend.Change, len(deletions))
	for i, d := range deletions {
		changes[i] = d.change
	}
	outcomes, err := s.Store.Commit(ctx, changes...)
	for i, outcome := range outcomes {
		if d := deletions[i]; outcome.Applied {
			s.bytes, s.revision = s.bytes+d.bytes, outcome.Revision
			s.dropped[d.report] = layout.Dropped{Tasks: s.dropped[d.report].Tasks + 1, At: s.Now(), Finished: d.finished}
		}
	}
	return err
}
