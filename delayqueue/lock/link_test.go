package lock_test

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/delayq/delayq/backend"
)

// link is one holder's way to a store, with faults.
type link struct {
	backend.Store
	// cut makes renewals hang and releases fail.
	cut atomic.Bool
	// commitErr is the answer to the next commit, which is applied all the same.
	commitErr error
	// commitDelay holds the next commit up.
	commitDelay time.Duration
}

func (l *link) Renew(ctx context.Context, lease backend.Lease) error {
	if l.cut.Load() {
		<-ctx.Done()
		return backend.ErrUnavailable
	}
	return l.Store.Renew(ctx, lease)
}

func (l *link) Revoke(ctx context.Context, lease backend.Lease) error {
	if l.cut.Load() {
		return backend.ErrUnavailable
	}
	return l.Store.Revoke(ctx, lease)
}

func (l *link) Commit(ctx context.Context, changes ...backend.Change) ([]backend.Outcome, error) {
	time.Sleep(l.commitDelay)
	l.commitDelay = 0
	outcomes, err := l.Store.Commit(ctx, changes...)
	if l.commitErr != nil {
		outcomes, err, l.commitErr = nil, l.commitErr, nil
	}
	return outcomes, err
}
