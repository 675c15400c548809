package main

import "strconv"

const (
	groupPrefix = "tenant-"
	// bigGroup is the one with the backlog in tenants. Its name sorts before the others'.
	bigGroup = groupPrefix + "0"
)

// A grouping says how a workload's tasks are grouped, and what each group may do.
type grouping struct {
	// Count is how many groups the tasks are divided among, not counting bigGroup.
	Count int
	// Concurrency and Rate, if set, are each group's limits.
	Concurrency int
	Rate        float64
	// Snooze makes a peer keep all groups in one queue, and snooze a task that is over the limit.
	Snooze bool
}

// of returns the group of the nth task, which is empty if there are no groups.
func (g grouping) of(n int) string {
	if g.Count == 0 {
		return ""
	}
	return groupPrefix + strconv.Itoa(1+n%g.Count)
}

// assign gives the tasks to the groups in turn, and returns them.
func (g grouping) assign(tasks []task) []task {
	for i := range tasks {
		tasks[i].group = g.of(i)
	}
	return tasks
}
