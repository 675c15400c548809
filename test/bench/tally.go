package main

import (
	"slices"
	"sync"
	"time"
)

// A tally is the benchmark's own account of when tasks were due and when they
// ran, so that it takes no system's word for either.
type tally struct {
	mu     sync.Mutex
	due    map[string]time.Time
	starts map[string][]time.Time
}

type counts struct {
	// ran and waiting are the tasks that have and have not started.
	ran, waiting int
	// early is the runs before the due time, and repeated those after a task's first.
	early, repeated int
}

func newTally() *tally {
	return &tally{due: map[string]time.Time{}, starts: map[string][]time.Time{}}
}

// planOne returns a new task, for the caller to enqueue.
func (t *tally) planOne(due time.Time) task {
	t.mu.Lock()
	defer t.mu.Unlock()
	// Systems store wall-clock times, so the monotonic reading is dropped.
	next := task{id: taskID(len(t.due)), due: due.Round(0), payload: payload}
	t.due[next.id] = next.due
	return next
}

func (t *tally) plan(n int, due time.Time) []task {
	tasks := make([]task, n)
	for i := range tasks {
		tasks[i] = t.planOne(due)
	}
	return tasks
}

func (t *tally) started(id string, at time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.starts[id] = append(t.starts[id], at)
}

// firstStart is for a task that has started.
func (t *tally) firstStart(id string) time.Time {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.starts[id][0]
}

// lateness is how late each task first started, in rising order.
func (t *tally) lateness() []time.Duration {
	t.mu.Lock()
	defer t.mu.Unlock()
	late := make([]time.Duration, 0, len(t.starts))
	for id, starts := range t.starts {
		late = append(late, starts[0].Sub(t.due[id]))
	}
	slices.Sort(late)
	return late
}

func (t *tally) counts() counts {
	t.mu.Lock()
	defer t.mu.Unlock()
	var c counts
	for id, due := range t.due {
		starts := t.starts[id]
		if len(starts) == 0 {
			c.waiting++
			continue
		}
		c.ran++
		c.repeated += len(starts) - 1
		for _, at := range starts {
			if at.Before(due) {
				c.early++
			}
		}
	}
	return c
}
