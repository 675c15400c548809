// Package space keeps enough of a store free for the tasks that it has admitted to
// run, fail and finish.
package space

import (
	"fmt"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/delayq/delayq/backend"
)

// Usage is how much of a store is in use or reserved. Its Quota is zero if the store
// has none, or does not tell it.
type Usage struct {
	backend.Space
	// Reserved is what the stored tasks are expected to add as they run.
	Reserved int64

	// guessed is the part of Reserved that no count has confirmed, and outdated says that
	// a later measurement failed. Either can refuse a new task, but not delete a finished one.
	guessed  int64
	outdated bool
	// measuredAt is when an [Admission] began to measure.
	measuredAt time.Time
}

// Free returns the bytes that are left for new tasks. It may be negative.
func (u Usage) Free() int64 {
	free := u.ceiling() - u.Live - u.Reserved
	if u.SelfCompacting {
		// A finished task takes about a third more than a waiting one.
		free = min(free, u.Quota/3*2-u.Live)
	}
	return free
}

// Short reports whether the store has no space for a new task.
func (u Usage) Short() bool { return u.Quota > 0 && u.Free() < 0 }

// Low reports whether the store is short, or so nearly that room should be made.
func (u Usage) Low() bool { return u.Quota > 0 && u.Free() < u.Quota/32 }

// ceiling leaves a margin for the error in the estimates, and for other programs.
func (u Usage) ceiling() int64 { return u.Quota / 8 * 7 }

// capacity returns what would be free in the store if it were empty.
func (u Usage) capacity() int64 {
	u.Live, u.Reserved = 0, 0
	return u.Free()
}

// shortfall returns how many bytes should be freed for new tasks that need some. It
// aims well past the need, so that it is seldom above zero.
//
// What is in use beyond the limit does not count. It is mostly history that the store is
// about to drop, and if it is not, the next cleanups go on.
func (u Usage) shortfall(need int64) int64 {
	u.Reserved -= u.guessed
	if u.Quota == 0 || u.outdated || !u.Low() && need <= u.Free() {
		return 0
	}
	return need + u.Quota/12 - max(0, u.Free())
}

// writeSize is roughly the most that one step in a task's life, its enqueue or one
// attempt, adds to a store: the record on half-empty pages, and the indexes.
func writeSize(recordBytes int) int64 { return 2*int64(recordBytes) + 1024 }

// need returns the free bytes that new tasks need, given the size of their writes. A
// store that does not compact itself also keeps the history of their first attempt.
func (u Usage) need(written int64) int64 {
	if u.SelfCompacting {
		return written
	}
	return 2 * written
}

// Refusal returns the [backend.ErrFull] for a new task that does not fit.
func (u Usage) Refusal() error {
	size := func(bytes int64) string { return humanize.IBytes(uint64(max(0, bytes))) }
	remedy := "let tasks run, purge dead ones, or raise the quota"
	if !u.SelfCompacting {
		remedy = "compact the history (etcdctl compact), " + remedy
	}
	return fmt.Errorf("%w: %s is in use, %s is reserved for running the stored tasks, and %s of the quota of %s is left for new ones; "+
		"done and cancelled tasks make room a minute after they finish, so try again later, or %s",
		backend.ErrFull, size(u.Live), size(u.Reserved), size(u.Free()), size(u.Quota), remedy)
}
