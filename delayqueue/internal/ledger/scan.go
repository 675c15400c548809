package ledger

import (
	"context"
	"iter"
	"slices"
	"strings"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue/internal/layout"
)

// keysPerPage is how many keys a scan lists at a time. A store may spend time on
// the whole rest of the range for each page, so pages are few and large.
const keysPerPage = 4096

// Selection is a range of keys in one folder, each of which names a task.
type Selection struct {
	Folder layout.Folder
	Range  backend.Range
	// Slots says that the names are slots rather than IDs.
	Slots bool
	// IDPrefix passes over the other tasks without reading them.
	IDPrefix string
	// FiredOnly, on the Due index, lets the scan end once every task that is
	// left has a timer.
	FiredOnly bool
}

// Row is a task that a scan found.
type Row struct {
	Snapshot
	// Name is the name in the folder that led to it.
	Name string
	// More is false if it is known to be the last.
	More bool
}

// Scan yields the selected tasks in the order of their keys, in flat memory.
func (l *Ledger) Scan(ctx context.Context, s Selection) iter.Seq2[Row, error] {
	return func(yield func(Row, error) bool) {
		for more := true; more; {
			page, err := l.nextKeys(ctx, s)
			if err != nil {
				yield(Row{}, err)
				return
			}
			if more = page.More; more {
				s.Range.Start = backend.Successor(page.Entries[len(page.Entries)-1].Key)
			}
			for rows := range slices.Chunk(s.rows(page), MaxRead) {
				if !l.yieldRows(ctx, s, rows, yield) {
					return
				}
			}
		}
	}
}

func (l *Ledger) nextKeys(ctx context.Context, s Selection) (backend.Page, error) {
	if s.FiredOnly {
		from, _ := l.Keys.Due.Slot(s.Range.Start)
		due, timers := l.Keys.Due.Range(), l.Keys.Timer.Range()
		due.Start, timers.Start = s.Range.Start, l.Keys.Timer.At(from)
		counts, err := l.Store.Count(ctx, due, timers)
		if err != nil || counts[0] == counts[1] {
			return backend.Page{}, err
		}
	}
	return l.Store.List(ctx, backend.Query{Range: s.Range, Limit: keysPerPage, KeysOnly: true, Wide: true})
}

// rows returns a row, with nothing of its task but the ID, for each wanted key.
func (s Selection) rows(page backend.Page) []Row {
	var rows []Row
	for i, entry := range page.Entries {
		row := Row{More: page.More || i < len(page.Entries)-1}
		row.Name, _ = s.Folder.Name(entry.Key)
		if row.ID = row.Name; s.Slots {
			row.ID = layout.Slot(row.Name).ID()
		}
		if strings.HasPrefix(row.ID, s.IDPrefix) {
			rows = append(rows, row)
		}
	}
	return rows
}

// yieldRows reads the rows' tasks, and yields those that are still where their
// keys said. It reports whether to go on.
func (l *Ledger) yieldRows(ctx context.Context, s Selection, rows []Row, yield func(Row, error) bool) bool {
	ids := make([]string, len(rows))
	for i, row := range rows {
		ids[i] = row.ID
	}
	snapshots, err := l.Inspect(ctx, ids...)
	if err != nil {
		yield(Row{}, err)
		return false
	}
	for i, row := range rows {
		row.Snapshot = snapshots[i]
		moved := s.Slots && row.Damage == nil && row.Slot() != layout.Slot(row.Name)
		if row.Exists() && !moved && !yield(row, nil) {
			return false
		}
	}
	return true
}
