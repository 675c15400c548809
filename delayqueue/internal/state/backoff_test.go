package state_test

import (
	"math"
	"testing"
	"time"

	"github.com/delayq/delayq/delayqueue/internal/layout"
	"github.com/delayq/delayq/delayqueue/internal/state"
)

var backoff = state.Backoff{First: time.Second, Max: time.Hour}

func TestBackoffStaysInTheUpperHalf(t *testing.T) {
	widest := state.Backoff{First: 1, Max: math.MaxInt64}
	for _, row := range []struct {
		backoff state.Backoff
		attempt int
		full    time.Duration
	}{
		{backoff, 1, time.Second}, {backoff, 2, 2 * time.Second}, {backoff, 12, 2048 * time.Second}, {backoff, 13, time.Hour},
		{backoff, 40, time.Hour}, {backoff, 64, time.Hour}, {backoff, 310, time.Hour}, {backoff, 100_000, time.Hour},
		{widest, 1, 1}, {widest, 63, 1 << 62}, {widest, 64, math.MaxInt64},
		{state.Backoff{First: time.Hour, Max: time.Second}, 1, time.Second},
	} {
		above := row.full
		for _, jitter := range []float64{0, 0.5, math.Nextafter(1, 0)} {
			got := row.backoff.After(row.attempt, jitter)
			if got <= 0 || got < row.full/2 || got > above || (got == row.full) != (jitter == 0 || row.full == 1) {
				t.Errorf("%+v.After(%d, %v) = %v, want the upper half of %v", row.backoff, row.attempt, jitter, got, row.full)
			}
			above = got
		}
	}
}

func TestOnlyRepeatedCrashesBackOff(t *testing.T) {
	for crashes, want := range []time.Duration{0, 4 * time.Second, 4 * time.Second} {
		task := state.Task{Record: layout.Record{Attempts: 2, Crashes: crashes}}
		if got := state.Lost(task, backoff, 0); got.Delay != want || got.Outcome != layout.OutcomeLost {
			t.Errorf("after %d crashes: %+v, want lost with a delay of %v", crashes, got, want)
		}
	}
}
