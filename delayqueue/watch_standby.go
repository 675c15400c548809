package delayqueue

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/delayq/delayq/delayqueue/internal/limit"
	"github.com/delayq/delayq/delayqueue/internal/locking"
	"github.com/delayq/delayq/delayqueue/internal/retry"
)

// watcherLease is how long a watcher's name outlasts its crash.
const watcherLease = 10 * time.Second

// runWhileElected runs the watcher whenever it holds the lock on its name. The lock only decides
// who works: what keeps an earlier watcher from saving is the cursor's own guard.
func (w *watcher) runWhileElected(ctx context.Context) error {
	l, name := w.queue.ledger, w.options.Name
	options, err := locking.Resolve(name, locking.Options{Lease: watcherLease, Wait: true})
	if err != nil {
		return cmp.Or(limit.Name("cursor", name), err)
	}
	driver := locking.StoreDriver{Store: l.Store, Keys: l.Keys.Watcher.Lock(name), Options: options}
	w.queue.logger.Info("watcher stands by until it is elected", "cursor", name)
	for pause := (retry.Pause{}); ; {
		var watchErr error
		err := locking.Run(ctx, driver, func(err error) error { return err }, options, func(elected context.Context, _ int64) error {
			w.queue.logger.Info("watcher elected", "cursor", name)
			fresh := *w
			watchErr = fresh.run(elected)
			return watchErr
		})
		interrupted := errors.Is(err, locking.ErrLost) || errors.Is(err, ErrCursorMoved) || retry.Transient(err)
		switch {
		case errors.Is(err, errLoopLeft):
			return err
		case ctx.Err() != nil:
			return cmp.Or(watchErr, w.finalError(ctx, err))
		case !interrupted:
			return err
		}
		w.queue.logger.Warn("watcher stands by again", "cursor", name, "err", err)
		pause.Wait(ctx)
	}
}
