package delayqueue

import (
	"context"
	"sync"

	"github.com/delayq/delayq/delayqueue/internal/layout"
	"github.com/delayq/delayq/delayqueue/internal/state"
)

// Reason says why a waiting task is not running. Later releases may add reasons.
type Reason string

// The reasons of a task whose due time is ahead.
const (
	// ReasonNotDue waits for the time that was asked for.
	ReasonNotDue Reason = "not_due"
	// ReasonBackingOff waits after a failed or lost attempt.
	ReasonBackingOff Reason = "backing_off"
	// ReasonSnoozed waits because its handler asked to.
	ReasonSnoozed Reason = "snoozed"
	// ReasonNoHandler waits because the consumer has no handler for its kind.
	ReasonNoHandler Reason = "no_handler"
)

// The reasons of a task whose due time has come.
const (
	// ReasonPaused waits for [Queue.Resume].
	ReasonPaused Reason = "paused"
	// ReasonGroupPaused waits for [Queue.ResumeGroup].
	ReasonGroupPaused Reason = "group_paused"
	// ReasonGroupOrder waits in an ordered group, for the task that WaitsFor names.
	ReasonGroupOrder Reason = "group_order"
	// ReasonGroupConcurrency waits for one of its group's attempts to end.
	ReasonGroupConcurrency Reason = "group_concurrency"
	// ReasonGroupRate waits until its group's rate allows another start.
	ReasonGroupRate Reason = "group_rate"
	// ReasonNoConsumer waits for a consumer to start.
	ReasonNoConsumer Reason = "no_consumer"
	// ReasonConsumerFull waits for a running handler to return.
	ReasonConsumerFull Reason = "consumer_full"
	// ReasonInLine waits behind earlier tasks, for the consumer's rate limit, for
	// a call of [Queue.Receive], or for the lease of a leader that has crashed to end.
	ReasonInLine Reason = "in_line"
)

// reason explains a waiting task, and names the task that it waits for, if any.
func (q *Queue) reason(ctx context.Context, t state.Task) (reason Reason, waitsFor string, err error) {
	if t.Due > q.ledger.Now() {
		return reasonAhead(t), "", nil
	}
	return q.newExplainer(ctx).due(t.Entry(t.ID))
}

// explainer says why due tasks wait. It serves one call, and reads each thing once at most.
type explainer struct {
	now       layout.Time
	paused    func() (bool, error)
	limitsOf  func(group string) (groupLimits, error)
	consumers func() (Reason, error)
}

func (q *Queue) newExplainer(ctx context.Context) explainer {
	now := q.ledger.Now()
	return explainer{
		now:       now,
		paused:    sync.OnceValues(func() (bool, error) { return q.ledger.Paused(ctx) }),
		limitsOf:  q.limitsReader(ctx, now),
		consumers: sync.OnceValues(func() (Reason, error) { return q.reasonOfConsumers(ctx) }),
	}
}

// due explains a due task, and names the task that it waits for, if any.
func (e explainer) due(task layout.Entry) (reason Reason, waitsFor string, err error) {
	if paused, err := e.paused(); paused || err != nil {
		return ReasonPaused, "", err
	}
	if task.Group != "" {
		limits, err := e.limitsOf(task.Group)
		if err != nil {
			return "", "", err
		}
		if reason, waitsFor = limits.reason(task, e.now); reason != "" {
			return reason, waitsFor, nil
		}
	}
	reason, err = e.consumers()
	return reason, "", err
}

// reasonOfConsumers explains a due task that no pause or limit holds back.
func (q *Queue) reasonOfConsumers(ctx context.Context) (Reason, error) {
	members, err := q.ledger.Members(ctx)
	var handlers int64
	for _, worker := range members.Workers() {
		if worker.Concurrency == 0 {
			return ReasonInLine, nil
		}
		handlers += int64(worker.Concurrency)
	}
	if handlers == 0 {
		return ReasonNoConsumer, err
	}
	running, err := q.ledger.Store.Count(ctx, q.ledger.Keys.Run.Range())
	if err != nil || running[0] < handlers {
		return ReasonInLine, err
	}
	return ReasonConsumerFull, nil
}

func reasonAhead(t state.Task) Reason {
	if len(t.History) == 0 || t.Due == t.ScheduledFor {
		return ReasonNotDue
	}
	switch last := t.History[len(t.History)-1]; {
	case state.LackedHandler(last):
		return ReasonNoHandler
	case last.Outcome == layout.OutcomeSnoozed:
		return ReasonSnoozed
	default:
		return ReasonBackingOff
	}
}
