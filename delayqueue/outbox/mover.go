package outbox

import (
	"context"
	"errors"
	"fmt"

	"golang.org/x/sync/errgroup"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue"
	"github.com/delayq/delayq/delayqueue/internal/layout"
	"github.com/delayq/delayq/delayqueue/internal/limit"
	"github.com/delayq/delayq/delayqueue/lock"
)

// mover moves rows while its relay holds the lock. A row moves in three steps:
//
//  1. One change in the store applies the row and puts its marker.
//  2. The row is deleted from the database.
//  3. The marker is deleted.
//
// After a crash, a marker tells the next relay that only steps 2 and 3 are left. Each change is
// guarded on the lock, so a relay that wakes up after step 3 cannot apply the row again.
type mover struct {
	*relay
	markers  layout.Markers
	locked   backend.Guard
	queues   map[string]*delayqueue.Queue
	failures *failures
}

func newMover(r *relay, markers layout.Markers, locked backend.Guard) *mover {
	return &mover{r, markers, locked, make(map[string]*delayqueue.Queue), &failures{table: r.table, logger: r.Logger}}
}

// finishEarlierMoves takes steps 2 and 3 for each marker. There is at most a page of them.
func (m *mover) finishEarlierMoves(ctx context.Context) error {
	page, err := m.store.List(ctx, backend.Query{Range: m.markers.Range(), KeysOnly: true})
	if err != nil {
		return err
	}
	var applied []layout.OutboxRow
	for _, entry := range page.Entries {
		if row, ok := m.markers.Row(entry.Key); ok {
			applied = append(applied, row)
		}
	}
	return m.finish(ctx, applied)
}

// movePage moves the first waiting rows, and returns how many it moved or marked as failed.
func (m *mover) movePage(ctx context.Context) (int, error) {
	rows, err := m.table.waiting(ctx)
	if err != nil {
		return 0, err
	}
	for _, r := range rows {
		if r.err = r.decode(); r.err != nil {
			m.failures.add(r)
		}
	}
	sequences, err := m.sequencesOf(ctx, rows)
	if err != nil {
		return 0, err
	}
	applying, untilFault := errgroup.WithContext(ctx)
	for _, sequence := range sequences {
		applying.Go(func() error { return m.applyInOrder(untilFault, sequence) })
	}
	// Also after a fault, or a full store would keep the bad rows in its page from being shown.
	if err := errors.Join(applying.Wait(), m.failures.store(ctx)); err != nil {
		return 0, err
	}
	var applied []layout.OutboxRow
	for _, r := range rows {
		if r.err == nil {
			applied = append(applied, r.OutboxRow)
		}
	}
	return len(rows), m.finish(ctx, applied)
}

func (m *mover) applyInOrder(ctx context.Context, sequence []*row) error {
	for i, r := range sequence {
		if i > 0 && sequence[i-1].err != nil {
			// Or after a crash that row would be tried again, and could undo this one.
			if err := m.failures.store(ctx); err != nil {
				return err
			}
		}
		if err := m.apply(ctx, r); err != nil {
			return err
		}
	}
	return nil
}

// apply takes step 1. If the row itself is at fault, it notes that and returns nil.
func (m *mover) apply(ctx context.Context, r *row) error {
	marker := m.markers.Of(r.OutboxRow)
	change := delayqueue.Atomic{
		Guards: []backend.Guard{m.locked, backend.Absent(marker)},
		Writes: []backend.Write{backend.Put(marker, nil, 0)},
	}
	if r.action == actionCancel {
		change.Cancel = []string{r.request.ID}
	} else {
		change.Enqueue = []delayqueue.Request{r.request}
	}
	_, err := m.queues[r.queue].Atomically(limit.WithOwnKeys(ctx), change)
	if !m.isRowsFault(ctx, err) {
		return err
	}
	r.err = errors.Unwrap(err) // without the name of the call, which the row's author never made
	m.failures.add(r)
	return nil
}

// isRowsFault reports whether err would not pass by itself, and says nothing about other rows.
func (m *mover) isRowsFault(ctx context.Context, err error) bool {
	switch {
	case errors.Is(err, delayqueue.ErrOutcomeUnknown):
		return false
	case errors.Is(err, delayqueue.ErrDenied):
		// A login that may still write the relay's own keys lacks only the right to this queue.
		return m.commit(ctx, backend.Delete(string(m.markers.Folder))) == nil
	default:
		return errors.Is(err, delayqueue.ErrInvalid) || errors.Is(err, delayqueue.ErrDuplicate) || errors.Is(err, delayqueue.ErrRunning)
	}
}

// finish takes steps 2 and 3 for all the rows that have a marker.
func (m *mover) finish(ctx context.Context, applied []layout.OutboxRow) error {
	if len(applied) == 0 {
		return nil
	}
	if err := m.table.remove(ctx, applied); err != nil {
		return err
	}
	return m.commit(ctx, backend.DeleteRange(m.markers.Range()))
}

// commit makes a write, provided that the relay still holds the lock.
func (m *mover) commit(ctx context.Context, write backend.Write) error {
	outcomes, err := m.store.Commit(ctx, backend.Change{Guards: []backend.Guard{m.locked}, Writes: []backend.Write{write}})
	if err == nil && !outcomes[0].Applied {
		return fmt.Errorf("%w: another relay may have taken over", lock.ErrLost)
	}
	return err
}
