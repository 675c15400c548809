package hold

import (
	"context"
	"errors"
	"time"

	"github.com/delayq/delayq/delayqueue/internal/retry"
)

// Lock is a lock that was taken. Package lock documents its methods.
type Lock struct {
	name    string
	claim   Claim
	token   int64
	options Options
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

func newLock(ctx context.Context, claim Claim, name string, options Options, asked time.Time) *Lock {
	l := &Lock{name: name, claim: claim, token: claim.Token(), options: options, asked: asked, freed: make(chan struct{})}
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
		return Fail(l.name, l.freeErr)
	case <-ctx.Done():
		return Fail(l.name, ctx.Err())
	}
}

// keepAlive renews the lock until its context ends, and ends that before the
// lease can. It needs no word from the store for this: it counts on the monotonic
// clock from before the last good renewal was sent.
func (l *Lock) keepAlive() {
	watchdog := l.endAt(l.asked.Add(l.options.trusted()), ErrLost)
	defer watchdog.Stop()
	if l.options.AtMost > 0 {
		defer l.endAt(l.asked.Add(l.options.AtMost), ErrOverrun).Stop()
	}

	every := l.options.Lease / 4
	for next := l.asked.Add(every); retry.Sleep(l.held, time.Until(next)); {
		sent := time.Now()
		ctx, cancel := context.WithTimeout(l.held, every)
		err := l.claim.Renew(ctx)
		cancel()
		switch {
		case err == nil:
			watchdog.Reset(time.Until(sent.Add(l.options.trusted())))
			next = sent.Add(every)
		case errors.Is(err, ErrLost):
			l.end(Fail(l.name, err))
		default:
			next = sent.Add(every / 4)
		}
	}
}

func (l *Lock) endAt(deadline time.Time, cause error) *time.Timer {
	return time.AfterFunc(time.Until(deadline), func() { l.end(Fail(l.name, cause)) })
}

// free gives up after one lease, by when the lock has ended anyway.
func (l *Lock) free(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, l.options.Lease)
	defer cancel()
	return l.claim.Release(ctx, max(0, l.options.AtLeast-time.Since(l.asked)))
}
