package running

import (
	"context"
	"time"

	"github.com/delayq/delayq/delayqueue/internal/retry"
)

// DefaultGrace is how long handlers outlast the stop of their consumer.
const DefaultGrace = 20 * time.Second

// Outlast returns a context that ends, with a cause, some time after ctx has.
func Outlast(ctx context.Context, by time.Duration, cause error) (context.Context, context.CancelFunc) {
	later, cancel := context.WithCancelCause(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() {
		retry.Sleep(later, by)
		cancel(cause)
	})
	return later, func() {
		stop()
		cancel(nil)
	}
}
