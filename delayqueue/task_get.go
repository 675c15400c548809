package delayqueue

import "context"

// Get returns a task in any state, or [ErrNotFound]. If the task is waiting, its
// Reason says why. In an ordered group, its WaitsFor names the task that must finish first.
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
	task := q.task(snapshots[0])
	if snapshots[0].Waiting() {
		if task.Reason, task.WaitsFor, err = q.reason(ctx, snapshots[0].Task); err != nil {
			return nil, fail("get", id, err)
		}
	}
	return task, nil
}
