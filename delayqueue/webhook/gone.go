package webhook

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/delayq/delayq/delayqueue"
)

// ErrGone means that the URL has answered 410, which says that it is gone for good. The handler
// then sends no more requests. For that task and each later one, it returns an error that matches
// ErrGone and that snoozes the task, so no attempt is used. To send again, make a new handler.
//
// If the consumer is stopping, the task is due again at once. Otherwise it waits for a minute.
var ErrGone = errors.New("the webhook answered 410 Gone, so no more is sent to its URL")

// goneDelay keeps a consumer that goes on from rewriting the same tasks without a pause.
const goneDelay = time.Minute

// goneState is whether a sender has had a 410.
type goneState struct {
	seen     atomic.Bool
	notify   func() // may be nil
	notified sync.Once
}

// handBack returns the error that leaves a task waiting.
func (g *goneState) handBack(ctx context.Context, task *delayqueue.Task) error {
	if g.notify != nil {
		g.notified.Do(g.notify) // every task waits here, since it may stop the consumer
	}
	delay := goneDelay
	if !task.NotAfter.IsZero() {
		// A snooze that ends after NotAfter would make the task dead now.
		delay = max(0, min(delay, time.Until(task.NotAfter)/2))
	}
	select {
	case <-delayqueue.Draining(ctx):
		delay = 0
	default:
	}
	return fmt.Errorf("%w: %w", ErrGone, delayqueue.Snooze(delay))
}
