package consumer

import (
	"context"
	"errors"
	"sync"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue/internal/retry"
)

// follow passes on the changes to some keys until ctx ends. It never replays:
// each time that a watch is in place it calls reload, and whatever was missed
// is read from the keys themselves. So compaction cannot hurt a consumer.
func (c *consumer) follow(ctx context.Context, keys backend.Range, reload func(), each func(backend.Entry)) {
	var pause retry.Pause
	for {
		opened := false
		for update, err := range c.ledger.Store.Watch(ctx, keys, 0) {
			switch {
			case errors.Is(err, backend.ErrInvalid), errors.Is(err, backend.ErrDenied):
				c.warn(ctx, "the store refuses a watch, so tasks may start late", err)
			case err != nil:
				c.Logger.Debug("watch ended", "err", err)
			case !opened:
				opened = true
				reload()
			default:
				pause = retry.Pause{}
			}
			for _, entry := range update.Entries {
				each(entry)
			}
		}
		if !pause.Wait(ctx) {
			return
		}
	}
}

// changes yields whenever some keys are worth reading: at the start, after they
// change, and every sweep as a net.
func (c *consumer) changes(ctx context.Context, keys backend.Range) func(yield func() bool) {
	return func(yield func() bool) {
		var watching sync.WaitGroup
		defer watching.Wait()
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		changed := newSignal()
		watching.Go(func() { c.follow(ctx, keys, changed.raise, func(backend.Entry) { changed.raise() }) })
		for changed.wait(ctx, sweepEvery) {
			if !yield() {
				return
			}
		}
	}
}
