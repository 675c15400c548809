package lock

import (
	"context"
	"errors"
	"fmt"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue/internal/format"
	"github.com/delayq/delayq/delayqueue/internal/layout"
	"github.com/delayq/delayq/delayqueue/internal/locking"
	"github.com/delayq/delayq/delayqueue/lock/internal/lockerr"
)

var errNoStore = fmt.Errorf("%w: the store is nil", backend.ErrInvalid)

// driver takes one lock under the prefix that all locks share.
type driver struct{ locking.StoreDriver }

func newDriver(store backend.Store, name string, options Options) (driver, error) {
	if store == nil {
		return driver{}, lockerr.For(name)(errNoStore)
	}
	resolved, err := locking.Resolve(name, locking.Options(options))
	return driver{locking.StoreDriver{Store: store, Keys: layout.NewLockKeys(resolved.Prefix, name), Options: resolved}}, lockerr.For(name)(err)
}

// observer is a store that counts contention, as that of package metrics does.
type observer interface{ ObserveLock(taken bool) }

func (d driver) Take(ctx context.Context) (locking.Ownership, error) {
	if err := format.Check(ctx, d.Store, d.Options.Prefix); err != nil {
		return nil, err
	}
	c, err := d.StoreDriver.Take(ctx)
	if o, ok := d.Store.(observer); ok && (err == nil || errors.Is(err, ErrHeld)) {
		o.ObserveLock(err == nil)
	}
	return c, err
}
