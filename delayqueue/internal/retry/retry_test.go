package retry_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue/internal/retry"
)

func TestKindsOfError(t *testing.T) {
	for cause, want := range map[error]struct{ transient, recoverable bool }{
		backend.ErrUnavailable:    {true, true},
		backend.ErrOutcomeUnknown: {true, true},
		backend.ErrFull:           {false, true},
		backend.ErrDenied:         {false, true},
		backend.ErrInvalid:        {false, false},
		backend.ErrClosed:         {false, false},
	} {
		err := fmt.Errorf("put: %w", cause)
		if retry.Transient(err) != want.transient || retry.Recoverable(err) != want.recoverable {
			t.Errorf("%v: transient %t, recoverable %t, want %+v", err, retry.Transient(err), retry.Recoverable(err), want)
		}
	}
}

func TestWhileReturnsTheLastAnswer(t *testing.T) {
	for _, last := range []error{nil, backend.ErrDenied, backend.ErrUnavailable} {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			tries := 0
			err := retry.While(ctx, retry.Transient, func() error {
				if tries++; tries < 3 {
					return backend.ErrOutcomeUnknown
				}
				return last
			})
			if !errors.Is(err, last) || (ctx.Err() != nil) != retry.Transient(last) || (tries > 3) != retry.Transient(last) {
				t.Errorf("got %v after %d tries, with the context at %v; want %v", err, tries, ctx.Err(), last)
			}
		})
	}
}

func TestPausesDoubleUpToASecond(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var pause retry.Pause
		for _, millis := range []int{20, 40, 80, 160, 320, 640, 1000, 1000} {
			start, full := time.Now(), time.Duration(millis)*time.Millisecond
			if ok := pause.Wait(t.Context()); !ok || time.Since(start) < full/2 || time.Since(start) > full {
				t.Errorf("Wait = %t after %v, want the upper half of %v", ok, time.Since(start), full)
			}
		}
	})
}
