package delayqueue

import (
	"errors"

	"github.com/delayq/delayq/delayqueue/internal/ledger"
	"github.com/delayq/delayq/delayqueue/internal/limit"
	"github.com/delayq/delayq/delayqueue/internal/state"
)

// smallTask is how much larger than its request a duplicate in a batch may be, and keep its data.
const smallTask = 4 << 10

// existing returns the task that has refused a write as a duplicate, or nil if err is of another kind.
func (q *Queue) existing(err error) *Task {
	refusal, ok := errors.AsType[*state.DuplicateError](err)
	if !ok {
		return nil
	}
	return q.task(ledger.Snapshot{Task: refusal.Task, Fired: refusal.Task.Due <= q.ledger.Now()})
}

// shrinkExisting drops the data of the task in an enqueue's error, if that is much larger than the request's.
func shrinkExisting(err error, r Request) {
	e, ok := errors.AsType[*Error](err)
	if !ok || e.Existing == nil {
		return
	}
	t := e.Existing
	size := limit.Memory(t.Payload, t.Headers) + len(t.Checkpoint) + len(t.Result)
	if size > limit.Memory(r.Payload, r.Headers)+smallTask {
		t.Payload, t.Headers, t.Checkpoint, t.Result, e.Partial = nil, nil, nil, nil, true
	}
}
