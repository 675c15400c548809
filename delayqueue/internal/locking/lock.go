package locking

import (
	"context"
	"errors"
	"time"

	"github.com/delayq/delayq/delayqueue/internal/renew"
	"github.com/delayq/delayq/delayqueue/internal/retry"
)

// Lock is a lock that was taken. Package lock documents its methods.
type Lock struct {
	fail      Fail
	ownership Ownership
	token     int64
	options   Options
	// asked is from before the lock was taken, so no lease began earlier.
	asked time.Time

	held context.Context
	end  context.CancelCauseFunc
	// releasing ends when Release is called.
	releasing context.Context
	release   context.CancelFunc
	// freed is closed once freeErr is set and nothing runs in the background.
	freed   chan struct{}
	freeErr error
}

func newLock(ctx context.Context, ownership Ownership, fail Fail, options Options, asked time.Time) *Lock {
	l := &Lock{fail: fail, ownership: ownership, token: ownership.Token(), options: options, asked: asked, freed: make(chan struct{})}
	ctx = context.WithoutCancel(ctx)
	l.held, l.end = context.WithCancelCause(ctx)
	l.releasing, l.release = context.WithCancel(ctx)
	go func() {
		defer close(l.freed)
		l.keepAlive()
		retry.Sleep(l.releasing, options.Grace())
		l.freeErr = l.free(ctx)
	}()
	return l
}

// Token is the fencing token.
func (l *Lock) Token() int64 { return l.token }

// Context lasts while the lock can be relied on.
func (l *Lock) Context() context.Context { return l.held }

// Release ends the context, and waits until the lock is freed.
func (l *Lock) Release(ctx context.Context) error {
	l.end(nil)
	l.release()
	select {
	case <-l.freed:
		return l.fail(l.freeErr)
	case <-ctx.Done():
		return l.fail(ctx.Err())
	}
}

// keepAlive renews the lock until its context ends, and ends that before the lease can end.
func (l *Lock) keepAlive() {
	if l.options.AtMost > 0 {
		overrun := func() { l.end(l.fail(ErrOverrun)) }
		defer time.AfterFunc(time.Until(l.asked.Add(l.options.AtMost)), overrun).Stop()
	}
	renew.Lease{
		Requested: l.asked, Length: l.options.Lease, Trusted: l.options.trusted(),
		Renew:  l.renew,
		Expire: func() { l.end(l.fail(ErrLost)) },
	}.Keep(l.held)
}

func (l *Lock) renew(ctx context.Context) error {
	err := l.ownership.Renew(ctx)
	if errors.Is(err, ErrLost) {
		l.end(l.fail(err))
	}
	return err
}

// free gives up after one lease, by when the lock has ended anyway.
func (l *Lock) free(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, l.options.Lease)
	defer cancel()
	return l.ownership.Release(ctx, max(0, l.options.AtLeast-time.Since(l.asked)))
}
