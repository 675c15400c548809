package main

import (
	"sync"
	"time"
)

// The free editions of asynq and River have no groups. These notes describe the two ways to work without them.
const (
	queuePerGroupNote = "A peer has a queue for each group, with 5 workers: on asynq that takes a server for each. " +
		"The limit then holds only within one process, so it grows with the replicas, and there is no limit on the rate. " +
		"Each process must be told of every group, though it can add one while it runs, and polls each group's queue"
	snoozeNote = "All groups share one queue, and a handler puts a task off for 1 s if its group is at the limit. " +
		"Groups need not be known in advance. The count is kept in the process; " +
		"a shared one, such as asynq's x/rate semaphore, would add calls to the store"

	snoozeTime = time.Second
	// defaultQueue is both peers' own name for it.
	defaultQueue = "default"
)

func (g grouping) queuePerGroup() bool { return g.Count > 0 && !g.Snooze }

// queueOf returns the peer's queue that a task goes to.
func (g grouping) queueOf(t task) string {
	if g.queuePerGroup() {
		return t.group
	}
	return defaultQueue
}

// queues returns how many workers each of a peer's queues has.
func (g grouping) queues(handlers int) map[string]int {
	if !g.queuePerGroup() {
		return map[string]int{defaultQueue: handlers}
	}
	workers := map[string]int{bigGroup: g.Concurrency}
	for i := range g.Count {
		workers[g.of(i)] = g.Concurrency
	}
	return workers
}

// A snoozeLimiter counts the running tasks of each group. A nil one limits nothing.
type snoozeLimiter struct {
	limit int

	mu      sync.Mutex
	running map[string]int
}

func (g grouping) newSnoozeLimiter() *snoozeLimiter {
	if !g.Snooze {
		return nil
	}
	return &snoozeLimiter{limit: g.Concurrency, running: map[string]int{}}
}

// run calls work unless the group is at its limit, and reports whether it did.
func (l *snoozeLimiter) run(group string, work func()) bool {
	if l != nil {
		if !l.add(group, 1) {
			return false
		}
		defer l.add(group, -1)
	}
	work()
	return true
}

// add changes a group's count, unless that would pass the limit.
func (l *snoozeLimiter) add(group string, n int) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.running[group]+n > l.limit {
		return false
	}
	l.running[group] += n
	return true
}
