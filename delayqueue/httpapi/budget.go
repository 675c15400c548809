package httpapi

import (
	"context"
	"fmt"
	"net/http"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/delayq/delayq/delayqueue/internal/textfile"
)

const (
	// smallBodyBytes is how much of a body is read without a share of a budget. So an ack
	// never waits, and a client that only announces a large body holds nothing.
	smallBodyBytes = 16 << 10
	// budgetWait is how long a request waits for its share.
	budgetWait = 10 * time.Second
)

// budgets cap the bodies that are in memory at one time. There are two, so that single
// tasks do not wait behind large batches.
type budgets struct{ medium, large *budget }

func newBudgets() budgets {
	return budgets{medium: newBudget(4 * textfile.MaxRecord), large: newBudget(2 * maxBatchBytes)}
}

// forBody returns the budget that a body of size bytes takes its share from.
func (b budgets) forBody(size int64) *budget {
	if size > textfile.MaxRecord {
		return b.large
	}
	return b.medium
}

// budget is a number of bytes that requests share.
type budget struct {
	size    int64
	free    *semaphore.Weighted
	waiting atomic.Int64 // counts requests
}

func newBudget(size int64) *budget { return &budget{size: size, free: semaphore.NewWeighted(size)} }

// take waits for a share. A request takes all that it needs at once, since requests that
// each held a part could wait for each other.
func (b *budget) take(ctx context.Context, size int64) (share, *problem) {
	if b.free.TryAcquire(size) {
		return share{b, size}, nil
	}
	b.waiting.Add(1)
	defer b.waiting.Add(-1)
	ctx, cancel := context.WithTimeout(ctx, budgetWait)
	defer cancel()
	if b.free.Acquire(ctx, size) != nil {
		return share{}, newProblem(http.StatusServiceUnavailable, "unavailable",
			fmt.Sprintf("the server is at its limit of %d MiB for bodies of this size at one time; nothing was written, so try again", b.size>>20))
	}
	return share{b, size}, nil
}

// share is the part of a budget that a request holds. The zero value is none.
type share struct {
	budget *budget
	size   int64
}

// shrink gives back all but size bytes, or everything if a body of that size needs no share.
func (s *share) shrink(size int64) {
	if size <= smallBodyBytes {
		size = 0
	}
	if size < s.size {
		s.budget.free.Release(s.size - size)
		s.size = size
	}
}

// wanted reports whether another request is waiting for the bytes that this one holds.
func (s *share) wanted() bool { return s.size > 0 && s.budget.waiting.Load() > 0 }
