package delayqueue

import "context"

// Get returns a task in any state, or [ErrNotFound].
func (q *Queue) Get(ctx context.Context, id string) (*Task, error) {
	if err := checkID(id); err != nil {
		return nil, fail("get", id, err)
	}
	snapshots, err := q.ledger.Inspect(ctx, id)
	if err != nil {
		return nil, fail("get", id, err)
	}
	if !snapshots[0].Exists() {
		return nil, fail("get", id, ErrNotFound)
	}
	return q.task(snapshots[0]), nil
}
