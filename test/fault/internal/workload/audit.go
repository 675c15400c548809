package workload

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/test/fault/internal/history"
)

// Auditor logs every change to the queue's keys and the counters, straight from the store.
// The store must not be compacted past what it has reached.
type Auditor struct {
	actor   Actor
	reached atomic.Int64
	// admitted is the bytes of payload in the new tasks that it has logged.
	admitted atomic.Int64
}

// NewAuditor returns an auditor that starts from the first revision.
func NewAuditor(store backend.Store, log func(history.Entry)) *Auditor {
	return &Auditor{actor: Actor{Name: "auditor", Store: store, Log: log}}
}

// Reached returns the revision up to which everything is logged.
func (a *Auditor) Reached() int64 { return a.reached.Load() }

// Compactable returns Reached, and logs that history may be dropped up to there.
func (a *Auditor) Compactable() int64 {
	revision := a.Reached()
	a.actor.log(history.Entry{Compacted: revision})
	return revision
}

// Revoke ends a lease before its time, and logs that.
func (a *Auditor) Revoke(ctx context.Context, lease backend.Lease) error {
	a.actor.log(history.Entry{Revoked: int64(lease)})
	return a.actor.Store.Revoke(ctx, lease)
}

// Resume makes the next Run start at a revision, the first after a restore.
func (a *Auditor) Resume(revision int64) { a.reached.Store(revision - 1) }

// Await returns once a revision is reached.
func (a *Auditor) Await(ctx context.Context, revision int64) error {
	for a.Reached() < revision {
		if !sleep(ctx, 10*time.Millisecond) {
			return fmt.Errorf("the auditor is at revision %d of %d: %w", a.Reached(), revision, ctx.Err())
		}
	}
	return nil
}

// Run logs until ctx ends, through any outage. It fails if it has missed something.
func (a *Auditor) Run(ctx context.Context) error {
	for {
		err := a.follow(ctx)
		if errors.Is(err, backend.ErrCompacted) || errors.Is(err, errUnreadable) {
			return fmt.Errorf("audit from revision %d: %w", a.Reached()+1, err)
		}
		if !sleep(ctx, 50*time.Millisecond) {
			return nil
		}
	}
}

func (a *Auditor) follow(ctx context.Context) error {
	keys := backend.Range{Start: counterFolder, End: backend.Prefix(root).End} // one watch, so that they come in order
	for update, err := range a.actor.Store.Watch(ctx, keys, a.Reached()+1) {
		if err != nil {
			return err
		}
		for _, entry := range update.Entries {
			change, err := decode(entry)
			if err != nil {
				return fmt.Errorf("%w: %q: %w", errUnreadable, entry.Key, err)
			}
			if change != nil {
				a.actor.log(history.Entry{Change: change})
				a.admitted.Add(change.Admitted())
			}
		}
		a.reached.Store(update.Revision)
	}
	return nil
}
