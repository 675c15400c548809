package outbox

import (
	"context"
	"log/slog"
	"sync"
)

// failures collects the rows that have failed, so that many share one statement. It is safe
// for concurrent use.
type failures struct {
	table  *Table
	logger *slog.Logger

	mu      sync.Mutex // also held while they are stored, so that no caller overtakes that
	pending []*row
}

func (f *failures) add(r *row) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.pending = append(f.pending, r)
}

// store returns once each row that was added is marked as failed in the database.
func (f *failures) store(ctx context.Context) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if err := f.table.markFailed(ctx, f.pending); err != nil {
		return err
	}
	for _, r := range f.pending {
		f.logger.Warn("an outbox row has failed, and is kept", "row", r.Number, "queue", r.queue, "err", r.err)
	}
	f.pending = nil
	return nil
}
