package outbox

import (
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue"
	"github.com/delayq/delayq/delayqueue/internal/layout"
	"github.com/delayq/delayq/delayqueue/internal/relayed"
	"github.com/delayq/delayq/delayqueue/lock"
)

// pageTime is for how long a page goes on with the rows of one task or ordered group. Those take
// a commit each, and the next page may have rows that need not wait for them.
const pageTime = 250 * time.Millisecond

// mover moves rows while its relay holds the lock. A row moves in three steps:
//
//  1. One change in the store applies the row and puts its marker.
//  2. The row is deleted from the database.
//  3. The marker is deleted.
//
// After a crash, a marker tells the next relay that only steps 2 and 3 are left. After step 3 the
// guards of step 1 refuse any copy of it that comes late: the lock refuses that of a relay which
// was frozen, and the fence one that this relay has sent.
type mover struct {
	*relay
	markers layout.Markers
	locked  backend.Guard
	// fenced is on a key that is put again whenever markers are deleted.
	fenced   backend.Guard
	queues   map[string]*delayqueue.Queue
	failures failures
}

func newMover(r *relay, outbox string, locked backend.Guard) *mover {
	return &mover{
		relay:    r,
		markers:  layout.NewMarkers(r.keyPrefix, outbox),
		locked:   locked,
		fenced:   backend.Guard{Key: layout.OutboxFence(r.keyPrefix, outbox)},
		queues:   make(map[string]*delayqueue.Queue),
		failures: failures{table: r.table, logger: r.Logger},
	}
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

// movePage moves some of the first waiting rows, and reports whether it found any.
func (m *mover) movePage(ctx context.Context) (found bool, err error) {
	rows, err := m.table.waiting(ctx)
	if err != nil || len(rows) == 0 {
		return false, err
	}
	for _, r := range rows {
		if r.err = r.decode(); r.err != nil {
			m.failures.add(r)
		}
	}
	sequences, err := m.sequencesOf(ctx, rows)
	if err != nil {
		return true, err
	}
	applying, untilFault := errgroup.WithContext(ctx)
	for _, sequence := range sequences {
		applying.Go(func() error { return m.applyInOrder(untilFault, sequence) })
	}
	// Also after a fault, or a full store would keep the bad rows in its page from being shown.
	if err := errors.Join(applying.Wait(), m.failures.store(ctx)); err != nil {
		return true, err
	}
	var applied []layout.OutboxRow
	for _, r := range rows {
		if r.applied {
			applied = append(applied, r.OutboxRow)
		}
	}
	return true, m.finish(ctx, applied)
}

// applyInOrder may leave the last rows of a sequence to a later page.
func (m *mover) applyInOrder(ctx context.Context, sequence []*row) error {
	began, before := time.Now(), new(row)
	for _, r := range sequence {
		if before.err != nil {
			// Or after a crash that row would be tried again, and could undo this one.
			if err := m.failures.store(ctx); err != nil {
				return err
			}
		}
		switch err := m.apply(ctx, r, r.request.ID != "" && r.request.ID == before.request.ID); {
		case errors.Is(err, relayed.ErrContended):
			return nil
		case err != nil || time.Since(began) > pageTime:
			return err
		}
		before = r
	}
	return nil
}

// apply takes step 1. If the row itself is at fault, it notes that and returns nil.
func (m *mover) apply(ctx context.Context, r *row, inUse bool) error {
	marker := m.markers.Of(r.OutboxRow)
	change := delayqueue.Atomic{
		Guards: []backend.Guard{m.locked, m.fenced, backend.Absent(marker)},
		Writes: []backend.Write{backend.Put(marker, nil, 0)},
	}
	if r.action == actionCancel {
		change.Cancel = []string{r.request.ID}
	} else {
		change.Enqueue = []delayqueue.Request{r.request}
	}
	_, err := m.queues[r.queue].Atomically(relayed.Change{InUse: inUse}.Context(ctx), change)
	if r.applied = err == nil; !m.isRowsFault(ctx, err) {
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
		_, err := m.commit(ctx, backend.Delete(string(m.markers.Folder)))
		return err == nil
	default:
		return errors.Is(err, delayqueue.ErrInvalid) || errors.Is(err, delayqueue.ErrDuplicate) || errors.Is(err, delayqueue.ErrRunning)
	}
}

// finish takes steps 2 and 3 for all the rows that have a marker.
func (m *mover) finish(ctx context.Context, applied []layout.OutboxRow) (err error) {
	if err := m.table.remove(ctx, applied); err != nil {
		return err
	}
	m.fenced.Modified, err = m.commit(ctx, backend.DeleteRange(m.markers.Range()), backend.Put(m.fenced.Key, nil, 0))
	return err
}

// commit makes some writes, provided that the relay still holds the lock. It returns their revision.
func (m *mover) commit(ctx context.Context, writes ...backend.Write) (int64, error) {
	outcomes, err := m.store.Commit(ctx, backend.Change{Guards: []backend.Guard{m.locked}, Writes: writes})
	if err != nil {
		return 0, err
	}
	if !outcomes[0].Applied {
		return 0, fmt.Errorf("%w: another relay may have taken over", lock.ErrLost)
	}
	return outcomes[0].Revision, nil
}
