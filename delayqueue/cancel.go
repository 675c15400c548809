package delayqueue

import (
	"context"

	"github.com/delayq/delayq/delayqueue/internal/state"
)

// Cancel finishes a waiting task without running it. Once it returns nil, no
// further attempt is claimed. Cancelling twice is no error.
//
// It fails with [ErrRunning], [ErrFinished] or [ErrNotFound] if it is too late,
// and when the store does not answer as [Queue.Enqueue] does.
func (q *Queue) Cancel(ctx context.Context, id string) error {
	_, err := q.change(ctx, id, state.Cancel)
	return fail("cancel", id, err)
}
