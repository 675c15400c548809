package doctor

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/delayq/delayq/backend"
)

// probeLife bounds the probe, and removes its key if this process dies.
const probeLife = 15 * time.Second

func (c *checker) permissions(ctx context.Context) Finding {
	if err := c.probe(ctx); err != nil {
		return failed(TopicPermissions, err)
	}
	return found(TopicPermissions, "can read, write, lease and watch under %s", c.scope)
}

// probe does once each thing that a queue needs to do.
func (c *checker) probe(ctx context.Context) (err error) {
	ctx, cancel := context.WithTimeout(ctx, probeLife)
	defer cancel()
	lease, err := c.store.Grant(ctx, probeLife)
	if err != nil {
		return fmt.Errorf("cannot grant a lease: %w", err)
	}
	defer func() {
		if failure := c.store.Revoke(context.WithoutCancel(ctx), lease); failure != nil && err == nil {
			err = fmt.Errorf("cannot revoke a lease: %w", failure)
		}
	}()
	outcomes, err := c.store.Commit(ctx, backend.Change{Writes: []backend.Write{backend.Put(c.probeKey, nil, lease)}})
	if err != nil {
		return fmt.Errorf("cannot write: %w", err)
	}
	if err := c.store.Renew(ctx, lease); err != nil {
		return fmt.Errorf("cannot renew a lease: %w", err)
	}
	return c.watchProbe(ctx, outcomes[0].Revision)
}

func (c *checker) watchProbe(ctx context.Context, written int64) error {
	for update, err := range c.store.Watch(ctx, backend.Prefix(c.probeKey), written) {
		if errors.Is(err, backend.ErrCompacted) {
			break // the store judged the watch by its revision, so it is allowed
		} else if err != nil {
			return fmt.Errorf("cannot watch: %w", err)
		}
		if len(update.Entries) > 0 {
			break
		}
	}
	return nil
}
