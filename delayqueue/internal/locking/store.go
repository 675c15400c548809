package locking

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue/internal/layout"
	"github.com/delayq/delayq/delayqueue/internal/retry"
)

// shortestMinimum keeps the lease of a tiny AtLeast from ending before the commit.
const shortestMinimum = time.Second

// StoreDriver takes one lock in a [backend.Store].
type StoreDriver struct {
	Store backend.Store
	Keys  layout.LockKeys
	// Options come from [Resolve].
	Options Options
}

var _ Watcher = StoreDriver{}

// Take looks before it writes, so that a held lock costs the store no lease.
func (d StoreDriver) Take(ctx context.Context) (Ownership, error) {
	entries, _, err := d.read(ctx)
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(entries, backend.Entry.Exists) {
		return nil, refusal(entries)
	}
	c := &storeOwnership{StoreDriver: d}
	if err := c.take(ctx); err != nil {
		c.abandon(ctx)
		return nil, err
	}
	return c, nil
}

// AwaitFree returns at the first change to the lock's keys.
func (d StoreDriver) AwaitFree(ctx context.Context) error {
	entries, revision, err := d.read(ctx)
	if err != nil || !slices.ContainsFunc(entries, backend.Entry.Exists) {
		return err
	}
	for update, err := range d.Store.Watch(ctx, d.Keys.Root.Range(), revision+1) {
		if err != nil || len(update.Entries) > 0 {
			return err
		}
	}
	return nil
}

// read returns the holder's key and then the minimum's.
func (d StoreDriver) read(ctx context.Context) ([]backend.Entry, int64, error) {
	return d.Store.Get(ctx, backend.Ref{Key: d.Keys.Holder}, backend.Ref{Key: d.Keys.Minimum})
}

// refusal says who has the lock, given the holder's key and then the minimum's.
func refusal(entries []backend.Entry) error {
	if entries[0].Exists() {
		return fmt.Errorf("%w by %q", ErrHeld, layout.DecodeHolder(entries[0].Value).Owner)
	}
	last := layout.DecodeHolder(entries[1].Value)
	return fmt.Errorf("%w for at least %v since %q took it", ErrHeld, last.AtLeast, last.Owner)
}

// storeOwnership is identified by its lease, which no other ownership shares.
type storeOwnership struct {
	StoreDriver
	lease, minimum backend.Lease
	token          int64
}

func (c *storeOwnership) take(ctx context.Context) error {
	change, err := c.prepare(ctx)
	if err != nil {
		return err
	}
	outcomes, err := retry.Value(ctx, func() ([]backend.Outcome, error) { return c.Store.Commit(ctx, change) })
	if errors.Is(err, backend.ErrLeaseLost) {
		return fmt.Errorf("%w: a lease ended before the lock was taken", backend.ErrUnavailable)
	}
	if err != nil {
		return err
	}
	// An earlier send that got no answer may be what caused the refusal, so the key decides and not the
	// guards.
	holder := outcomes[0].Entries[0]
	if holder.Lease != c.lease {
		return refusal(outcomes[0].Entries)
	}
	c.token = holder.Modified
	return nil
}

// prepare grants the leases, and returns the change that takes the lock.
func (c *storeOwnership) prepare(ctx context.Context) (change backend.Change, err error) {
	if c.lease, err = c.Store.Grant(ctx, c.Options.Lease); err != nil {
		return change, err
	}
	value := layout.Holder{Owner: c.Options.Owner, Since: time.Now().UTC(), AtLeast: c.Options.AtLeast}.Encode()
	both := []string{c.Keys.Holder, c.Keys.Minimum}
	change = backend.Change{
		// One guard stops a rival, and the other a rival that has come and gone.
		Guards:        []backend.Guard{backend.Absent(c.Keys.Holder), backend.Absent(c.Keys.Minimum)},
		Writes:        []backend.Write{backend.Put(c.Keys.Holder, value, c.lease)},
		Read:          both,
		ReadIfRefused: both,
	}
	if c.Options.AtLeast > 0 {
		c.minimum, err = c.Store.Grant(ctx, max(c.Options.AtLeast, shortestMinimum))
		change.Writes = append(change.Writes, backend.Put(c.Keys.Minimum, value, c.minimum))
	}
	return change, err
}

// abandon undoes a take that may have been applied, and stops one still on its way.
func (c *storeOwnership) abandon(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), c.Options.Grace())
	defer cancel()
	for _, lease := range []backend.Lease{c.minimum, c.lease} {
		if lease != 0 {
			_ = c.Store.Revoke(ctx, lease) // it expires otherwise
		}
	}
}

func (c *storeOwnership) Token() int64 { return c.token }

// Renew also reads the key, since deleting that leaves the lease alive.
func (c *storeOwnership) Renew(ctx context.Context) error {
	err := c.Store.Renew(ctx, c.lease)
	if errors.Is(err, backend.ErrLeaseLost) {
		return fmt.Errorf("%w: its lease has ended", ErrLost)
	}
	if err != nil {
		return err
	}
	entries, _, err := c.read(ctx)
	if err == nil && entries[0].Lease != c.lease {
		return fmt.Errorf("%w: its key was removed", ErrLost)
	}
	return err
}

// Release leaves AtLeast to the minimum's lease, but ends that once it has served:
// a store may round a lease up, or stretch it after a fault.
func (c *storeOwnership) Release(ctx context.Context, keep time.Duration) error {
	if c.minimum != 0 && keep == 0 {
		_ = c.Store.Revoke(ctx, c.minimum) // it expires otherwise
	}
	return c.Store.Revoke(ctx, c.lease)
}
