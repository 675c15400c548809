package delayqueue

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/delayq/delayq/delayqueue/internal/group"
	"github.com/delayq/delayq/delayqueue/internal/ledger"
	"github.com/delayq/delayq/delayqueue/internal/limit"
	"github.com/delayq/delayq/delayqueue/internal/parallel"
	"github.com/delayq/delayq/delayqueue/internal/retry"
)

// EnqueueResult is what became of one request in a batch: a task or an error.
type EnqueueResult struct {
	Task *Task
	Err  error
}

// EnqueueBatch enqueues many tasks in few commits, and returns what
// [Queue.Enqueue] would for each, in order. It is not atomic. Requests with one
// ID, or in one ordered group, take effect in their order, with a commit for each. Each
// result has its own copy of the payload, and beyond that the call works on a few
// megabytes of requests at a time.
//
// Once the store has failed a request, those not yet started fail too.
func (q *Queue) EnqueueBatch(ctx context.Context, requests []Request) []EnqueueResult {
	var outage atomic.Pointer[error]
	rules, err := q.rulesFor(ctx, requests)
	if err != nil {
		outage.Store(&err)
	}
	enqueue := func(r Request, arrived arrival) EnqueueResult {
		if cause := outage.Load(); cause != nil {
			return EnqueueResult{Err: fail("enqueue", r.ID, fmt.Errorf("not tried: %w", *cause))}
		}
		task, err := q.always().enqueue(ctx, r, arrived)
		if cause := retry.StoreFault(err); cause != nil {
			outage.Store(&cause)
		}
		shrinkExisting(err, r)
		return EnqueueResult{Task: task, Err: err}
	}
	arrivals := make([]arrival, len(requests))
	for i := range arrivals {
		arrivals[i] = q.arrive()
	}

	// Every request gets a result, which holds its error. So the writes themselves never fail.
	results := make([]EnqueueResult, len(requests))
	writes := parallel.NewInserts(context.WithoutCancel(ctx))
	for _, sequence := range rules.Sequences(len(requests), func(i int) (id, group string) { return requests[i].ID, requests[i].Group }) {
		size := 0
		for _, i := range sequence {
			size = max(size, limit.Memory(requests[i].Payload, requests[i].Headers))
		}
		_ = writes.Start(size, func() error {
			for _, i := range sequence {
				results[i] = enqueue(requests[i], arrivals[i])
			}
			return nil
		})
	}
	_ = writes.Wait()
	return results
}

// rulesFor reads the rules of groups, unless no request has a group.
func (q *Queue) rulesFor(ctx context.Context, requests []Request) (group.Rules, error) {
	if !slices.ContainsFunc(requests, func(r Request) bool { return r.Group != "" }) {
		return group.Rules{}, nil
	}
	return ledger.WithRetries(ctx, q.ledger.Rules)
}

// smallTask is how much larger than its request a duplicate in a batch may be, and keep its data.
const smallTask = 4 << 10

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
