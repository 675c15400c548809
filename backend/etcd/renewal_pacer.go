package etcd

import (
	"context"
	"sync"
	"time"
)

const (
	// renewalPeriod is the longest that a renewal waits for others.
	renewalPeriod = 50 * time.Millisecond
	// busyRenewals is how many renewals in one period make those of the next period wait.
	busyRenewals = 5
)

// renewalPacer makes renewals start together while they are frequent. Most of the cost
// of a lone renewal is waking threads and writing to the socket, which a group shares.
type renewalPacer struct {
	mu sync.Mutex // guards the rest
	// periodEnd is closed when the present period ends. It is nil between periods.
	periodEnd chan struct{}
	// count is how many renewals have come in the present period.
	count int
	// busy says that the period follows straight on from a busy one.
	busy bool
}

// wait returns when a renewal may start, or when ctx ends.
func (p *renewalPacer) wait(ctx context.Context) {
	p.mu.Lock()
	if p.periodEnd == nil {
		p.startPeriodLocked()
	}
	p.count++
	busy, periodEnd := p.busy, p.periodEnd
	p.mu.Unlock()
	if busy {
		select {
		case <-periodEnd:
		case <-ctx.Done():
		}
	}
}

func (p *renewalPacer) startPeriodLocked() {
	p.periodEnd = make(chan struct{})
	time.AfterFunc(renewalPeriod, func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		close(p.periodEnd)
		p.periodEnd, p.count, p.busy = nil, 0, p.count >= busyRenewals
		if p.busy {
			p.startPeriodLocked()
		}
	})
}
