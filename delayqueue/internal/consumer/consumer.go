// Package consumer runs a queue's due tasks on one elected replica, or on several
// (share.go).
//
// A task goes one way through it. The leader's alarm deletes its timer when it
// is due (lead.go), the watch on the timers offers it, the dispatcher takes
// offers in due order as there is room (dispatch.go, room.go), and an attempt
// claims it, runs it and stores the result (attempt.go).
//
// Whatever a consumer holds in memory is only a hint. Safety comes from the
// guards on each write, and liveness from sweeping the indexes (window.go,
// reclaim.go).
package consumer

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"golang.org/x/time/rate"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue/internal/callback"
	"github.com/delayq/delayq/delayqueue/internal/ledger"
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
	Grace       time.Duration
	Backoff     state.Backoff
	// Count, unless it is zero, stops the consumer once that many tasks are
	// stored as done.
	Count int
	// Spread asks for a share of the tasks even while another consumer leads.
	Spread bool
	// Rate, unless it is zero, is the most claims in a second.
	Rate float64

	// Handle runs one attempt. It may panic.
	Handle   func(context.Context, state.Task) state.Result
	OnStatus func(Status)
	Logger   *slog.Logger

	// shift, if set, hands the tasks to a [Receiver]'s callers and not to Handle.
	shift *shift
}

// consumer is what lasts from one session to the next.
type consumer struct {
	Config
	ledger *ledger.Ledger
	status Status

	room    *room
	limiter *rate.Limiter
}

// Run consumes until ctx ends and the consumer has drained. It joins again by
// itself after any outage, and fails only if the store is closed or refuses its
// first join.
func Run(ctx context.Context, l *ledger.Ledger, config Config) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	c := &consumer{Config: config, ledger: l, room: newRoom(config, stop), limiter: newLimiter(config.Rate)}
	var pause retry.Pause
	for first := true; ctx.Err() == nil; {
		s, err := c.join(ctx)
		switch {
		case err == nil:
			first, pause = false, retry.Pause{}
			s.serve(ctx)
		case !retry.Curable(err) || first && errors.Is(err, backend.ErrDenied):
			return err
		case ctx.Err() == nil:
			c.warn(ctx, "cannot join the queue", err)
			c.report(Disconnected)
			pause.Wait(ctx)
		}
	}
	return nil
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

// warn logs a fault that will be retried, unless stopping caused it. Losing to another
// write is no fault.
func (c *consumer) warn(ctx context.Context, what string, err error) {
	if ctx.Err() == nil && !errors.Is(err, retry.ErrConflict) {
		c.Logger.Warn(what, "err", err)
	}
}

// signal wakes one goroutine. Raises that it has not yet seen count as one.
type signal chan struct{}

func newSignal() signal { return make(signal, 1) }

func (s signal) raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// wait returns after a raise or after d, or false once ctx has ended.
func (s signal) wait(ctx context.Context, d time.Duration) bool {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-s:
	case <-timer.C:
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}
