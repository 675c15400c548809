// Package retention deletes done and cancelled tasks before their leases end: when a
// queue has more of them than its cap (cap.go), or the store is short of space (cleanup.go).
//
// It goes by what is in the store, not by what this process has finished. It takes the
// oldest first, and never a dead task or one that finished under a minute ago.
package retention

import (
	"context"
	"log/slog"
	"time"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue/internal/layout"
)

// Trimmer deletes finished tasks for one queue.
type Trimmer struct {
	Store backend.Store
	Keys  layout.Keys
	// Now is the clock that the age of a task is judged by.
	Now    func() layout.Time
	Logger *slog.Logger
}

// evenWhileStopping returns the context for a short write that a stopping process waits for.
func evenWhileStopping(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
}
