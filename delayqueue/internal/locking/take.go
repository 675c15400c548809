package locking

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue/internal/retry"
)

// slowPoll is how often a waiter tries again in case its watch has gone silent.
const slowPoll = 5 * time.Second

var errTooSlow = fmt.Errorf("%w: it did not answer within the lease", backend.ErrUnavailable)

// Try takes the lock if it is free. The options come from [Resolve].
func Try(ctx context.Context, driver Driver, fail Fail, options Options) (*Lock, error) {
	asked := time.Now()
	taking, cancel := context.WithTimeout(ctx, options.trusted())
	defer cancel()
	ownership, err := driver.Take(taking)
	late := time.Since(asked) >= options.trusted()
	switch {
	case late && err == nil:
		_ = newLock(ctx, ownership, fail, options, asked).Release(ctx) // its lease is nearly over
		return nil, fail(errTooSlow)
	case late && ctx.Err() == nil && errors.Is(err, context.DeadlineExceeded):
		return nil, fail(errTooSlow)
	case err != nil:
		return nil, fail(err)
	}
	return newLock(ctx, ownership, fail, options, asked), nil
}

// Acquire repeats [Try], through outages too, until it has the lock or ctx ends.
func Acquire(ctx context.Context, driver Driver, fail Fail, options Options) (*Lock, error) {
	var pause retry.Pause
	for {
		lock, err := Try(ctx, driver, fail, options)
		held := errors.Is(err, ErrHeld)
		if !held && !retry.Transient(err) {
			return lock, err
		}
		if !held || !watch(ctx, driver) {
			pause.Wait(ctx)
		}
		if ctx.Err() != nil {
			return nil, fmt.Errorf("%w; stopped waiting: %w", err, ctx.Err())
		}
	}
}

// watch waits for a reason to try again, and reports false if the driver cannot.
func watch(ctx context.Context, driver Driver) bool {
	watcher, ok := driver.(Watcher)
	if !ok {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, slowPoll)
	defer cancel()
	return watcher.AwaitFree(ctx) == nil || ctx.Err() != nil
}

// Run calls job while it holds the lock, which it takes by [Try], or by [Acquire]
// if the options say to wait.
func Run(ctx context.Context, driver Driver, fail Fail, options Options, job func(context.Context, int64) error) error {
	if job == nil {
		return fail(fmt.Errorf("%w: the job is nil", backend.ErrInvalid))
	}
	take := Try
	if options.Wait {
		take = Acquire
	}
	lock, err := take(ctx, driver, fail, options)
	if err != nil {
		return err
	}
	// The lease makes up for a failed release, which must not fail a finished job.
	defer func() { _ = lock.Release(context.WithoutCancel(ctx)) }()

	running, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(lock.held, func() { cancel(context.Cause(lock.held)) })()

	err = job(running, lock.Token())
	lost := context.Cause(lock.held)
	switch {
	case lost == nil || errors.Is(err, lost):
		return err
	case err == nil:
		return lost
	default:
		return fmt.Errorf("%w: %w", lost, err)
	}
}
