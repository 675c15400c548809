package delayqueue

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/delayq/delayq/delayqueue/internal/group"
	"github.com/delayq/delayq/delayqueue/internal/limit"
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
	store := func(t newTask, givenID string) EnqueueResult {
		if cause := outage.Load(); cause != nil {
			return EnqueueResult{Err: fail("enqueue", givenID, fmt.Errorf("not tried: %w", *cause))}
		}
		task, err := q.store(ctx, t)
		if cause := retry.StoreFault(err); cause != nil {
			outage.Store(&cause)
		}
		return EnqueueResult{Task: task, Err: err}
	}

	// Every request gets a result, which holds its error. So the writes themselves never fail.
	results := make([]EnqueueResult, len(requests))
	writes := newWriteGroup(context.WithoutCancel(ctx), bulkBytes)
	sameID, sameGroup := make(sequences), make(sequences)
	for i, r := range requests {
		prepared, err := q.prepare(r)
		if err != nil {
			results[i].Err = err
			continue
		}
		done := make(chan struct{})
		earlier := sameID.add(nil, r.ID, done)
		if rules.For(r.Group).Ordered { // or a consumer could start a task before an earlier one is stored
			earlier = sameGroup.add(earlier, r.Group, done)
		}
		_ = writes.start(limit.Memory(r.Payload, r.Headers), func() error {
			defer close(done)
			for _, write := range earlier {
				<-write
			}
			results[i] = store(prepared, requests[i].ID)
			return nil
		})
	}
	_ = writes.wait()
	return results
}

// rulesFor reads the rules of groups, unless no request has a group.
func (q *Queue) rulesFor(ctx context.Context, requests []Request) (group.Rules, error) {
	if !slices.ContainsFunc(requests, func(r Request) bool { return r.Group != "" }) {
		return group.Rules{}, nil
	}
	return q.readRules(ctx)
}

// sequences has, for each name, a channel that is closed once the latest write with that name is done.
type sequences map[string]<-chan struct{}

// add notes a write, unless its name is empty. It appends the write before it to earlier.
func (s sequences) add(earlier []<-chan struct{}, name string, done <-chan struct{}) []<-chan struct{} {
	if last := s[name]; last != nil {
		earlier = append(earlier, last)
	}
	if name != "" {
		s[name] = done
	}
	return earlier
}
