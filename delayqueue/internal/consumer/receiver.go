package consumer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue/internal/state"
)

const (
	// linger keeps a receiver's membership between one call and the next.
	linger = 5 * time.Second
	// leastWait lets the watch bring a task that was stored just before a call.
	leastWait = 50 * time.Millisecond
	// joinPatience is how long a call waits for a membership, however short its wait.
	joinPatience = 5 * time.Second
)

// Receiver hands tasks to callers that ask for them. It is a spreading consumer
// with no handlers, which is a member only while it has callers.
type Receiver struct {
	config Config
	// run runs a consumer until its context ends.
	run func(context.Context, Config) error

	mu      sync.Mutex
	shift   *shift // nil unless there are callers, or were just now
	callers int
	idle    *time.Timer
}

// shift is one run of a receiver's consumer.
type shift struct {
	// turn holds the desk of the present session, unless a caller is at it.
	turn chan *desk
	// open says that a session has put its desk out.
	open atomic.Bool
	// running ends, with the consumer's error if it had one, once it is to stop.
	running context.Context
	stop    context.CancelCauseFunc
}

// Ask is what one call wants.
type Ask struct {
	Max              int
	Wait, Visibility time.Duration
}

// NewReceiver returns a receiver that has not joined.
func NewReceiver(config Config, run func(context.Context, Config) error) *Receiver {
	config.Spread, config.Concurrency = true, 0
	return &Receiver{config: config, run: run}
}

// Receive claims tasks that are due. It returns as soon as it has any, and with
// none once the wait is over.
func (r *Receiver) Receive(ctx context.Context, ask Ask) ([]state.Task, error) {
	s := r.enter()
	defer r.leave()
	until := time.Now().Add(max(ask.Wait, leastWait))
	for {
		d, err := s.awaitTurn(ctx, until)
		if d == nil {
			return nil, err
		}
		due, lookErr := d.take(ctx, ask.Max, until)
		s.turn <- d
		if tasks, err := d.claimWithinLimit(ctx, due, ask.Visibility); len(tasks) > 0 || err != nil {
			return tasks, err
		}
		if len(due) == 0 && (ctx.Err() != nil || !time.Now().Before(until)) {
			return nil, cmp.Or(ctx.Err(), unavailable(lookErr))
		}
	}
}

// unavailable explains a look that ended with its session, whose lease was in doubt.
func unavailable(err error) error {
	if errors.Is(err, context.Canceled) {
		return fmt.Errorf("%w: %w", backend.ErrUnavailable, errLeaseUnsure)
	}
	return err
}

func (r *Receiver) enter() *shift {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.callers++
	if r.idle != nil {
		r.idle.Stop()
	}
	if r.shift == nil || r.shift.running.Err() != nil {
		s := &shift{turn: make(chan *desk, 1)}
		s.running, s.stop = context.WithCancelCause(context.Background())
		config := r.config
		config.shift, r.shift = s, s
		go func() {
			err := r.run(s.running, config)
			if err == nil {
				err = backend.ErrClosed
			}
			s.stop(err)
		}()
	}
	return r.shift
}

func (r *Receiver) leave() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.callers--; r.callers > 0 {
		return
	}
	r.idle = time.AfterFunc(linger, func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		if r.callers == 0 {
			r.shift.stop(nil)
		}
	})
}

// awaitTurn returns no desk and no error if others had it until the wait was over.
func (s *shift) awaitTurn(ctx context.Context, until time.Time) (*desk, error) {
	for began := time.Now(); time.Since(began) < joinPatience; {
		select {
		case d := <-s.turn:
			return d, nil
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-s.running.Done():
			return nil, context.Cause(s.running)
		case <-time.After(max(time.Until(until), leastWait)):
			if s.open.Load() {
				return nil, nil
			}
		}
	}
	return nil, fmt.Errorf("%w: cannot join the queue", backend.ErrUnavailable)
}

// serve puts a session's desk out until that session stops working.
func (s *shift) serve(d *desk) {
	s.turn <- d
	s.open.Store(true)
	<-d.working.Done()
	s.open.Store(false)
	<-s.turn
}
