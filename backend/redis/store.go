// Package redis keeps delayq's data in Redis 7 or later, or in Valkey: on one server,
// behind Sentinel, or in one slot of a Cluster. Redis Cloud and Redis Enterprise are
// refused, because they forbid INFO in a script.
//
// Redis replicates after it answers, so a failover can lose the latest writes. Revisions
// still rise, and watchers are told that history broke. The manual's page on Redis says
// which promises are weaker than on etcd.
//
// Each open store ends leases and trims history for all. The client logs failed
// connections to standard error, unless its own SetLogger says otherwise.
package redis

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	goredis "github.com/redis/go-redis/v9"

	"github.com/delayq/delayq/backend"
)

const (
	callTimeout = 5 * time.Second
	retryPause  = 25 * time.Millisecond
)

// Store is a [backend.Store] on Redis. Make one with [Open] or [New].
type Store struct {
	client goredis.UniversalClient
	settings
	feed feed
	// unfit, if set, says why the server's settings could now lose tasks.
	unfit atomic.Pointer[string]

	// life ends when the store is closed.
	life       context.Context
	end        context.CancelFunc
	background sync.WaitGroup
	release    func() error
}

var _ backend.Store = (*Store)(nil)

// Close implements [backend.Store].
func (s *Store) Close() error {
	s.end()
	s.background.Wait()
	return s.release()
}

// call runs a script that is safe to repeat, and translates its error.
func (s *Store) call(ctx context.Context, code script, args arguments) ([]string, error) {
	reply, err := s.attempt(ctx, isTransient, code, args)
	return reply, s.translate(ctx, err, backend.ErrUnavailable)
}

// attempt runs a script until it succeeds, fails in a way that again rejects, or runs
// out of time. It returns the last error untranslated.
func (s *Store) attempt(ctx context.Context, again func(error) bool, code script, args arguments) ([]string, error) {
	ctx, cancel := s.within(ctx, callTimeout)
	defer cancel()
	if err := errors.Join(s.life.Err(), ctx.Err()); err != nil {
		return nil, unsentError{err}
	}
	for earlier := error(nil); ; {
		reply, err := await(ctx, func() ([]string, error) { return s.eval(ctx, code, args) })
		if err = withRemedy(err); earlier != nil && isTimeout(err) {
			return nil, fmt.Errorf("%w, after: %s", err, earlier.Error()) // the last try's fate decides
		}
		if err == nil || !again(err) || !sleep(ctx, retryPause) {
			return reply, err
		}
		earlier = err
	}
}

// within returns a context that also ends after a time, and when the store is closed.
func (s *Store) within(ctx context.Context, limit time.Duration) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	stop := context.AfterFunc(s.life, cancel)
	return ctx, func() {
		stop()
		cancel()
	}
}

// await gives up on a request when ctx ends, which the client does not do while it
// waits for a reply. The request ends by the client's own time-out.
func await[T any](ctx context.Context, request func() (T, error)) (none T, _ error) {
	var reply T
	done := make(chan error, 1)
	go func() {
		var err error
		reply, err = request()
		done <- err
	}()
	select {
	case err := <-done:
		return reply, err
	case <-ctx.Done():
		return none, ctx.Err()
	}
}

// sleep reports false if ctx ended first.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}
