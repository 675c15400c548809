package wheel

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue/internal/retry"
	"github.com/delayq/delayq/delayqueue/internal/state"
)

// Retention hands out the leases of finished tasks. It ends the oldest early
// while they hold more tasks than a cap, so that a busy queue does not fill its
// store. It is safe for concurrent use.
type Retention struct {
	wheel  *Wheel
	period time.Duration
	limit  int

	open    context.Context
	cancel  context.CancelFunc
	trimmer sync.WaitGroup
	retired atomic.Int64 // how many leases were ended early; raised under mu

	mu       sync.Mutex
	cohorts  []*cohort // oldest first
	tasks    int       // the sum over cohorts
	trimming bool
}

// cohort is the tasks on one lease.
type cohort struct {
	lease backend.Lease
	tasks int
	last  time.Time // when the newest was added
}

// NewRetention keeps tasks for a period, or the last limit of them if that is
// less.
func NewRetention(store backend.Store, period time.Duration, limit int) *Retention {
	open, cancel := context.WithCancel(context.Background())
	return &Retention{wheel: New(store), period: period, limit: limit, open: open, cancel: cancel}
}

// Close stops ending leases early.
func (r *Retention) Close() {
	r.mu.Lock()
	r.cancel()
	r.mu.Unlock()
	r.trimmer.Wait()
}

// Lease returns the lease for the keys of a task that finishes now.
func (r *Retention) Lease(ctx context.Context, keys int) (backend.Lease, error) {
	for {
		retired := r.retired.Load()
		lease, err := r.wheel.Lease(ctx, time.Now().Add(r.period), keys)
		if err != nil || r.admit(lease, retired) {
			return lease, err
		}
	}
}

// admit counts a task on a lease. It refuses if any lease was retired since the
// wheel was asked: that may be this one, and the task would be deleted at once.
func (r *Retention) admit(lease backend.Lease, retired int64) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.retired.Load() != retired {
		return false
	}
	c := r.cohortOf(lease)
	c.tasks, c.last = c.tasks+1, time.Now()
	r.tasks++
	for time.Since(r.cohorts[0].last) > r.period {
		r.dropOldest()
	}
	if r.tasks > r.limit && !r.trimming && r.open.Err() == nil {
		r.trimming = true
		r.trimmer.Go(r.trim)
	}
	return true
}

// Forget stops handing out a lease that has ended.
func (r *Retention) Forget(lease backend.Lease) { r.wheel.Forget(lease) }

func (r *Retention) cohortOf(lease backend.Lease) *cohort {
	for _, c := range slices.Backward(r.cohorts) {
		if c.lease == lease {
			return c
		}
	}
	c := &cohort{lease: lease}
	r.cohorts = append(r.cohorts, c)
	return c
}

func (r *Retention) dropOldest() {
	r.tasks -= r.cohorts[0].tasks
	r.cohorts = r.cohorts[1:]
}

// trim ends the oldest leases until the rest are within the cap.
func (r *Retention) trim() {
	for {
		oldest, ok := r.surplus()
		if !ok || !retry.Sleep(r.open, time.Until(oldest.last.Add(state.MinRetention))) {
			return
		}
		if r.retire(oldest) {
			// If this fails the lease still ends by itself, only later.
			_ = retry.While(r.open, retry.Transient, func() error { return r.wheel.store.Revoke(r.open, oldest.lease) })
		}
	}
}

// surplus returns the oldest cohort if there are more tasks than the cap, and
// stops the wheel from adding to it. Otherwise it ends the trimming.
func (r *Retention) surplus() (cohort, bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.trimming = r.tasks > r.limit; !r.trimming {
		return cohort{}, false
	}
	r.wheel.Forget(r.cohorts[0].lease)
	return *r.cohorts[0], true
}

// retire drops the oldest cohort, unless it has changed since it was seen.
func (r *Retention) retire(seen cohort) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	oldest := r.cohorts[0]
	if oldest.lease != seen.lease || oldest.tasks != seen.tasks {
		return false
	}
	r.dropOldest()
	r.retired.Add(1)
	return true
}
