//go:build unix

package main

import (
	"context"
	"fmt"
	"sync"
	"time"
)

// pulse follows the starts of handlers.
type pulse struct {
	starts chan start

	mu      sync.Mutex
	last    time.Time
	longest time.Duration
}

func newPulse() *pulse { return &pulse{starts: make(chan start, 4096)} }

// beat never blocks: with nobody waiting, a start is of no interest.
func (p *pulse) beat(s start) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if s.At.After(p.last) {
		p.last, p.longest = s.At, max(p.longest, s.At.Sub(p.last))
	}
	select {
	case p.starts <- s:
	default:
	}
}

// standstill returns the longest time with no start since it was last called.
func (p *pulse) standstill() time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	longest := p.longest
	p.longest = 0
	return longest
}

// await returns how long it takes for a task that falls due from now on to start.
func (p *pulse) await(ctx context.Context) (time.Duration, error) {
	since := time.Now()
	for {
		select {
		case s := <-p.starts:
			if s.Due.After(since) && s.At.After(since) {
				return s.At.Sub(since), nil
			}
		case <-ctx.Done():
			return 0, fmt.Errorf("no new task has started: %w", context.Cause(ctx))
		}
	}
}
