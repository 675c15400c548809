package commit

import (
	"errors"
	"time"

	"github.com/delayq/delayq/backend"
)

const (
	// shrinkFactor divides the size of a commit that took too long. It is steep because a
	// caller has time for only about three tries.
	shrinkFactor = 4
	// quickCommit is so far inside a store's timeout that twice as much would fit too.
	quickCommit = time.Second
)

// nextLimit returns the most changes that a commit may have, after one of some changes
// has ended. So a commit that is too large for a slow store is not sent again and again.
//
// The limit grows from the size that succeeded: a small commit says nothing of a large one.
func nextLimit(limit, changes int, took time.Duration, err error) int {
	// The timer of a task that is due now has a lease of a second or two.
	leaseLost := errors.Is(err, backend.ErrLeaseLost)
	switch {
	case errors.Is(err, backend.ErrOutcomeUnknown), leaseLost && took >= quickCommit:
		return max(1, min(limit, changes/shrinkFactor))
	case err != nil && !leaseLost:
		return limit
	case took < quickCommit: // even if a lease ended, which it did while its change was in the queue
		return max(limit, 2*changes)
	default:
		return max(limit, changes+1)
	}
}
