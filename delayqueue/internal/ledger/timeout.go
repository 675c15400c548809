package ledger

import (
	"context"

	"github.com/delayq/delayq/delayqueue/internal/retry"
	"github.com/delayq/delayq/delayqueue/internal/state"
)

// Timeout is how long a caller's write waits for the store to answer. It is well
// inside the shortest retention, so a repeat always finds what an earlier try stored.
const Timeout = state.MinRetention / 4

// Patiently runs a step that is harmless to repeat, and waits out the store's passing faults
// for as long as a write would.
func Patiently(ctx context.Context, step func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, Timeout)
	defer cancel()
	return retry.While(ctx, retry.Transient, func() error { return step(ctx) })
}
