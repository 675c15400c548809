package delayqueue

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"time"

	"github.com/delayq/delayq/delayqueue/internal/consumer"
	"github.com/delayq/delayq/delayqueue/internal/ledger"
	"github.com/delayq/delayq/delayqueue/internal/limit"
	"github.com/delayq/delayq/delayqueue/internal/running"
	"github.com/delayq/delayq/delayqueue/internal/state"
)

const (
	// minLease is etcd's shortest lease.
	minLease = 2 * time.Second
	// minTakeover is longer than the usual pauses of a healthy process.
	minTakeover = 100 * time.Millisecond
)

var defaultBackoff = state.Backoff{First: time.Second, Max: time.Hour}

// ConsumerStatus is what a consumer is doing.
type ConsumerStatus string

// The statuses of a consumer.
const (
	// StatusLeader is the elected consumer: it fires timers, ticks schedules and runs the tasks.
	StatusLeader ConsumerStatus = "leader"
	// StatusStandby is ready to take over. With Spread it may also run tasks.
	StatusStandby ConsumerStatus = "standby"
	// StatusDisconnected has no lease that it can trust, and is trying to join.
	StatusDisconnected ConsumerStatus = "disconnected"
	// StatusDraining claims nothing, and lets its handlers finish. It is stopping, or it was
	// replaced as the leader and is about to join again.
	StatusDraining ConsumerStatus = "draining"
)

// ConsumeOptions are a consumer's settings. The zero value is the default.
type ConsumeOptions struct {
	// Concurrency is how many handlers run at once. The default is 16.
	//
	// A task stays claimed until its result is stored, so up to 3 tasks for each handler may be in the
	// state running. While handlers succeed in less time than a claim takes, the consumer also claims tasks
	// in advance, up to 21 for each handler in all. It does not do that if Concurrency is 1 or Rate is set.
	Concurrency int
	// Lease is how long after this consumer's crash its tasks run elsewhere: 10 seconds by default, and 2
	// at least. Running handlers continue through an outage of the store that lasts up to about 60% of the
	// lease. They are always stopped by one that lasts more than 90%.
	Lease time.Duration
	// Takeover, if set, lets this consumer replace a dead leader without waiting for its lease. While this
	// consumer is a standby and work is overdue, it sends the leader a probe. The leader has this long to
	// answer. A leader that is only busy always answers. The tasks that a dead leader was running still
	// wait for its lease. Takeover must be 100 ms at least.
	Takeover time.Duration
	// Grace is how long running handlers have to finish when the consumer stops.
	// Then they are cancelled and their tasks handed back. The default is 20
	// seconds.
	Grace time.Duration
	// Backoff is the wait after a first failure. It doubles with each attempt up to MaxBackoff, and each
	// wait is then cut at random by up to a half. The defaults are a second and an hour.
	Backoff, MaxBackoff time.Duration
	// RetryDelay, if set, chooses the wait after a handler has failed, in place of the backoff. It is given
	// the handler's task and error. If the handler panicked, the error describes the panic. A delay of zero
	// retries at once. If RetryDelay returns a negative delay or panics, the backoff is used.
	//
	// It is not called for an error from [RetryAfter] or [Permanent], for a last attempt, for a crash, or
	// for a change of [OnSuccess] that is refused. It is called concurrently, and should return quickly.
	RetryDelay func(task *Task, err error) time.Duration
	// StopReplaced ends a handler's context, with [ErrReplaced], when its task is replaced. By default the
	// handler runs to its end. A debounced task needs that default, or it might never finish. StopReplaced
	// costs one more watch on the store.
	StopReplaced bool
	// Spread asks for a share of the tasks even while another consumer leads. It has an effect only if the
	// leader sets it too. Tasks are then taken in due order only within each share.
	Spread bool
	// Rate, if set, is the most attempts that this consumer starts in a second.
	// The other tasks wait in the store, unclaimed.
	Rate float64
	// Count, if set, stops the consumer once that many of its tasks are stored as
	// done. It starts no more tasks than it needs for that.
	Count int
	// Host is the first part of the consumer's ID in stats and histories. The default is the machine's
	// name.
	Host string
	// OnStatus is called with each change of status, one call at a time. The
	// consumer waits for it to return. If it panics, the consumer logs that and goes on.
	OnStatus func(ConsumerStatus)
}

// Consume joins the queue's consumers, and runs due tasks through handler while it is the leader or has a
// share. It blocks until ctx ends, the queue is closed or Count is reached, then drains and returns nil.
//
// It continues by itself after any outage of the store. It fails with [ErrInvalid], [ErrClosed] or
// [ErrNewerFormat], and with [ErrDenied] if the store refuses it at the start.
//
// Handlers' contexts carry the values of ctx, but do not end with it. See [Draining].
func (q *Queue) Consume(ctx context.Context, handler Handler, options ConsumeOptions) error {
	config, err := options.config()
	if err != nil {
		return fail("consume", "", err)
	}
	if handler == nil {
		return fail("consume", "", fmt.Errorf("%w: the handler is nil", ErrInvalid))
	}
	ctx, cancel := q.whileOpen(ctx)
	defer cancel()
	draining := ctx.Done()
	config.Handle = func(ctx context.Context, t state.Task) state.Result { return q.runHandler(ctx, handler, t, draining) }
	if options.RetryDelay != nil {
		config.RetryDelay = func(t state.Task, err error) time.Duration {
			return options.RetryDelay(q.task(ledger.Snapshot{Task: t}), err)
		}
	}
	return fail("consume", "", q.runConsumer(ctx, config))
}

// runConsumer runs a consumer that Close stops and waits for.
func (q *Queue) runConsumer(ctx context.Context, config consumer.Config) error {
	if !q.addConsumer() {
		return ErrClosed
	}
	defer q.consumers.Done()
	ctx, cancel := q.whileOpen(ctx)
	defer cancel()
	config.Logger = q.logger
	return consumer.Run(ctx, q.ledger, config)
}

func (q *Queue) addConsumer() bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.open.Err() != nil {
		return false
	}
	q.consumers.Add(1)
	return true
}

func (o ConsumeOptions) config() (consumer.Config, error) {
	hostname, _ := os.Hostname()
	first := cmp.Or(o.Backoff, defaultBackoff.First)
	c := consumer.Config{
		Host:         cmp.Or(o.Host, hostname, "unknown"),
		Concurrency:  cmp.Or(o.Concurrency, 16),
		Lease:        cmp.Or(o.Lease, 10*time.Second),
		Takeover:     o.Takeover,
		Grace:        cmp.Or(o.Grace, running.DefaultGrace),
		Backoff:      state.Backoff{First: first, Max: cmp.Or(o.MaxBackoff, max(first, defaultBackoff.Max))},
		Count:        o.Count,
		Spread:       o.Spread,
		Rate:         o.Rate,
		StopReplaced: o.StopReplaced,
		OnStatus: func(status consumer.Status) {
			if o.OnStatus != nil {
				o.OnStatus(ConsumerStatus(status))
			}
		},
	}
	return c, cmp.Or(
		limit.Text("host", c.Host),
		limit.NotNegative("the concurrency", c.Concurrency),
		limit.AtLeast("the lease", c.Lease, minLease),
		limit.AtLeast("the takeover time, if it is set,", cmp.Or(c.Takeover, minTakeover), minTakeover),
		limit.NotNegative("the grace period", c.Grace),
		limit.NotNegative("the backoff", c.Backoff.First),
		limit.AtLeast("MaxBackoff, which cannot be under Backoff,", c.Backoff.Max, c.Backoff.First),
		limit.NotNegative("the count", c.Count),
		limit.NotNegative("the rate", c.Rate),
	)
}
