package delayqueue

import (
	"context"
	"errors"
	"time"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue/internal/ledger"
)

// maxCountedTasks is about how many tasks a count reads. It is more than a page of a list
// reads, since a count keeps none of them.
const maxCountedTasks = 8000

// TaskCount is the result of [Queue.Count].
type TaskCount struct {
	_ [0]func() // not comparable, so that it can gain any field

	Count int64 `json:"count"`
	// Partial says that counting stopped at its limit of work, so that there may be more.
	Partial bool `json:"partial"`
}

// Count counts the tasks that match a filter.
//
// Some filters are counted exactly, at any size and without reading a task. These are: the empty filter; a
// state alone; an ID prefix alone; [StateRunning] with an ID prefix; and [StateScheduled] or [StateReady]
// with Since or Until.
//
// For any other filter, Count reads up to about 8,000 tasks or 16 MiB, and sets Partial if it stops early.
// Such a count is not one snapshot.
func (q *Queue) Count(ctx context.Context, filter Filter) (TaskCount, error) {
	count, err := q.count(ctx, filter)
	return count, fail("count", "", err)
}

func (q *Queue) count(ctx context.Context, f Filter) (TaskCount, error) {
	if err := f.validate(); err != nil {
		return TaskCount{}, err
	}
	ranges := q.rangesToCount(f)
	if ranges == nil {
		return q.countByReading(ctx, f)
	}
	counts, err := q.ledger.Store.Count(ctx, ranges...)
	if err != nil {
		return TaskCount{}, err
	}
	count := counts[0]
	for _, others := range counts[1:] {
		count -= others
	}
	return TaskCount{Count: max(0, count)}, nil
}

// rangesToCount returns nil if keys alone do not say which tasks match. Otherwise as many
// tasks match as the first range has keys, less those of the other ranges.
func (q *Queue) rangesToCount(f Filter) []backend.Range {
	keys, selected := q.ledger.Keys, q.selection(f, "").Range
	// rest is the part of the filter that the selected keys do not stand for.
	rest, ranges := f, []backend.Range{selected}
	rest.State = ""
	switch f.State {
	case "", StateRunning:
		rest.IDPrefix = ""
	case StateScheduled:
		rest.Since, rest.Until = time.Time{}, time.Time{}
	case StateReady:
		rest.Since, rest.Until = time.Time{}, time.Time{}
		f.State = StateScheduled
		ranges = append(ranges, q.selection(f, "").Range)
	case StateDone:
		ranges = append(ranges, keys.Due.Range(), keys.Run.Range(), keys.Cancelled.Range(), keys.Dead.Range())
	}
	if !rest.MatchesAll() {
		return nil
	}
	return ranges
}

func (q *Queue) countByReading(ctx context.Context, f Filter) (count TaskCount, _ error) {
	selection := q.selection(f, "")
	selection.LimitWork, selection.MaxTasks = true, maxCountedTasks
	for row, err := range q.ledger.Scan(ctx, selection) {
		if _, count.Partial = errors.AsType[*ledger.WorkLimitError](err); count.Partial {
			break
		}
		if err != nil {
			return TaskCount{}, err
		}
		row.Payload = nil // which no filter looks at, so it need not be copied
		if f.matches(q.task(row.Snapshot)) {
			count.Count++
		}
	}
	return count, nil
}
