package consumer

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/delayq/delayq/backend"
)

// joinTimeout is how long a call waits for a membership, however short its own wait.
const joinTimeout = 5 * time.Second

// receiverRun is one run of a receiver's consumer.
type receiverRun struct {
	// running ends, with the consumer's error if it had one, once it is to stop.
	running context.Context
	stop    context.CancelCauseFunc
	// idle fires a while after each call.
	idle *time.Timer

	mu sync.Mutex
	// session is the latest that has had a worker. Next is closed when there is another.
	session *session
	next    chan struct{}
}

func startReceiverRun(config Config, runConsumer func(context.Context, Config) error) *receiverRun {
	run := &receiverRun{next: make(chan struct{})}
	run.running, run.stop = context.WithCancelCause(context.Background())
	config.onWorker = run.setSession
	go func() { run.stop(cmp.Or(runConsumer(run.running, config), backend.ErrClosed)) }()
	return run
}

func (r *receiverRun) setSession(s *session) {
	r.mu.Lock()
	defer r.mu.Unlock()
	close(r.next)
	r.session, r.next = s, make(chan struct{})
}

// sessionAfter returns the latest session, once that is not the given one.
func (r *receiverRun) sessionAfter(ctx context.Context, ended *session) (*session, error) {
	r.mu.Lock()
	s, next := r.session, r.next
	r.mu.Unlock()
	if s != ended {
		return s, nil
	}
	select {
	case <-next:
		return r.sessionAfter(ctx, ended)
	case <-ctx.Done():
		return nil, ctx.Err()
	case <-r.running.Done():
		return nil, context.Cause(r.running)
	case <-time.After(joinTimeout):
		return nil, fmt.Errorf("%w: cannot join the queue", backend.ErrUnavailable)
	}
}
