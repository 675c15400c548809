package lock_test

import (
	"context"
	"testing"
	"time"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue/lock"
)

func wantElapsed(t *testing.T, start time.Time, want time.Duration) {
	t.Helper()
	if got := time.Since(start); got != want {
		t.Errorf("%v passed, want %v", got, want)
	}
}

func TestLiveHolderKeepsTheLockThroughAShortOutage(t *testing.T) {
	inFakeTime(t, func(t *testing.T, store backend.Store) {
		way := &link{Store: store}
		held := acquire(t, way, "x", lock.Options{})
		way.cut.Store(true)
		time.Sleep(5 * time.Second)
		way.cut.Store(false)
		time.Sleep(time.Hour)
		wantErr(t, held.Context().Err(), nil)
		wantTry(t, store, lock.ErrHeld)
	})
}

func TestAtLeastOutlastsTheHolder(t *testing.T) {
	for name, crashed := range map[string]bool{"released": false, "crashed": true} {
		t.Run(name, func(t *testing.T) {
			inFakeTime(t, func(t *testing.T, store backend.Store) {
				start, way := time.Now(), &link{Store: store}
				held := acquire(t, way, "x", lock.Options{AtLeast: 61 * time.Second})
				way.cut.Store(crashed)
				if err := held.Release(t.Context()); (err != nil) != crashed {
					t.Errorf("Release = %v", err)
				}
				acquire(t, store, "x", lock.Options{})
				wantElapsed(t, start, 61*time.Second)
			})
		})
	}
}

func TestAtMostCancelsTheJob(t *testing.T) {
	inFakeTime(t, func(t *testing.T, store backend.Store) {
		start := time.Now()
		err := lock.Run(t.Context(), store, "x", lock.Options{AtMost: time.Minute}, func(ctx context.Context, _ int64) error {
			<-ctx.Done()
			return nil
		})
		wantErr(t, err, lock.ErrOverrun)
		wantElapsed(t, start, time.Minute)
		wantTry(t, store, nil)
	})
}

func TestAtMostFreesTheLockOfAStuckHolder(t *testing.T) {
	inFakeTime(t, func(t *testing.T, store backend.Store) {
		start, options := time.Now(), lock.Options{AtMost: time.Minute}
		acquire(t, store, "x", options)
		acquire(t, store, "x", lock.Options{})
		wantElapsed(t, start, time.Minute+options.Grace())
	})
}

func TestCancelledJobKeepsTheLockUntilItReturns(t *testing.T) {
	inFakeTime(t, func(t *testing.T, store backend.Store) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		err := lock.Run(ctx, store, "x", lock.Options{}, func(ctx context.Context, _ int64) error {
			<-ctx.Done()
			time.Sleep(time.Minute)
			wantTry(t, store, lock.ErrHeld)
			return ctx.Err()
		})
		wantErr(t, err, context.DeadlineExceeded)
		wantTry(t, store, nil)
	})
}

func TestWaitingEndsWithItsContext(t *testing.T) {
	inFakeTime(t, func(t *testing.T, store backend.Store) {
		acquire(t, store, "x", lock.Options{})
		ctx, cancel := context.WithTimeout(t.Context(), 61*time.Second)
		defer cancel()
		_, err := lock.Acquire(ctx, store, "x", lock.Options{})
		wantErr(t, err, context.DeadlineExceeded)
		wantErr(t, err, lock.ErrHeld)
	})
}
