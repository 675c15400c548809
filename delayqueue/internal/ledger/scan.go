package ledger

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue/internal/chunk"
	"github.com/delayq/delayq/delayqueue/internal/layout"
)

// A scan with LimitWork starts no further read once it has reached one of these.
const (
	maxScanKeys  = 2 * chunk.MaxKeys
	maxScanTasks = 2000
	maxScanBytes = 4 * chunk.Bytes
)

// Selection is a range of keys in one folder, each of which names a task.
type Selection struct {
	Folder layout.Folder
	Range  backend.Range
	// IndexEntries says that the names are index entries rather than IDs.
	IndexEntries bool
	// IDPrefix skips the other tasks without reading them.
	IDPrefix string
	// FiredOnly, on the Due index, lets the scan end once every task that is
	// left has a timer.
	FiredOnly bool
	// LimitWork ends the scan with a [*WorkLimitError] after a fixed amount of work.
	LimitWork bool
	// MaxTasks, if set, replaces the number of tasks that LimitWork allows.
	MaxTasks int
	// FiredBy, if set, is the revision at which the timers are read: a task that fired later
	// counts as not fired. The scan fails with [backend.ErrCompacted] if that revision is gone.
	FiredBy int64
	// Parallel splits each read in two, for a long scan whose caller waits for all of it.
	Parallel bool
	// Summary yields each record as [layout.Summary] has it. Such a task must not be written back.
	Summary bool
}

// WorkLimitError ends a scan that reached its limit of work before its last key.
type WorkLimitError struct {
	// Name is the last name in the folder that the scan has dealt with.
	Name string
}

func (*WorkLimitError) Error() string { return "the scan reached its limit of work" }

// Row is a task that a scan found.
type Row struct {
	Snapshot
	// Name is the name in the folder that led to it.
	Name string
	// More is false if it is known to be the last.
	More bool
}

// errStopped means that the caller of an iterator wants no more.
var errStopped = errors.New("stopped by the caller")

// Scan yields the selected tasks in the order of their keys. It reads about
// [chunk.Bytes] of them at a time. An error is the last thing that it yields.
func (l *Ledger) Scan(ctx context.Context, s Selection) iter.Seq2[Row, error] {
	return func(yield func(Row, error) bool) {
		scan := &scan{Selection: s, ledger: l, pager: chunk.NewKeyPager(l.Store, s.Range), yield: yield}
		if err := scan.run(ctx); err != nil && !errors.Is(err, errStopped) {
			yield(Row{}, err)
		}
	}
}

// scan is one run of [Ledger.Scan].
type scan struct {
	Selection
	ledger *Ledger
	pager  *chunk.KeyPager
	yield  func(Row, error) bool

	keys, tasks, bytes int    // the work so far
	last               string // the last name that has been dealt with
}

func (s *scan) run(ctx context.Context) error {
	for s.pager.More() {
		if s.FiredOnly {
			if left, err := s.anyFiredLeft(ctx); err != nil || !left {
				return err
			}
		}
		if s.LimitWork && (s.keys >= maxScanKeys || s.hasReadEnough()) {
			return &WorkLimitError{Name: s.last}
		}
		if err := s.nextPage(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (s *scan) hasReadEnough() bool {
	return s.tasks >= cmp.Or(s.MaxTasks, maxScanTasks) || s.bytes >= maxScanBytes
}

// anyFiredLeft reports whether the rest of the Due index has a task with no timer.
func (s *scan) anyFiredLeft(ctx context.Context) (bool, error) {
	keys := s.ledger.Keys
	from, _ := keys.Due.IndexEntry(s.pager.Rest.Start)
	due, timers := keys.Due.Range(), keys.Timer.Range()
	due.Start, timers.Start = s.pager.Rest.Start, keys.Timer.At(from)
	counts, err := s.ledger.Store.Count(ctx, due, timers)
	return err == nil && counts[0] != counts[1], err
}

// nextPage lists a page of keys, and yields their tasks.
func (s *scan) nextPage(ctx context.Context) error {
	page, err := s.pager.Next(ctx)
	if err != nil || len(page) == 0 {
		return err
	}
	s.keys += len(page)
	for rows := range chunk.Split(&s.pager.Reads, s.rows(page)) {
		if s.LimitWork && s.hasReadEnough() {
			return &WorkLimitError{Name: s.last}
		}
		if err := s.yieldRows(ctx, rows); err != nil {
			return err
		}
		s.last = rows[len(rows)-1].Name
	}
	s.last, _ = s.Folder.Name(page[len(page)-1].Key)
	return nil
}

// rows returns a row, with nothing of its task but the ID, for each wanted key.
func (s *scan) rows(page []backend.Entry) []Row {
	var rows []Row
	for i, entry := range page {
		row := Row{More: s.pager.More() || i < len(page)-1}
		row.Name, _ = s.Folder.Name(entry.Key)
		if row.ID = row.Name; s.IndexEntries {
			row.ID = layout.IndexEntry(row.Name).ID()
		}
		if strings.HasPrefix(row.ID, s.IDPrefix) {
			rows = append(rows, row)
		}
	}
	return rows
}

// yieldRows reads the rows' tasks, and yields those that are still where their
// keys said. It stores no task in rows, which live as long as their page of keys.
func (s *scan) yieldRows(ctx context.Context, rows []Row) error {
	ids := make([]string, len(rows))
	for i, row := range rows {
		ids[i] = row.ID
	}
	snapshots, err := s.inspect(ctx, ids)
	if err == nil && s.FiredBy != 0 {
		snapshots, err = s.ledger.withTimers(ctx, snapshots, s.FiredBy)
	}
	if err != nil {
		return err
	}
	for i, row := range rows {
		row.Snapshot = snapshots[i]
		s.pager.Saw(row.StoredBytes)
		s.tasks++
		s.bytes += row.StoredBytes
		moved := s.IndexEntries && row.Damage == nil && row.IndexEntry() != layout.IndexEntry(row.Name)
		if row.Exists() && !moved && !s.yield(row, nil) {
			return errStopped
		}
	}
	return nil
}

func (s *scan) inspect(ctx context.Context, ids []string) ([]Snapshot, error) {
	if !s.Parallel || len(ids) < 2 {
		return s.ledger.inspect(ctx, ids, s.Summary)
	}
	var other errgroup.Group
	var second []Snapshot
	other.Go(func() (err error) {
		second, err = s.ledger.inspect(ctx, ids[len(ids)/2:], s.Summary)
		return err
	})
	first, err := s.ledger.inspect(ctx, ids[:len(ids)/2], s.Summary)
	if err := cmp.Or(other.Wait(), err); err != nil {
		return nil, err
	}
	return append(first, second...), nil
}
