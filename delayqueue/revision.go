package delayqueue

import "context"

// Revision returns the store's present revision. Whatever is written later has a higher one.
// See [BulkOptions.IfRevision] for a use.
func (q *Queue) Revision(ctx context.Context) (int64, error) {
	revision, err := q.ledger.Revision(ctx)
	return revision, fail("read revision", "", err)
}
