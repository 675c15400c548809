// Package history records what a queue and its users did, and checks it against
// delayq's promises. It shares no code with what it checks.
package history

import "time"

// Entry is one thing that happened. Exactly one of the fields after At is set.
type Entry struct {
	Actor string `json:"actor"`
	// At is by the true clock, whatever the actor's says.
	At time.Time `json:"at"`

	Call    *Call    `json:"call,omitempty"`
	Attempt *Attempt `json:"attempt,omitempty"`
	Seen    *Seen    `json:"seen,omitempty"`
	Change  *Change  `json:"change,omitempty"`
	Restore *Restore `json:"restore,omitempty"`
	Hold    *Hold    `json:"hold,omitempty"`
	// Compacted is a revision up to which history is about to be dropped.
	Compacted int64 `json:"compacted,omitempty"`
}

// Answer is what a producer was told of its write.
type Answer string

// The answers to a [Call].
const (
	Accepted Answer = "accepted"
	Refused  Answer = "refused"
	Unknown  Answer = "unknown"
)

// Call is a producer's write, once it has returned. No task gets two calls that
// would write the same thing.
type Call struct {
	ID string `json:"id"`
	// Event is what it asked for: "enqueued", "rescheduled" or "cancelled". An
	// abort is also logged before it is sent, as "aborted" with an unknown answer.
	Event string `json:"event"`
	// Payload is unique to an enqueue.
	Payload string `json:"payload,omitempty"`
	// For is the due time that it asked for.
	For    time.Time `json:"for,omitzero"`
	Answer Answer    `json:"answer"`
	Error  string    `json:"error,omitempty"`
	// Full says that it failed for lack of space.
	Full bool `json:"full,omitempty"`
}

// Attempt is the start of a handler, or its return if Result is set.
type Attempt struct {
	ID      string    `json:"id"`
	Token   int64     `json:"token"`
	Payload string    `json:"payload,omitempty"`
	Due     time.Time `json:"due,omitzero"`
	// Clock is what the consumer's own clock said.
	Clock time.Time `json:"clock,omitzero"`
	// Result is "succeeded", "failed", "snoozed" or "interrupted".
	Result string `json:"result,omitempty"`
}

// Seen is a step of a named watcher.
type Seen struct {
	Cursor string `json:"cursor"`
	// Type is an event's type, "gap", or "opened" for the start of a watch.
	Type     string `json:"type"`
	Revision int64  `json:"revision,omitempty"`
	ID       string `json:"id,omitempty"`
	// Payload is empty if the event was partial.
	Payload string `json:"payload,omitempty"`
	// GapTo is the last revision of a gap that starts at Revision.
	GapTo int64 `json:"gap_to,omitempty"`
}

// Change is a put or delete of one of the queue's keys. The changes are the
// ground truth: a history holds all of them, in order.
type Change struct {
	Revision int64 `json:"revision"`
	// Folder is "task", "due", "timer", "run", "dead", "cancelled", "consumer" or "probe".
	Folder string `json:"folder"`
	// ID is a task's, or a consumer's. The probe has none.
	ID      string `json:"id"`
	Deleted bool   `json:"deleted,omitempty"`
	// Time is the one in the key of an index, in Unix nanoseconds.
	Time    int64  `json:"time,omitempty"`
	Value   Value  `json:"value,omitzero"`
	Payload string `json:"payload,omitempty"`
	// PayloadBytes counts the padding too, which Payload leaves out.
	PayloadBytes int64 `json:"payload_bytes,omitempty"`
}

// Admitted returns the size of the payload if the change stores a new task, and otherwise zero.
func (c *Change) Admitted() int64 {
	if c.Value.Event != "enqueued" {
		return 0
	}
	return c.PayloadBytes
}

// Value is what the checker needs of a stored record, claim or consumer.
type Value struct {
	Event    string `json:"event,omitempty"`
	At       int64  `json:"at,omitempty"`
	Due      int64  `json:"due,omitempty"`
	For      int64  `json:"for,omitempty"`
	Attempts int    `json:"attempts,omitempty"`
	Max      int    `json:"max,omitempty"`
	History  []Run  `json:"history,omitempty"`
	Run
	Draining bool     `json:"draining,omitempty"`
	Spread   bool     `json:"spread,omitempty"`
	Features []string `json:"features,omitempty"`
}

// Run is a stored claim, or an attempt in a record's history.
type Run struct {
	By      string `json:"by,omitempty"`
	Start   int64  `json:"start,omitempty"`
	Outcome string `json:"outcome,omitempty"`
}

// Restore says that the store was put back to a snapshot, which undid the
// revisions between the two.
type Restore struct {
	Snapshot int64 `json:"snapshot"`
	Resumed  int64 `json:"resumed"`
}

type restores []Restore

// undid reports whether a revision had been undone by the time of another.
func (rs restores) undid(revision, asOf int64) bool {
	for _, r := range rs {
		if r.Snapshot < revision && revision < r.Resumed && r.Resumed <= asOf {
			return true
		}
	}
	return false
}

// between reports whether the store was restored between two revisions.
func (rs restores) between(first, second int64) bool {
	for _, r := range rs {
		if first < r.Resumed && r.Resumed <= second {
			return true
		}
	}
	return false
}
