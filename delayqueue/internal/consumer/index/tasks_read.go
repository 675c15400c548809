package index

import (
	"cmp"
	"context"
	"time"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue/internal/consumer/picker"
	"github.com/delayq/delayq/delayqueue/internal/layout"
	"github.com/delayq/delayq/delayqueue/internal/retry"
)

// beginReadsLocked makes the reads that the picker asks for, and those that follow from their
// answers. So a search goes on while every handler is busy.
func (t *Tasks) beginReadsLocked(now layout.Time) {
	for _, query := range t.picker.Queries(now) {
		t.reads.Go(func() {
			began := time.Now()
			page, err := t.read(t.reads.Context(), query)
			if query.Background { // so that it leaves half of the time to the reads and claims that tasks wait for
				retry.Sleep(t.reads.Context(), time.Since(began))
			}
			t.update(func() bool {
				if err != nil {
					t.readErr = err
					t.picker.Failed(query)
					return true
				}
				t.picker.Loaded(query, page)
				if t.readErr == nil {
					t.beginReadsLocked(t.nowLocked())
				}
				return true
			})
		})
	}
}

func (t *Tasks) read(ctx context.Context, query *picker.Query) (page picker.Page, err error) {
	switch {
	case query.Rules:
		page.Rules, err = t.ledger.Rules(ctx)
	case query.Lanes != nil:
		page, err = t.readLanes(ctx, query)
	case query.Due.From < query.Due.Until:
		page, err = t.readDue(ctx, query)
	}
	return page, err
}

func (t *Tasks) readDue(ctx context.Context, query *picker.Query) (picker.Page, error) {
	due, read := t.ledger.Keys.Due, query.Due
	stored, err := t.ledger.Store.List(ctx, backend.Query{Range: due.Between(read.From, read.Until), Limit: read.Limit, Wide: query.Wide})
	t.mu.Lock()
	t.readRevision = cmp.Or(t.readRevision, stored.Revision)
	t.mu.Unlock()
	return picker.Page{Entries: entriesOf(due, stored), More: stored.More}, err
}

func (t *Tasks) readLanes(ctx context.Context, query *picker.Query) (picker.Page, error) {
	lanes, read := t.ledger.Keys.Lane, query.Lanes
	stored, err := t.ledger.Store.List(ctx, backend.Query{Range: lanes.Between(read.From, read.Until), Limit: read.Limit, Wide: query.Wide})
	page := picker.Page{Entries: make([]layout.Entry, 0, len(stored.Entries)), More: stored.More}
	for _, key := range stored.Entries {
		if entry, ok := lanes.Entry(key); ok {
			page.Entries = append(page.Entries, entry)
		}
	}
	if page.More {
		last, _ := lanes.Name(stored.Entries[len(stored.Entries)-1].Key)
		page.Rest = layout.Place(last).Next()
	}
	if err == nil && read.WithUsage && len(page.Entries) > 0 {
		// For a single group, a refused claim costs no more than this.
		if first, last := page.Entries[0].Group, page.Entries[len(page.Entries)-1].Group; first != last {
			page.Usage, err = t.ledger.UsageBetween(ctx, first, last)
		}
	}
	return page, err
}
