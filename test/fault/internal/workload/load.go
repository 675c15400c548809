package workload

import (
	"sync/atomic"
	"time"
)

// longestWork is more than a producer's goroutine should need: a call waits at most 8 s
// for room and 15 s for the store, and a task is due within 3 s.
const longestWork = 30 * time.Second

// Load counts a producer's own goroutines. Their number follows how long the store makes
// calls wait, so it says nothing about a leak. It is safe for concurrent use.
type Load struct{ goroutines atomic.Int64 }

// Goroutines returns how many are at work. It leaves out those that should have ended.
func (l *Load) Goroutines() int { return int(l.goroutines.Load()) }

// run counts the calling goroutine while it does some work.
func (l *Load) run(work func()) {
	l.goroutines.Add(1)
	overdue := time.AfterFunc(longestWork, func() { l.goroutines.Add(-1) })
	work()
	if overdue.Stop() {
		l.goroutines.Add(-1)
	}
}

// wait counts the calling goroutine while it waits for a task's end. A backlog can make that take
// any time, so it is never overdue. The checker finds a wait that should have returned.
func (l *Load) wait(work func()) {
	l.goroutines.Add(1)
	defer l.goroutines.Add(-1)
	work()
}
