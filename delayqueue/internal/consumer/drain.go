package consumer

import (
	"context"
	"sync"
	"time"

	"github.com/delayq/delayq/delayqueue/internal/consumer/membership"
	"github.com/delayq/delayq/delayqueue/internal/consumer/worker"
	"github.com/delayq/delayq/delayqueue/internal/retry"
	"github.com/delayq/delayq/delayqueue/internal/state"
)

// shutdownTimeout is how long a stopping consumer waits for the store at each of its
// last two steps: storing results, and leaving.
const shutdownTimeout = 2 * time.Second

// drain lets the running tasks finish, and leaves the queue.
func (s *session) drain() {
	var resigned sync.WaitGroup
	resigned.Go(s.member.Resign)
	if s.worker != nil {
		s.worker.Drain()
	}
	close(s.grace.drained)
	resigned.Wait()
	if s.worker != nil {
		s.worker.Close()
	}
	s.member.Leave()
	s.member.Close()
	s.grace.end()
}

// grace limits the time from the consumer's stop to the end of a session.
type grace struct {
	// drained is closed once the session's attempts have ended.
	drained chan struct{}
	// end is called after the membership is closed, and waits for the grace period's goroutine.
	end func()
}

// startGrace returns a context for handlers. Once stop has ended, they have the given time to finish.
func startGrace(stop context.Context, member *membership.Membership, period time.Duration) (context.Context, *grace) {
	mayRun, interrupt := context.WithCancelCause(member.Trusted)
	g, done := &grace{drained: make(chan struct{})}, make(chan struct{})
	cancel := context.AfterFunc(stop, func() {
		defer close(done)
		if !g.awaitDrained(period) {
			interrupt(state.ErrShutdown)
			g.awaitDrained(worker.WaitAfterCancel + shutdownTimeout)
		}
		retry.Sleep(member.Alive, shutdownTimeout)
		member.Close()
	})
	g.end = func() {
		if !cancel() {
			<-done
		}
		interrupt(nil)
	}
	return mayRun, g
}

func (g *grace) awaitDrained(timeout time.Duration) bool {
	select {
	case <-g.drained:
		return true
	case <-time.After(timeout):
		return false
	}
}
