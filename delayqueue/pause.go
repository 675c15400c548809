package delayqueue

import "context"

// Pause stops the queue's consumers from claiming, from the moment that it
// returns until [Queue.Resume]. Claimed tasks run, and tasks can still be
// enqueued and fall due. Pausing twice is no error.
func (q *Queue) Pause(ctx context.Context) error { return fail("pause", "", q.setPaused(ctx, true)) }

// Resume ends a pause, if there is one. The tasks that fell due meanwhile are taken
// oldest first.
func (q *Queue) Resume(ctx context.Context) error { return fail("resume", "", q.setPaused(ctx, false)) }

func (q *Queue) setPaused(ctx context.Context, paused bool) error {
	return q.inTurn(ctx, q.ledger.Keys.Paused, func(ctx context.Context) error { return q.ledger.SetPaused(ctx, paused) })
}
