package history

import (
	"math"
	"slices"
)

// Wait is a call that waited for the end of a task. One of End, Missed, NotFound and Error is set.
type Wait struct {
	ID string `json:"id"`
	// After is the payload of an enqueue that was accepted before the call.
	After string `json:"after"`
	// End is what it returned.
	End *End `json:"end,omitempty"`
	// Missed is an end that its caller has read from the store, and that it then failed to return.
	Missed   *End   `json:"missed,omitempty"`
	NotFound bool   `json:"not_found,omitempty"`
	Error    string `json:"error,omitempty"`
}

// End is a task that has finished.
type End struct {
	State      string `json:"state"`
	Payload    string `json:"payload"`
	Checkpoint string `json:"checkpoint,omitempty"`
	Result     string `json:"result,omitempty"`
}

// isIn reports whether a step stored the end.
func (e *End) isIn(s step) bool {
	record := s.find("task", false)
	if record == nil || (keys{record}).unfinished() {
		return false
	}
	checkpoint, _ := record.checkpoint()
	return *e == End{record.Value.Event, record.Payload, checkpoint, string(record.Value.Result)}
}

// checkWait requires a wait to return an end that its task had after the enqueue that came before the call.
func (c *checker) checkWait(t *task, w *Wait) {
	enqueued := slices.IndexFunc(t.steps, func(s step) bool {
		record := s.find("task", false)
		return record.startsAfresh() && record.Payload == w.After
	})
	if enqueued < 0 {
		return // checkCall objects to that
	}
	since := t.steps[enqueued:]
	undone := c.restores.undid(since[0].revision(), math.MaxInt64)
	if undone { // so it may have found an earlier task with the ID, or none
		since = t.steps
	}
	switch {
	case w.End != nil && slices.ContainsFunc(since, w.End.isIn):
		c.LongTasks.Waits++
	case w.End != nil:
		c.broken(TrueWaits, t.id, "it returned %+v, which is no end since %q was enqueued", *w.End, w.After)
	case w.Missed != nil:
		// A wait that has to read again finds only the newest task with the ID.
		at := slices.IndexFunc(t.steps, w.Missed.isIn)
		if at < 0 || !slices.ContainsFunc(t.steps[at:], func(s step) bool { return s.find("task", false).startsAfresh() }) {
			c.broken(TrueWaits, t.id, "it went on waiting after the end %+v", *w.Missed)
		}
	case w.NotFound:
		if !undone && !slices.ContainsFunc(since, func(s step) bool { return s.find("task", true) != nil }) {
			c.broken(TrueWaits, t.id, "it found no task, and %q was never deleted", w.After)
		}
	default:
		c.broken(TrueWaits, t.id, "it failed with %q", w.Error)
	}
}
