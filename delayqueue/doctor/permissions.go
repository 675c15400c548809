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

func (e *exam) permissions(ctx context.Context) Finding {
	if err := e.probe(ctx); err != nil {
		return failed(TopicPermissions, err)
	}
	return found(TopicPermissions, "can read, write, lease and watch under %s", e.scope)
}

// probe does once each thing that a queue needs to do.
func (e *exam) probe(ctx context.Context) (err error) {
	ctx, cancel := context.WithTimeout(ctx, probeLife)
	defer cancel()
	lease, err := e.store.Grant(ctx, probeLife)
	if err != nil {
		return fmt.Errorf("cannot grant a lease: %w", err)
	}
	defer func() {
		if failure := e.store.Revoke(context.WithoutCancel(ctx), lease); failure != nil && err == nil {
			err = fmt.Errorf("cannot revoke a lease: %w", failure)
		}
	}()
	outcomes, err := e.store.Commit(ctx, backend.Change{Writes: []backend.Write{backend.Put(e.probeKey, nil, lease)}})
	if err != nil {
		return fmt.Errorf("cannot write: %w", err)
	}
	if err := e.store.Renew(ctx, lease); err != nil {
		return fmt.Errorf("cannot renew a lease: %w", err)
	}
	return e.watchProbe(ctx, outcomes[0].Revision)
}

func (e *exam) watchProbe(ctx context.Context, written int64) error {
	for update, err := range e.store.Watch(ctx, backend.Prefix(e.probeKey), written) {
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
