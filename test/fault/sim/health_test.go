package sim_test

import (
	"context"
	"sync"
	"time"

	"github.com/delayq/delayq/backend"
)

// health records when a process had an excuse for not answering a probe. It is safe for
// concurrent use.
type health struct {
	mu sync.Mutex
	// troubles counts the excuses that still hold, and recovered is when the last one ended.
	troubles  int
	recovered time.Time
	// abandoned are the leases that the process has tried to revoke. A key on one has no owner.
	abandoned map[backend.Lease]bool
	// failed ends the excuse of each request that has failed and is not yet repeated.
	failed map[string]func()
}

// ownContext marks the context of a process. A receiver's consumer does not inherit it, which
// tells its requests from those of the consumer beside it.
type ownContext struct{}

// trouble records an excuse, which holds until end is called.
func (h *health) trouble() (end func()) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.troubles++
	return func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		h.troubles--
		h.recovered = time.Now()
	}
}

// fail records an excuse that holds until the process repeats a request, or ctx ends.
func (h *health) fail(ctx context.Context, request string) {
	end := sync.OnceFunc(h.trouble())
	context.AfterFunc(ctx, end)
	h.swapFailed(ctx, request, end)
}

func (h *health) repeat(ctx context.Context, request string) { h.swapFailed(ctx, request, nil) }

func (h *health) swapFailed(ctx context.Context, request string, end func()) {
	if ctx.Value(ownContext{}) == nil {
		request += " by the receiver"
	}
	h.mu.Lock()
	if h.failed == nil {
		h.failed = make(map[string]func())
	}
	end, h.failed[request] = h.failed[request], end
	h.mu.Unlock()
	if end != nil {
		end()
	}
}

func (h *health) abandon(lease backend.Lease) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.abandoned == nil {
		h.abandoned = make(map[backend.Lease]bool)
	}
	h.abandoned[lease] = true
}

// healthySince returns since when the member on a lease has had no excuse. It reports false
// if it has one now.
func (h *health) healthySince(lease backend.Lease) (time.Time, bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.recovered, h.troubles == 0 && !h.abandoned[lease]
}
