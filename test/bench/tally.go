package main

import (
	"cmp"
	"slices"
	"sync"
	"time"
)

// A tally records when tasks were due and when they ran, so that no figure
// depends on the times that a system reports.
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

// setDue replaces a planned task's due time with the one that was stored.
func (t *tally) setDue(id string, due time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.due[id] = due
}

func (t *tally) started(id string, at time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.starts[id] = append(t.starts[id], at)
}

func (t *tally) allStarted() bool { return t.counts().waiting == 0 }

// firstStart is zero for a task that has not started.
func (t *tally) firstStart(id string) time.Time {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.starts[id]) == 0 {
		return time.Time{}
	}
	return t.starts[id][0]
}

// lateness is how late each task due since some time first started, in rising order.
func (t *tally) lateness(since time.Time) []time.Duration {
	t.mu.Lock()
	defer t.mu.Unlock()
	var late []time.Duration
	for id, starts := range t.starts {
		if due := t.due[id]; !due.Before(since) {
			late = append(late, starts[0].Sub(due))
		}
	}
	slices.Sort(late)
	return late
}

func (t *tally) latenessFigures(since time.Time) []figure {
	late := t.lateness(since)
	return []figure{millis(medianLateness, median(late)), millis("99th percentile lateness", percentile(late, 99))}
}

// displacement is the most places that any task's first start is from its place
// in due order. Tasks that are due together may start in any order.
func (t *tally) displacement() int {
	t.mu.Lock()
	defer t.mu.Unlock()
	type run struct{ due, start time.Time }
	runs := make([]run, 0, len(t.starts))
	for id, starts := range t.starts {
		runs = append(runs, run{t.due[id], starts[0]})
	}
	byStart := func(a, b run) int { return cmp.Or(a.start.Compare(b.start), a.due.Compare(b.due)) }
	slices.SortFunc(runs, byStart)
	places := make([]int, len(runs))
	for i := range places {
		places[i] = i
	}
	slices.SortStableFunc(places, func(a, b int) int { return runs[a].due.Compare(runs[b].due) })
	most := 0
	for expected, actual := range places {
		most = max(most, actual-expected, expected-actual)
	}
	return most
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
