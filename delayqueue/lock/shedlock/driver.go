package shedlock

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/delayq/delayq/delayqueue"
	"github.com/delayq/delayq/delayqueue/internal/locking"
	"github.com/delayq/delayq/delayqueue/lock"
	"github.com/delayq/delayq/delayqueue/lock/internal/lockerr"
)

// driver takes one lock in a [Store].
type driver struct {
	store   Store
	name    string
	options locking.Options
}

func newDriver(store Store, name string, options lock.Options) (driver, error) {
	if store == nil {
		return driver{}, lockerr.For(name)(invalid("the store is nil"))
	}
	resolved, err := locking.Resolve(name, locking.Options(options))
	return driver{store, name, resolved}, lockerr.For(name)(err)
}

// Take writes AtLeast into the first expiry, so that a crash cannot cut it short.
func (d driver) Take(ctx context.Context) (locking.Ownership, error) {
	c := ownership{driver: d, holder: d.store.sign(d.options.Owner), asked: time.Now()}
	won, err := d.store.take(ctx, d.name, c.holder, max(d.options.Lease, d.options.AtLeast))
	if err = classify(err); errors.Is(err, delayqueue.ErrUnavailable) || errors.Is(err, context.Canceled) {
		won = c.checkWon(ctx)
	}
	switch {
	case won:
		return c, nil
	case err != nil:
		return nil, err
	default:
		return nil, lock.ErrHeld
	}
}

// ownership is identified by its holder, which no other ownership shares.
type ownership struct {
	driver
	holder string
	asked  time.Time
}

// checkWon reports whether a take that went unanswered has won. If that cannot be
// told, or the caller has left, it gives up whatever was won.
func (c ownership) checkWon(ctx context.Context) bool {
	if won, err := c.store.holds(ctx, c.name, c.holder); err == nil {
		return won
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), c.options.Grace())
	defer cancel()
	_ = c.Release(ctx, 0) // it expires otherwise
	return false
}

func (ownership) Token() int64 { return 0 }

func (c ownership) Renew(ctx context.Context) error {
	held, err := c.store.expire(ctx, c.name, c.holder, max(c.options.Lease, c.options.AtLeast-time.Since(c.asked)))
	if err == nil && !held {
		return fmt.Errorf("%w: it has expired, or another process has changed it", lock.ErrLost)
	}
	return classify(err)
}

func (c ownership) Release(ctx context.Context, keep time.Duration) error {
	_, err := c.store.expire(ctx, c.name, c.holder, keep)
	return classify(err)
}
