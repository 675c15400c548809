package consumer

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/delayq/delayq/delayqueue/internal/consumer/worker"
	"github.com/delayq/delayq/delayqueue/internal/layout"
	"github.com/delayq/delayq/delayqueue/internal/ledger"
	"github.com/delayq/delayq/delayqueue/internal/state"
)

const (
	// Linger keeps a receiver's membership between one call and the next.
	Linger = 5 * time.Second
	// leastWait lets the watch bring a task that was stored just before a call.
	leastWait = 50 * time.Millisecond
	// enoughToKeepTime is how many members are enough to tick schedules and enforce deadlines, so that a
	// receiver need not join for that. Each join makes every member read the list of members again.
	enoughToKeepTime = 3
)

// Receiver hands tasks to callers that ask for them. It is a spreading consumer with no
// handlers, which runs only while it is needed.
type Receiver struct {
	ledger *ledger.Ledger
	config Config
	// runConsumer runs a consumer until its context ends.
	runConsumer func(context.Context, Config) error

	mu      sync.Mutex
	run     *receiverRun // nil until the first call
	callers int
	// lastCall is when a caller last left.
	lastCall time.Time
	// stayUntil is the latest deadline that a caller has asked to stay for.
	stayUntil layout.Time
}

// Request is what one call wants.
type Request struct {
	Max              int
	Wait, Visibility time.Duration
	// OnBlocked, if set, is told why a call that returns nothing could get nothing.
	OnBlocked func(reason string)
}

// NewReceiver returns a receiver that has not joined.
func NewReceiver(l *ledger.Ledger, config Config, runConsumer func(context.Context, Config) error) *Receiver {
	config.Spread, config.Concurrency = true, 0
	return &Receiver{ledger: l, config: config, runConsumer: runConsumer}
}

// Receive claims tasks that are due. It returns as soon as it has any, and with
// none once the wait is over.
func (r *Receiver) Receive(ctx context.Context, request Request) ([]state.Task, error) {
	run := r.enter()
	defer r.leave()
	until := time.Now().Add(max(request.Wait, leastWait))
	for s := (*session)(nil); ; {
		var err error
		if s, err = run.sessionAfter(ctx, s); err != nil {
			return nil, err
		}
		tasks, err := s.worker.Receive(ctx, request.Max, request.Visibility, until)
		if errors.Is(err, worker.ErrStopped) {
			continue
		}
		if reason := s.whyBlocked(); len(tasks) == 0 && err == nil && reason != "" && request.OnBlocked != nil {
			request.OnBlocked(reason)
		}
		return tasks, err
	}
}

// whyBlocked returns why no task can reach a receiver, or nothing.
func (s *session) whyBlocked() string {
	if leader := s.member.Members().Leader(); leader.ID != "" && !leader.Spread {
		return fmt.Sprintf("consumer %s leads the queue and runs all its tasks; stop it, or let it spread its work", leader.ID)
	}
	if s.worker.Paused() {
		return "the queue is paused; resume it"
	}
	return ""
}

// StayUntil keeps the receiver joined until a delivery's deadline, for as long as it is needed to tick
// schedules and enforce deadlines. It joins if need be.
func (r *Receiver) StayUntil(ctx context.Context, deadline layout.Time) {
	r.mu.Lock()
	r.stayUntil = max(r.stayUntil, deadline)
	running := r.runningLocked()
	r.mu.Unlock()
	if !running && r.isNeeded(ctx, enoughToKeepTime) {
		r.enter()
		r.leave()
	}
}

// isNeeded reports whether the queue has deliveries, too few members, and no consumer with
// handlers. Beside one, a receiver with no callers would only delay its share of the tasks.
func (r *Receiver) isNeeded(ctx context.Context, enoughMembers int) bool {
	members, err := r.ledger.Members(ctx)
	if len(members) >= enoughMembers || slices.ContainsFunc(members, func(m ledger.Member) bool { return m.Concurrency > 0 && !m.Draining }) {
		return false
	}
	found, readErr := r.ledger.HasDeliveries(ctx)
	return found || err != nil || readErr != nil
}

// HasCallers reports whether a call of Receive is under way.
func (r *Receiver) HasCallers() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.callers > 0
}

func (r *Receiver) runningLocked() bool { return r.run != nil && r.run.running.Err() == nil }

// enter counts a caller, and starts the consumer unless it is running.
func (r *Receiver) enter() *receiverRun {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.callers++
	if !r.runningLocked() {
		run := startReceiverRun(r.config, r.runConsumer)
		run.idle = time.AfterFunc(Linger, func() { r.stopIfIdle(run) })
		r.run = run
	}
	return r.run
}

func (r *Receiver) leave() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.callers--
	r.lastCall = time.Now()
	r.run.idle.Reset(Linger)
}

func (r *Receiver) stopIfIdle(run *receiverRun) {
	r.mu.Lock()
	stay := r.ledger.Now() < r.stayUntil.Add(Linger) // a little longer, to fail the attempt at its deadline
	r.mu.Unlock()
	stay = stay && r.isNeeded(run.running, math.MaxInt) // or all members might leave at once
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case r.callers > 0 || time.Since(r.lastCall) < Linger || run.running.Err() != nil:
	case stay:
		run.idle.Reset(Linger)
	default:
		run.stop(nil)
	}
}
