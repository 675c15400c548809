//go:build unix

package main

import (
	"context"
	"fmt"
	"time"
)

// pulse carries the starts of handlers to whoever waits for the queue to recover.
type pulse chan start

func newPulse() pulse { return make(pulse, 4096) }

// beat never blocks: with nobody waiting, a start is of no interest.
func (p pulse) beat(s start) {
	select {
	case p <- s:
	default:
	}
}

// await returns how long it takes for a task that falls due from now on to start.
func (p pulse) await(ctx context.Context) (time.Duration, error) {
	since := time.Now()
	for {
		select {
		case s := <-p:
			if s.Due.After(since) && s.At.After(since) {
				return s.At.Sub(since), nil
			}
		case <-ctx.Done():
			return 0, fmt.Errorf("no new task has started: %w", context.Cause(ctx))
		}
	}
}
