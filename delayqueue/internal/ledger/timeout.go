package ledger

import (
	"context"

	"github.com/delayq/delayq/delayqueue/internal/retry"
	"github.com/delayq/delayq/delayqueue/internal/state"
)

// Timeout is how long a caller's write waits for the store to answer. It is well
// inside the shortest retention, so a repeat always finds what an earlier try stored.
const Timeout = state.MinRetention / 4

// WithRetries runs a step that is harmless to repeat. It retries temporary errors for up to [Timeout].
func WithRetries[T any](ctx context.Context, step func(context.Context) (T, error)) (T, error) {
	ctx, cancel := context.WithTimeout(ctx, Timeout)
	defer cancel()
	return retry.Value(ctx, func() (T, error) { return step(ctx) })
}
