package delayqueue

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/google/uuid"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue/internal/layout"
	"github.com/delayq/delayq/delayqueue/internal/ledger"
	"github.com/delayq/delayq/delayqueue/internal/limit"
	"github.com/delayq/delayq/delayqueue/internal/retry"
	"github.com/delayq/delayq/delayqueue/internal/state"
)

const (
	defaultMaxAttempts = 25
	defaultTimeout     = 30 * time.Minute

	// bulkWidth is how many writes a bulk operation has under way: enough to fill
	// the commits that are in flight and the next.
	bulkWidth = 3 * backend.MaxChanges
)

// IfExists says what to do when a request's ID is taken.
type IfExists string

// The choices of [IfExists]. A refusal is [ErrDuplicate].
const (
	// RefuseUnfinished, the default, refuses the request if the task is waiting
	// or running, and otherwise starts it afresh.
	RefuseUnfinished IfExists = "refuse_unfinished"
	// Replace always starts the task afresh. An attempt that is running goes on
	// to its end, and its result is dropped.
	Replace IfExists = "replace"
	// RefuseAny also refuses the request if the task has finished and is still
	// retained. Use it to make a request safe to repeat. In a store that is short of
	// space, a finished task may be retained for only a minute.
	RefuseAny IfExists = "refuse_any"
)

// Request describes a task to enqueue. The zero value is an empty task, due now.
type Request struct {
	// ID names the task within its queue, and defaults to a UUID. Like Kind, it
	// is up to 256 bytes of UTF-8 without control characters.
	ID string
	// Kind chooses the handler in a [Mux].
	Kind string
	// Payload is up to [MaxPayload] bytes of anything.
	Payload []byte
	// Headers are up to 16 KiB of UTF-8.
	Headers map[string]string

	// Delay or At, not both, says when the task is due: up to 100 years ahead. A
	// past time means now.
	Delay time.Duration
	At    time.Time
	// NotAfter, if set, is the last moment at which an attempt may start. A task
	// that cannot start by then is dead, with [OutcomeExpired].
	NotAfter time.Time

	// MaxAttempts is how many attempts may fail before the task is dead. The
	// default is 25.
	MaxAttempts int
	// Timeout is how long one attempt may take. The default is 30 minutes.
	Timeout  time.Duration
	IfExists IfExists
}

// Validate returns the [ErrInvalid] that enqueueing the request would, or nil.
func (r Request) Validate() error {
	if r.Delay != 0 && !r.At.IsZero() {
		return fmt.Errorf("%w: give a delay or a due time, not both", ErrInvalid)
	}
	if !slices.Contains([]IfExists{"", RefuseUnfinished, Replace, RefuseAny}, r.IfExists) {
		return fmt.Errorf("%w: IfExists is %.40q, not RefuseUnfinished, Replace or RefuseAny", ErrInvalid, r.IfExists)
	}
	return cmp.Or(
		limit.Text("ID", r.ID),
		limit.Text("kind", r.Kind),
		checkPayload(r.Payload),
		checkHeaders(r.Headers),
		checkTime("due time", r.due()),
		r.checkNotAfter(),
		limit.NotNegative("the number of attempts", r.MaxAttempts),
		limit.NotNegative("the timeout", r.Timeout),
	)
}

func (r Request) checkNotAfter() error {
	if r.NotAfter.IsZero() {
		return nil
	}
	return cmp.Or(checkTime("last time to start", r.NotAfter), state.CheckDue(r.due(), r.NotAfter))
}

func (r Request) due() time.Time {
	if r.At.IsZero() {
		return time.Now().Add(r.Delay)
	}
	return r.At
}

func (r Request) record() layout.Record {
	return layout.Record{
		Kind:         r.Kind,
		Headers:      r.Headers,
		Payload:      r.Payload,
		ScheduledFor: layout.TimeOf(r.due()),
		NotAfter:     layout.TimeOf(r.NotAfter),
		MaxAttempts:  cmp.Or(r.MaxAttempts, defaultMaxAttempts),
		Timeout:      cmp.Or(r.Timeout, defaultTimeout),
	}
}

// Enqueue stores a task, and returns it once it is durable. It keeps nothing of
// the request's memory.
//
// While the store does not answer it keeps trying for up to 15 seconds, and then
// fails with [ErrUnavailable] or [ErrOutcomeUnknown]. It also fails with
// [ErrInvalid], [ErrDuplicate] or [ErrFull]. If other callers are writing the same
// ID, it waits for its turn for as long as ctx lasts.
func (q *Queue) Enqueue(ctx context.Context, r Request) (*Task, error) {
	if err := r.Validate(); err != nil {
		return nil, fail("enqueue", r.ID, err)
	}
	if r.ID == "" {
		// Ordered by time, so that new records land side by side in the store.
		r.ID = uuid.Must(uuid.NewV7()).String()
	}
	if r.At.IsZero() {
		r.At = q.ledger.Clock().Add(r.Delay)
	}
	record := r.record()
	stored, err := q.add(ctx, r.ID, record, state.Enqueue(record, state.IfExists(r.IfExists)))
	if err != nil {
		return nil, fail("enqueue", r.ID, err)
	}
	return q.task(ledger.Snapshot{Task: stored}), nil
}

// EnqueueResult is what became of one request in a batch: a task or an error.
type EnqueueResult struct {
	Task *Task
	Err  error
}

// EnqueueBatch enqueues many tasks in few commits, and returns what
// [Queue.Enqueue] would for each, in order. It is not atomic. Requests with one
// ID take effect in their order. Each result has its own copy of the payload, and
// beyond that the call works on a few megabytes of requests at a time.
//
// Once the store has failed a request, those not yet started fail too.
func (q *Queue) EnqueueBatch(ctx context.Context, requests []Request) []EnqueueResult {
	results := make([]EnqueueResult, len(requests))
	var outage atomic.Pointer[error]
	enqueue := func(r Request) EnqueueResult {
		if cause := outage.Load(); cause != nil {
			return EnqueueResult{Err: fail("enqueue", r.ID, fmt.Errorf("not tried: %w", *cause))}
		}
		task, err := q.Enqueue(ctx, r)
		if cause := retry.StoreFault(err); cause != nil {
			outage.Store(&cause)
		}
		return EnqueueResult{Task: task, Err: err}
	}

	// Every request gets a result, which holds its error. So the group itself never fails.
	writes := newWriteGroup(context.WithoutCancel(ctx), bulkBytes)
	for _, turns := range groupByID(requests) {
		size := 0
		for _, i := range turns {
			size = max(size, limit.Memory(requests[i].Payload, requests[i].Headers))
		}
		_ = writes.start(size, func() error {
			for _, i := range turns {
				results[i] = enqueue(requests[i])
			}
			return nil
		})
	}
	_ = writes.wait()
	return results
}

// groupByID returns the positions of the requests, with those of one ID together.
func groupByID(requests []Request) [][]int {
	var groups [][]int
	groupOf := make(map[string]int)
	for i, r := range requests {
		if g, seen := groupOf[r.ID]; seen && r.ID != "" {
			groups[g] = append(groups[g], i)
			continue
		}
		groupOf[r.ID] = len(groups)
		groups = append(groups, []int{i})
	}
	return groups
}
