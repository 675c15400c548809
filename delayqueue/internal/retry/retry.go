// Package retry retries a store's temporary errors.
package retry

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"github.com/delayq/delayq/backend"
)

const (
	firstPause = 20 * time.Millisecond
	maxPause   = time.Second
)

// ErrConflict means that a write was refused because another changed its key first. It
// was not applied, and may be decided again from a new reading.
var ErrConflict = errors.New("other writes kept coming first")

// Conflict reports whether err matches [ErrConflict].
func Conflict(err error) bool { return errors.Is(err, ErrConflict) }

// Transient reports whether err is temporary: it says only that the store did not answer.
func Transient(err error) bool {
	return errors.Is(err, backend.ErrUnavailable) || errors.Is(err, backend.ErrOutcomeUnknown)
}

// Recoverable reports whether the cause of err can go away, by itself or with an operator's help.
func Recoverable(err error) bool {
	return !errors.Is(err, backend.ErrClosed) && !errors.Is(err, backend.ErrInvalid) && !errors.Is(err, backend.ErrNewerFormat)
}

// StoreFault returns the error that later writes can expect after one has failed with
// err, or nil if err was that write's own.
func StoreFault(err error) error {
	for _, fault := range []error{backend.ErrFull, backend.ErrDenied, backend.ErrUnavailable} {
		if errors.Is(err, fault) {
			return fault
		}
	}
	if errors.Is(err, backend.ErrOutcomeUnknown) && !errors.Is(err, context.Canceled) {
		return backend.ErrUnavailable
	}
	return nil
}

// While calls try until it succeeds, fails with an error that again rejects, or
// ctx ends. It returns the last error of try.
func While(ctx context.Context, again func(error) bool, try func() error) error {
	var pause Pause
	for {
		err := try()
		if err == nil || !again(err) || !pause.Wait(ctx) {
			return err
		}
	}
}

// Value calls try until it succeeds, fails with an error that is not [Transient], or ctx ends. It
// returns what the last call did.
func Value[T any](ctx context.Context, try func() (T, error)) (value T, err error) {
	err = While(ctx, Transient, func() (err error) {
		value, err = try()
		return err
	})
	return value, err
}

// Pause is a jittered wait that grows with each use. Its zero value is the
// shortest.
type Pause struct {
	last time.Duration
}

// Next returns the length of the next wait.
func (p *Pause) Next() time.Duration {
	p.last = min(max(2*p.last, firstPause), maxPause)
	return p.last - rand.N(p.last/2)
}

// Wait sleeps, and reports false if ctx ended first.
func (p *Pause) Wait(ctx context.Context) bool { return Sleep(ctx, p.Next()) }

// Sleep waits for d, and reports false if ctx ended first.
func Sleep(ctx context.Context, d time.Duration) bool {
	if d <= 0 {
		// Timers that are due at once can crash the race detector on fake time (Go issue 78156).
		return ctx.Err() == nil
	}
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
		return ctx.Err() == nil
	case <-ctx.Done():
		return false
	}
}
