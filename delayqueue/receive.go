package delayqueue

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/delayq/delayq/delayqueue/internal/consumer"
	"github.com/delayq/delayq/delayqueue/internal/ledger"
	"github.com/delayq/delayq/delayqueue/internal/limit"
	"github.com/delayq/delayq/delayqueue/internal/state"
)

const (
	maxReceived       = 100
	defaultVisibility = 30 * time.Second
)

// ReceiveOptions say what [Queue.Receive] waits for.
type ReceiveOptions struct {
	_ [0]func() // not comparable, so that it can gain any field

	// Max is the most tasks to return: 1 by default, and 100 at most.
	Max int
	// Wait is how long to wait for the first, up to a minute.
	Wait time.Duration
	// Visibility is how long the caller has to answer for each task: 30 seconds by
	// default, and never more than the task's timeout.
	Visibility time.Duration
	// OnBlocked, if set, is called when Receive is about to return no tasks because it cannot get any: the
	// queue is paused, or the leader does not spread its work. The reason is for a person to read.
	OnBlocked func(reason string)
}

// Delivery is a task that was received.
type Delivery struct {
	Task *Task
	// Receipt stands for this attempt in [Queue.Ack], [Queue.Nack] and
	// [Queue.Extend], in any process.
	Receipt string
	// Deadline is when the attempt fails, unless it is answered or extended.
	Deadline time.Time
}

// Receive claims tasks that are due, for a caller that passes them on and cannot be
// a [Handler], as an HTTP server does. It returns as soon as it has any, and with
// none and no error once the wait is over. Go code should prefer [Queue.Consume].
//
// It claims fewer than Max tasks if they are large: about 4 MiB of them, and never
// more than 16 MiB.
//
// While it is being called, and for five seconds after, the queue is a consumer with
// [ConsumeOptions.Spread]. A consumer without that option becomes the leader instead, and Receive then gets
// no tasks. A delivery stays valid if this process ends. The leader fails it at its deadline. See also
// [Options.StayJoined].
func (q *Queue) Receive(ctx context.Context, options ReceiveOptions) ([]Delivery, error) {
	if err := options.validate(); err != nil {
		return nil, fail("receive", "", err)
	}
	ctx, cancel := q.whileOpen(ctx)
	defer cancel()
	tasks, err := q.receiver.Receive(ctx, consumer.Request{
		Max: cmp.Or(options.Max, 1), Wait: options.Wait, Visibility: visibility(options.Visibility),
		OnBlocked: options.OnBlocked,
	})
	if err != nil {
		return nil, fail("receive", "", causeOf(ctx, err))
	}
	deliveries := make([]Delivery, len(tasks))
	for i, t := range tasks {
		if q.stayJoined {
			q.receiver.StayUntil(ctx, t.Claim.Deadline)
		}
		deliveries[i] = Delivery{Task: q.task(ledger.Snapshot{Task: t}), Receipt: receiptOf(t), Deadline: t.Claim.Deadline.Std()}
	}
	return deliveries, nil
}

func (o ReceiveOptions) validate() error {
	switch {
	case o.Max < 0 || o.Max > maxReceived:
		return fmt.Errorf("%w: max is %d, and must be from 1 to %d", ErrInvalid, o.Max, maxReceived)
	case o.Wait < 0 || o.Wait > limit.MaxPoll:
		return fmt.Errorf("%w: the wait is %v, and must be from 0 to %v", ErrInvalid, o.Wait, limit.MaxPoll)
	}
	return limit.NotNegative("the visibility", o.Visibility)
}

func visibility(given time.Duration) time.Duration {
	return min(cmp.Or(given, defaultVisibility), state.MaxDelay)
}
