package history

import (
	"slices"
	"sort"
)

// event is what every watcher must be given.
type event struct {
	revision int64
	kind, id string
}

// events derives the events from the changes, in order.
func (c *checker) events() (events []event) {
	for _, change := range c.changes {
		e := event{revision: change.Revision, id: change.ID}
		switch {
		case change.Folder == "task" && !change.Deleted:
			e.kind = change.Value.Event
		case change.Folder == "run" && !change.Deleted && c.token(c.tasks[change.ID], change) == change.Revision:
			e.kind = "started"
		case change.Folder == "timer" && change.Deleted && c.stepOf(change).find("task", false) == nil:
			e.kind = "due"
		default:
			continue
		}
		events = append(events, e)
	}
	return events
}

func (c *checker) stepOf(change *Change) step {
	steps := c.tasks[change.ID].steps
	return steps[slices.IndexFunc(steps, func(s step) bool { return s.revision() == change.Revision })]
}

// checkWatcher follows one cursor through all the processes that had it. A new
// watch may go back over events, and nothing may skip one but a reported gap.
func (c *checker) checkWatcher(cursor string, events []event) {
	entries := c.watchers[cursor]
	slices.SortStableFunc(entries, func(a, b Entry) int { return a.At.Compare(b.At) })
	first := func(revision int64) int {
		return sort.Search(len(events), func(i int) bool { return events[i].revision >= revision })
	}
	// next is the event that must come now, and reached the first never delivered.
	next, reached, fresh := 0, 0, true
	for _, entry := range entries {
		seen := entry.Seen
		if seen.Type == "opened" {
			fresh = true
			continue
		}
		if fresh {
			next, fresh = min(first(seen.Revision), reached), false
		}
		got := event{seen.Revision, seen.Type, seen.ID}
		switch {
		case seen.Type == "gap" && first(seen.Revision) <= next && slices.Contains(c.compacted, seen.GapTo):
			c.Gaps++
			next = first(seen.GapTo + 1)
		case next < len(events) && events[next] == got && c.showsItsTask(seen):
			c.Events++
			next++
		default:
			c.broken(NoSilentGap, cursor, "%s was given %+v, and was owed %+v", entry.Actor, *seen, events[next:min(next+1, len(events))])
			return
		}
		reached = max(reached, next)
	}
	if reached < len(events) {
		c.broken(NoSilentGap, cursor, "it never got %d events, from %+v on", len(events)-reached, events[reached])
	}
}

// showsItsTask reports whether an event had the payload that was stored then, or
// had none because that was compacted.
func (c *checker) showsItsTask(seen *Seen) bool {
	t := c.tasks[seen.ID]
	record := c.before(t, seen.Revision).after(c.stepOf(&Change{ID: seen.ID, Revision: seen.Revision})).in("task")
	if seen.Payload == "" {
		return slices.ContainsFunc(c.compacted, func(revision int64) bool { return revision > seen.Revision })
	}
	return record != nil && record.Payload == seen.Payload
}
