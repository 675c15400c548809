// Package consumer runs a queue's due tasks. It wires together four parts, each a package:
//
//   - leader does the duties that need one owner, such as firing timers.
//   - worker claims a task, runs it and stores the result.
//   - picker decides which due task goes next.
//   - membership holds the lease, and knows who leads.
//
// Imports point down that list. Two small packages connect the parts to the store: feed
// shares the watches, and index fills a picker.
//
// Whatever a consumer holds in memory is only a hint. Safety comes from the guards on each
// write, and progress from reading the indexes again.
package consumer

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue/internal/callback"
	"github.com/delayq/delayq/delayqueue/internal/consumer/worker"
	"github.com/delayq/delayq/delayqueue/internal/ledger"
	"github.com/delayq/delayq/delayqueue/internal/loop"
	"github.com/delayq/delayq/delayqueue/internal/retry"
	"github.com/delayq/delayq/delayqueue/internal/state"
)

// Status is what a consumer is doing.
type Status string

// The statuses of a consumer.
const (
	Leader       Status = "leader"
	Standby      Status = "standby"
	Disconnected Status = "disconnected"
	Draining     Status = "draining"
)

// Config is a consumer's settings, with the defaults filled in.
type Config struct {
	Host        string
	Concurrency int
	Lease       time.Duration
	// Takeover, unless it is zero, is how long a leader has to answer this consumer's probe.
	Takeover time.Duration
	Grace    time.Duration
	Backoff  state.Backoff
	// RetryDelay and StopReplaced are as in [worker.Config].
	RetryDelay   func(state.Task, error) time.Duration
	StopReplaced bool
	// Count, unless it is zero, stops the consumer once that many tasks are
	// stored as done.
	Count int
	// Spread asks for a share of the tasks even while another consumer leads.
	Spread bool
	// Rate, unless it is zero, is the most claims in a second.
	Rate float64

	// Handle runs one attempt. It may panic. A [Receiver] has none.
	Handle   func(context.Context, state.Task) state.Result
	OnStatus func(Status)
	Logger   *slog.Logger

	// onWorker, if set, is given each session once it has a worker.
	onWorker func(*session)
}

// consumer is what lasts from one session to the next.
type consumer struct {
	Config
	ledger   *ledger.Ledger
	capacity *worker.Capacity
	replaced replacements
	status   Status
}

// Run consumes until ctx ends and the consumer has drained. It joins again by
// itself after any outage, and fails only if the store is closed or refuses its
// first join.
func Run(ctx context.Context, l *ledger.Ledger, config Config) error {
	var draining sync.WaitGroup
	defer draining.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	c := &consumer{Config: config, ledger: l, capacity: worker.NewCapacity(config.Concurrency, config.Rate, config.Count, stop)}

	for first := true; ; first = false {
		s, err := c.join(ctx, first)
		if s == nil {
			return err
		}
		s.work(ctx)
		if ctx.Err() == nil && s.member.Trusted.Err() != nil {
			c.report(Disconnected)
			s.drain() // first, so that no handler of the old session runs beside a new one
		} else {
			c.report(Draining)
			draining.Go(s.drain)
		}
	}
}

// join keeps trying until it has a session. It returns none and no error once ctx has ended.
func (c *consumer) join(ctx context.Context, first bool) (*session, error) {
	for pause := (retry.Pause{}); ctx.Err() == nil; pause.Wait(ctx) {
		s, err := c.newSession(ctx)
		if err == nil || !retry.Recoverable(err) || first && errors.Is(err, backend.ErrDenied) {
			return s, err
		}
		if ctx.Err() == nil {
			loop.Warn(ctx, c.Logger, "cannot join the queue", err)
			c.report(Disconnected)
		}
	}
	return nil, nil
}

// report tells of a change of status. Only Run's goroutine calls it.
func (c *consumer) report(status Status) {
	if status != c.status {
		c.status = status
		c.Logger.Info("consumer status changed", "status", status)
		if err := callback.Call("OnStatus", func() { c.OnStatus(status) }); err != nil {
			c.Logger.Error("callback failed", "err", err)
		}
	}
}
