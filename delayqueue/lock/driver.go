package lock

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue/internal/format"
	"github.com/delayq/delayq/delayqueue/internal/layout"
	"github.com/delayq/delayq/delayqueue/internal/retry"
	"github.com/delayq/delayq/delayqueue/lock/internal/hold"
)

// shortestMinimum keeps the lease of a tiny AtLeast from ending before the commit.
const shortestMinimum = time.Second

var errNoStore = fmt.Errorf("%w: the store is nil", backend.ErrInvalid)

// driver takes one lock in a [backend.Store].
type driver struct {
	store   backend.Store
	keys    layout.LockKeys
	options hold.Options
}

var _ hold.Watcher = driver{}

func newDriver(store backend.Store, name string, options Options) (driver, error) {
	if store == nil {
		return driver{}, hold.Fail(name, errNoStore)
	}
	resolved, err := hold.Resolve(name, hold.Options(options))
	return driver{store, layout.NewLockKeys(resolved.Prefix, name), resolved}, err
}

// observer is a store that counts contention, as that of package metrics does.
type observer interface{ ObserveLock(taken bool) }

func (d driver) Take(ctx context.Context) (hold.Claim, error) {
	c, err := d.takeIfFree(ctx)
	if o, ok := d.store.(observer); ok && (err == nil || errors.Is(err, ErrHeld)) {
		o.ObserveLock(err == nil)
	}
	return c, err
}

// takeIfFree looks before it writes, so that a held lock costs the store no lease.
func (d driver) takeIfFree(ctx context.Context) (hold.Claim, error) {
	if err := format.Check(ctx, d.store, d.options.Prefix); err != nil {
		return nil, err
	}
	entries, _, err := d.read(ctx)
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(entries, backend.Entry.Exists) {
		return nil, refusal(entries)
	}
	c := &claim{driver: d}
	if err := c.take(ctx); err != nil {
		c.abandon(ctx)
		return nil, err
	}
	return c, nil
}

// AwaitFree returns at the first change to the lock's keys.
func (d driver) AwaitFree(ctx context.Context) error {
	entries, revision, err := d.read(ctx)
	if err != nil || !slices.ContainsFunc(entries, backend.Entry.Exists) {
		return err
	}
	for update, err := range d.store.Watch(ctx, d.keys.Root.Range(), revision+1) {
		if err != nil || len(update.Entries) > 0 {
			return err
		}
	}
	return nil
}

// read returns the holder's key and then the minimum's.
func (d driver) read(ctx context.Context) ([]backend.Entry, int64, error) {
	return d.store.Get(ctx, backend.Ref{Key: d.keys.Holder}, backend.Ref{Key: d.keys.Minimum})
}

// refusal says who has the lock, given the holder's key and then the minimum's.
func refusal(entries []backend.Entry) error {
	if entries[0].Exists() {
		return fmt.Errorf("%w by %q", ErrHeld, layout.DecodeHolder(entries[0].Value).Owner)
	}
	last := layout.DecodeHolder(entries[1].Value)
	return fmt.Errorf("%w for at least %v since %q took it", ErrHeld, last.AtLeast, last.Owner)
}

// claim is one hold. Its lease is its identity: no other hold shares it.
type claim struct {
	driver
	lease, minimum backend.Lease
	token          int64
}

func (c *claim) take(ctx context.Context) error {
	change, err := c.prepare(ctx)
	if err != nil {
		return err
	}
	var outcomes []backend.Outcome
	err = retry.While(ctx, retry.Transient, func() (err error) {
		outcomes, err = c.store.Commit(ctx, change)
		return err
	})
	if errors.Is(err, backend.ErrLeaseLost) {
		return fmt.Errorf("%w: a lease ended before the lock was taken", backend.ErrUnavailable)
	}
	if err != nil {
		return err
	}
	// A refusal is this claim's own doing if an earlier send went unanswered, so
	// the key decides and not the guards.
	holder := outcomes[0].Entries[0]
	if holder.Lease != c.lease {
		return refusal(outcomes[0].Entries)
	}
	c.token = holder.Modified
	return nil
}

// prepare grants the leases, and returns the change that takes the lock.
func (c *claim) prepare(ctx context.Context) (change backend.Change, err error) {
	if c.lease, err = c.store.Grant(ctx, c.options.Lease); err != nil {
		return change, err
	}
	value := layout.Holder{Owner: c.options.Owner, Since: time.Now().UTC(), AtLeast: c.options.AtLeast}.Encode()
	both := []string{c.keys.Holder, c.keys.Minimum}
	change = backend.Change{
		// One guard stops a rival, and the other a rival that has come and gone.
		Guards:        []backend.Guard{backend.Absent(c.keys.Holder), backend.Absent(c.keys.Minimum)},
		Writes:        []backend.Write{backend.Put(c.keys.Holder, value, c.lease)},
		Read:          both,
		ReadIfRefused: both,
	}
	if c.options.AtLeast > 0 {
		c.minimum, err = c.store.Grant(ctx, max(c.options.AtLeast, shortestMinimum))
		change.Writes = append(change.Writes, backend.Put(c.keys.Minimum, value, c.minimum))
	}
	return change, err
}

// abandon undoes a take that may have been applied, and stops one still on its way.
func (c *claim) abandon(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), c.options.Grace())
	defer cancel()
	for _, lease := range []backend.Lease{c.minimum, c.lease} {
		if lease != 0 {
			_ = c.store.Revoke(ctx, lease) // it expires otherwise
		}
	}
}

func (c *claim) Token() int64 { return c.token }

// Renew also reads the key, since deleting that leaves the lease alive.
func (c *claim) Renew(ctx context.Context) error {
	err := c.store.Renew(ctx, c.lease)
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
func (c *claim) Release(ctx context.Context, keep time.Duration) error {
	if c.minimum != 0 && keep == 0 {
		_ = c.store.Revoke(ctx, c.minimum) // it expires otherwise
	}
	return c.store.Revoke(ctx, c.lease)
}
