package delayqueue

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"time"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue/internal/chunk"
	"github.com/delayq/delayq/delayqueue/internal/layout"
	"github.com/delayq/delayq/delayqueue/internal/ledger"
	"github.com/delayq/delayq/delayqueue/internal/state"
)

const (
	defaultPageSize = 100
	maxPageSize     = 1000
	// maxWaitsForPageSize is lower because each group in the page takes reads of its own.
	maxWaitsForPageSize = 100
)

// ListOptions select a page of tasks.
type ListOptions struct {
	Filter
	// Limit is the most tasks in the page: 100 by default, and 1,000 at most.
	Limit int
	// After is the Next of the page before, with the same filter.
	After string
	// LimitWork ends the page after a fixed amount of reading, even if no task has matched yet. Continue
	// from the page's Next. Set it where each call must be quick, as in a web request. Without it, a filter
	// that few tasks match can make one call read the whole queue.
	LimitWork bool
	// WaitsFor sets Reason and WaitsFor, as [Queue.Get] does, in the ready tasks that have a
	// group. A task that changes while the page is read gets neither. Limit is then 100 at most.
	WaitsFor bool
}

// pageBytes is the size at which a page ends early. A server has many pages under way.
func (o ListOptions) pageBytes() int {
	if o.LimitWork {
		return chunk.Bytes
	}
	return 4 * chunk.Bytes
}

// TaskPage is some of the tasks that match a filter.
type TaskPage struct {
	Tasks []*Task `json:"tasks"`
	// Next is empty on the last page, which may have no tasks. Nothing else marks the
	// last page: an earlier one may have fewer tasks than the limit.
	Next string `json:"next,omitempty"`
}

// List returns a page of tasks. Scheduled and ready tasks come in due order,
// dead and cancelled ones in the order that they finished, and any other
// selection in order of ID.
//
// A page ends early once its tasks take 16 MiB, or 4 MiB with LimitWork. It has at least one task if any is
// left that matches, unless [ListOptions.LimitWork] is set.
//
// Pages are not one snapshot, but a task that does not change while they are
// read is in exactly one of them.
func (q *Queue) List(ctx context.Context, options ListOptions) (TaskPage, error) {
	page, err := q.list(ctx, options)
	return page, fail("list", "", err)
}

func (q *Queue) list(ctx context.Context, options ListOptions) (TaskPage, error) {
	size := cmp.Or(options.Limit, defaultPageSize)
	if size < 0 || size > maxPageSize {
		return TaskPage{}, fmt.Errorf("%w: a page has 1 to %d tasks, not %d", ErrInvalid, maxPageSize, size)
	}
	if options.WaitsFor && size > maxWaitsForPageSize {
		return TaskPage{}, fmt.Errorf("%w: a page that says what its tasks wait for has 1 to %d tasks, not %d", ErrInvalid, maxWaitsForPageSize, size)
	}
	after, err := base64.RawURLEncoding.DecodeString(options.After)
	if err != nil {
		return TaskPage{}, fmt.Errorf("%w: After is not the Next of an earlier page", ErrInvalid)
	}
	if err := options.validate(); err != nil {
		return TaskPage{}, err
	}

	selection := q.selection(options.Filter, string(after))
	selection.LimitWork = options.LimitWork
	return q.fillPage(ctx, selection, options, size)
}

// fillPage scans until it has a number of tasks that match a filter, or meets another limit.
func (q *Queue) fillPage(ctx context.Context, selection ledger.Selection, options ListOptions, size int) (TaskPage, error) {
	page, bytes := TaskPage{Tasks: []*Task{}}, 0
	var toExplain []readyInGroup
	for row, err := range q.ledger.Scan(ctx, selection) {
		if stop, ok := errors.AsType[*ledger.WorkLimitError](err); ok {
			page.Next = nextAfter(stop.Name)
			break
		}
		if err != nil {
			return TaskPage{}, err
		}
		if task := q.task(row.Snapshot); options.matches(task) {
			page.Tasks = append(page.Tasks, task)
			bytes += row.StoredBytes
			if options.WaitsFor && task.State == StateReady && task.Group != "" {
				toExplain = append(toExplain, readyInGroup{task, row.Entry(row.ID)})
			}
		}
		if len(page.Tasks) == size || bytes >= options.pageBytes() {
			if row.More {
				page.Next = nextAfter(row.Name)
			}
			break
		}
	}
	if len(toExplain) > 0 {
		if err := q.addReasons(ctx, toExplain); err != nil {
			return TaskPage{}, err
		}
	}
	return page, nil
}

// nextAfter returns the Next of a page that ends with a name in the scanned folder.
func nextAfter(name string) string { return base64.RawURLEncoding.EncodeToString([]byte(name)) }

// selection picks the narrowest keys that lead to every task that matches f.
func (q *Queue) selection(f Filter, after string) ledger.Selection {
	keys := q.ledger.Keys
	s := ledger.Selection{IDPrefix: f.IDPrefix}
	byID := func(folder layout.Folder) { s.Folder, s.Range = folder, backend.Prefix(folder.Key(f.IDPrefix)) }
	byTime := func(index layout.Index, since, until time.Time) {
		s.Folder, s.Range, s.IndexEntries = index.Folder, index.Range(), true
		if !since.IsZero() {
			s.Range.Start = index.At(edgeAt(since))
		}
		if !until.IsZero() {
			s.Range.End = index.At(edgeAt(until))
		}
	}
	switch f.State {
	case StateScheduled:
		byTime(keys.Timer, f.Since, f.Until)
	case StateReady:
		byTime(keys.Due, f.Since, f.Until)
		s.FiredOnly = true
	case StateDead:
		byTime(keys.Dead, time.Time{}, time.Time{})
	case StateCancelled:
		byTime(keys.Cancelled, time.Time{}, time.Time{})
	case StateRunning:
		byID(keys.Run)
	default:
		byID(keys.Task)
	}
	if after != "" {
		s.Range.Start = max(s.Range.Start, backend.Successor(s.Folder.Key(after)))
	}
	return s
}

// edgeAt returns the edge of an index at any time, even one that no task can have.
func edgeAt(t time.Time) layout.IndexEntry {
	now := time.Now()
	return layout.Edge(max(0, layout.TimeOf(now).Add(min(t.Sub(now.Round(0)), state.MaxDelay+time.Hour))))
}

// readyInGroup is a listed task that is ready and has a group, with its place in line.
type readyInGroup struct {
	task  *Task
	entry layout.Entry
}

// addReasons says why each of some listed tasks waits.
func (q *Queue) addReasons(ctx context.Context, listed []readyInGroup) (err error) {
	explain, ids := q.newExplainer(ctx), make([]string, len(listed))
	for i, l := range listed {
		ids[i] = l.task.ID
		if l.task.Reason, l.task.WaitsFor, err = explain.due(l.entry); err != nil {
			return err
		}
	}
	// The groups were read after the tasks. They say nothing true of a task that has moved on meanwhile.
	i := 0
	for current, err := range q.ledger.ReadEach(ctx, ids) {
		if err != nil {
			return err
		}
		if task := listed[i].task; current.Revision != task.Revision || current.Running() {
			task.Reason, task.WaitsFor = "", ""
		}
		i++
	}
	return nil
}
