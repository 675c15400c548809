package history

import (
	"slices"
	"strings"
)

// Some handlers add one to a counter with OnSuccess. A counter equals the number of tasks that
// were done for it if three things hold: each such task adds to it in the revision that makes
// the task done, nothing else writes it, and each write adds exactly one.

// counterOf returns the counter that the handler of a claim asked to add to, or nothing.
func (t *task) counterOf(token int64) string {
	for _, entry := range t.attempts {
		if a := entry.Attempt; a.Token == token && a.Result == "succeeded" {
			return a.Counter
		}
	}
	return ""
}

// refusedChange reports whether a stored attempt failed because its change of OnSuccess was refused.
func (r Run) refusedChange() bool {
	return r.Outcome == "failed" && strings.Contains(r.Error, "OnSuccess")
}

// addition is one task's share of a counter.
type addition struct {
	counter, task   string
	token, revision int64
}

// expectAddition notes the write that must come with the record that makes a task done.
func (c *checker) expectAddition(t *task, token int64, record *Change) {
	if counter := t.counterOf(token); counter != "" && record.Value.Event == "done" {
		c.additions = append(c.additions, addition{counter, t.id, token, record.Revision})
	}
}

// checkCounters holds the writes of the counters to the additions that the tasks were found to need.
func (c *checker) checkCounters() {
	missing := make(map[addition]bool)
	for _, a := range c.additions {
		missing[a] = true
	}
	// standing has each counter's writes. A restore takes back the last ones, together with their tasks.
	standing := make(map[string][]int64)
	for _, write := range c.changes {
		if write.Folder != "counter" {
			continue
		}
		c.Counted++
		a := addition{write.ID, write.Value.Task, write.Value.Token, write.Revision}
		if !missing[a] {
			c.broken(CountedOnce, a.task, "revision %d added to counter %s for claim %d, and did not store its success", a.revision, a.counter, a.token)
		}
		delete(missing, a)
		earlier := slices.DeleteFunc(standing[a.counter], func(revision int64) bool { return c.restores.undid(revision, a.revision) })
		if standing[a.counter] = append(earlier, a.revision); write.Value.Count != len(earlier)+1 {
			c.broken(CountedOnce, a.task, "revision %d made counter %s %d, after %d additions", a.revision, a.counter, write.Value.Count, len(earlier))
		}
	}
	for _, a := range c.additions {
		if missing[a] {
			c.broken(CountedOnce, a.task, "revision %d made it done, and did not add to counter %s", a.revision, a.counter)
		}
	}
}
