package delayqueue

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/delayq/delayq/delayqueue/internal/layout"
	"github.com/delayq/delayq/delayqueue/internal/ledger"
	"github.com/delayq/delayq/delayqueue/internal/limit"
	"github.com/delayq/delayq/delayqueue/internal/state"
)

// IfExists says what to do when a request's ID is taken.
type IfExists string

// The choices of [IfExists]. A refusal is [ErrDuplicate].
const (
	// RefuseUnfinished, the default, refuses the request if the task is waiting or running, and otherwise
	// stores a new task under the ID.
	RefuseUnfinished IfExists = "refuse_unfinished"
	// Replace always stores a new task under the ID. An attempt that is running goes on to its end, and its
	// result is dropped. See also [ConsumeOptions.StopReplaced].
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

	// Group puts the task among others that share a limit or an order, such as the tasks of one tenant; see
	// [GroupRule]. It is up to 256 bytes of UTF-8 without control characters.
	Group string
	// Priority is from [MinPriority] to [MaxPriority]. Among the tasks that are due, a higher
	// one goes first. It never makes a task early.
	Priority int

	// Delay or At, not both, says when the task is due: up to 100 years ahead. A
	// past time means now.
	Delay time.Duration
	At    time.Time
	// NotAfter, if set, is the last moment at which an attempt may start. A task
	// that cannot start by then is dead, with [OutcomeExpired].
	NotAfter time.Time

	// MaxAttempts is how many attempts may fail before the task is dead. The
	// default is what the queue has stored with [Queue.SetDefaults], or else 25.
	MaxAttempts int
	// Timeout is how long one attempt may take. The default is the queue's, or else 30 minutes.
	Timeout  time.Duration
	IfExists IfExists
	// MaxDelay, if set, limits how long repeated replacing can postpone a task. The due time stays within
	// MaxDelay of the first enqueue that has not yet run. Once that limit is reached, a replace keeps the
	// task's due time and its position among the due tasks.
	//
	// Replacing a task that is running, has finished or has had an attempt starts a new limit. MaxDelay
	// needs IfExists to be [Replace], and can be up to 100 years.
	MaxDelay time.Duration
}

// Validate checks the request as [Queue.Enqueue] does. Its error matches [ErrInvalid].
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
		limit.Text("group", r.Group),
		checkPriority(r.Priority),
		checkPayload(r.Payload),
		checkHeaders(r.Headers),
		checkTime("due time", r.due()),
		r.checkNotAfter(),
		limit.NotNegative("the number of attempts", r.MaxAttempts),
		limit.NotNegative("the timeout", r.Timeout),
		state.CheckMaxDelay(r.MaxDelay, state.IfExists(r.IfExists)),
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

// record leaves the attempt limit and the timeout zero if the request has none.
func (r Request) record() layout.Record {
	return layout.Record{
		Kind:         r.Kind,
		Group:        r.Group,
		Priority:     r.Priority,
		Headers:      r.Headers,
		Payload:      r.Payload,
		ScheduledFor: layout.TimeOf(r.due()),
		NotAfter:     layout.TimeOf(r.NotAfter),
		MaxAttempts:  r.MaxAttempts,
		Timeout:      r.Timeout,
	}
}

// Enqueue stores a task, and returns it once it is durable. The caller may reuse the request's payload and
// headers afterwards.
//
// While the store does not answer it keeps trying for up to 15 seconds, and then
// fails with [ErrUnavailable] or [ErrOutcomeUnknown]. It also fails with
// [ErrInvalid], [ErrDuplicate] or [ErrFull]. If other callers are writing the same
// ID, it waits for its turn for as long as ctx lasts.
func (q *Queue) Enqueue(ctx context.Context, r Request) (*Task, error) {
	return q.always().enqueue(ctx, r, q.arrive())
}

// Enqueue stores a new task under the request's ID, if the task that has this ID has not changed. The
// request must have an ID, and its IfExists applies as well. See [Queue.Enqueue].
func (c Conditional) Enqueue(ctx context.Context, r Request) (*Task, error) {
	if c.invalid != nil {
		return nil, fail("enqueue", r.ID, c.invalid)
	}
	if r.ID == "" {
		return nil, fail("enqueue", "", fmt.Errorf("%w: give the ID of the task that has the revision", ErrInvalid))
	}
	return c.enqueue(ctx, r, c.queue.arrive())
}

// arrival is when a request was made. It gives a task with a lane its place in line, so that the
// order of the requests decides, and not that of the writes.
type arrival struct {
	at    time.Time
	stamp layout.Time
}

func (q *Queue) arrive() arrival {
	now := q.ledger.Clock()
	return arrival{now, q.ledger.NewStamp(layout.TimeOf(now))}
}

func (c Conditional) enqueue(ctx context.Context, r Request, arrived arrival) (*Task, error) {
	if err := r.Validate(); err != nil {
		return nil, fail("enqueue", r.ID, err)
	}
	task := r.newTask(arrived)
	stored, err := c.add(ctx, &task)
	if existing := c.queue.existing(err); existing != nil {
		return nil, &Error{Op: "enqueue", ID: task.ID, Err: ErrDuplicate, Existing: existing}
	}
	if err != nil {
		return nil, fail("enqueue", task.ID, err)
	}
	return c.queue.task(ledger.Snapshot{Task: stored}), nil
}

// newTask gives a valid request its ID and its due time.
func (r Request) newTask(arrived arrival) state.NewTask {
	if r.ID == "" {
		// Ordered by time, so that new records land side by side in the store.
		r.ID = uuid.Must(uuid.NewV7()).String()
	}
	if r.At.IsZero() {
		r.At = arrived.at.Add(r.Delay)
	}
	record := r.record()
	if record.Entry(r.ID).HasLane() {
		record.Due, record.Stamp = max(record.ScheduledFor, layout.TimeOf(arrived.at)), arrived.stamp
	}
	transition := state.LimitDelay(state.Enqueue(record, state.IfExists(r.IfExists)), r.MaxDelay)
	return state.NewTask{ID: r.ID, Record: record, Transition: transition}
}

// existing returns the task that has refused a write as a duplicate, or nil if err is of another kind.
func (q *Queue) existing(err error) *Task {
	refusal, ok := errors.AsType[*state.DuplicateError](err)
	if !ok {
		return nil
	}
	return q.task(ledger.Snapshot{Task: refusal.Task, Fired: refusal.Task.Due <= q.ledger.Now()})
}
