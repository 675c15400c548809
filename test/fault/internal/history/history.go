// Package history records what a queue and its users did, and checks it against
// delayq's promises. It shares no code with what it checks.
package history

import (
	"slices"
	"time"
)

// Entry is one thing that happened. Exactly one of the fields after At is set.
type Entry struct {
	Actor string `json:"actor"`
	// At is by the true clock, whatever the actor's says.
	At time.Time `json:"at"`

	Call       *Call       `json:"call,omitempty"`
	Attempt    *Attempt    `json:"attempt,omitempty"`
	Seen       *Seen       `json:"seen,omitempty"`
	Change     *Change     `json:"change,omitempty"`
	Restore    *Restore    `json:"restore,omitempty"`
	Hold       *Hold       `json:"hold,omitempty"`
	Checkpoint *Checkpoint `json:"checkpoint,omitempty"`
	Wait       *Wait       `json:"wait,omitempty"`
	Apply      *Apply      `json:"apply,omitempty"`
	// Compacted is a revision up to which history is about to be dropped.
	Compacted int64 `json:"compacted,omitempty"`
	// Revoked is a lease that is about to be ended before its time.
	Revoked int64 `json:"revoked,omitempty"`
	// Release1 is the request ID of a write that release 1 is about to send.
	Release1 string `json:"release_1,omitempty"`
	// Drained is a revision at which the work was over, and the consumers still had their leases.
	Drained int64 `json:"drained,omitempty"`
}

// Answer is what a caller was told of its write.
type Answer string

// The answers to a [Call] or a [Checkpoint].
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
	// abort, as "aborted", and a reschedule are also logged before they are sent, with an
	// unknown answer.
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

// Attempt is the start of a handler, or its return if Result is set. For a delivery it is the
// start of the receiver's work, or its end just before the answer is sent.
type Attempt struct {
	ID      string    `json:"id"`
	Token   int64     `json:"token"`
	Payload string    `json:"payload,omitempty"`
	Due     time.Time `json:"due,omitzero"`
	// Clock is what the consumer's own clock said, and Skew is how far that clock is ahead.
	Clock time.Time     `json:"clock,omitzero"`
	Skew  time.Duration `json:"skew,omitempty"`
	// Result is "succeeded", "failed", "snoozed" or "interrupted".
	Result string `json:"result,omitempty"`
	// Counter is the one that the handler asked OnSuccess to add to. It comes with Result.
	Counter string `json:"counter,omitempty"`
	// Checkpoint is the one that it was given at its start.
	Checkpoint string `json:"checkpoint,omitempty"`
	// Output is what it gave as the task's result. It comes with Result, whatever that is.
	Output string `json:"output,omitempty"`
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

// Change is a put or delete of one of the queue's keys, or of a counter. The changes are the
// ground truth: a history holds all of them, in order.
type Change struct {
	Revision int64 `json:"revision"`
	// Folder is one of a task's: "task", "due", "lane", "timer", "run", "deadline", "dead" or
	// "cancelled". Or it is "consumer", "probe", "rule", "permit", "hold", "counter", "set",
	// "schedule" or "schedule2".
	Folder string `json:"folder"`
	// ID is a task's, a consumer's, a counter's, a set's, a schedule's, a rule's pattern, or the group
	// of a permit or hold. The probe has none.
	ID      string `json:"id"`
	Deleted bool   `json:"deleted,omitempty"`
	// Time is the one in the key of an index, in Unix nanoseconds.
	Time int64 `json:"time,omitempty"`
	// Number and Lease are those of a permit.
	Number int   `json:"number,omitempty"`
	Lease  int64 `json:"lease,omitempty"`
	// Value is empty for a delete, except that a lane's key gives its [Place].
	Value   Value  `json:"value,omitzero"`
	Payload string `json:"payload,omitempty"`
	// PayloadBytes counts the padding too, which Payload leaves out.
	PayloadBytes int64 `json:"payload_bytes,omitempty"`
}

// ofTask reports whether the key is one of a task's own.
func (c *Change) ofTask() bool {
	return !slices.Contains([]string{"consumer", "probe", "rule", "permit", "hold", "counter"}, c.Folder) && !c.ofSet()
}

// ofSet reports whether the key is that of a set or a schedule.
func (c *Change) ofSet() bool {
	return c.Folder == "set" || c.Folder == "schedule" || c.Folder == "schedule2"
}

// Admitted returns the size of the payload if the change stores a new task, and otherwise zero.
func (c *Change) Admitted() int64 {
	if c.Value.Event != "enqueued" {
		return 0
	}
	return c.PayloadBytes
}

// Value is what the checker needs of a stored value of any kind.
type Value struct {
	Event    string `json:"event,omitempty"`
	At       int64  `json:"at,omitempty"`
	Due      int64  `json:"due,omitempty"`
	For      int64  `json:"for,omitempty"`
	Attempts int    `json:"attempts,omitempty"`
	Max      int    `json:"max,omitempty"`
	History  []Run  `json:"history,omitempty"`
	Place
	// Checkpoint is that of a record or a claim. A claim's stands in place of its record's, even if it is empty.
	Checkpoint *[]byte `json:"checkpoint,omitempty"`
	Result     []byte  `json:"result,omitempty"`

	Run
	// Writer is the same in a claim, its extensions, its checkpoints and its permit.
	Writer string `json:"writer,omitempty"`
	// Origin is the request ID of a task's enqueue. A record has no Writer until it is written again.
	Origin string `json:"origin,omitempty"`
	// Deadline is set in the claim of a delivery.
	Deadline int64 `json:"deadline,omitempty"`
	// Pattern is that of the rule that a claim was made under.
	Pattern string `json:"rule,omitempty"`
	// Task is the one that a permit or hold is for, or that last added to a counter.
	Task string `json:"id,omitempty"`
	// Count is the value of a counter, and Token is that of the attempt that last added to it.
	Count int   `json:"count,omitempty"`
	Token int64 `json:"token,omitempty"`
	// Version is that of a set.
	Version int64 `json:"version,omitempty"`

	Limits
	Paused    bool `json:"paused,omitempty"`
	PauseOnly bool `json:"pause_only,omitempty"`

	Draining bool     `json:"draining,omitempty"`
	Spread   bool     `json:"spread,omitempty"`
	Features []string `json:"features,omitempty"`
}

// Place is what sorts a waiting task, besides its due time.
type Place struct {
	Group    string `json:"group,omitempty"`
	Priority int    `json:"priority,omitempty"`
	Stamp    int64  `json:"stamp,omitempty"`
}

// Limits are what a rule allows each of its groups.
type Limits struct {
	Concurrency int     `json:"concurrency,omitempty"`
	Rate        float64 `json:"rate,omitempty"`
	Ordered     bool    `json:"ordered,omitempty"`
}

// Run is a stored claim, or an attempt in a record's history.
type Run struct {
	By      string `json:"by,omitempty"`
	Start   int64  `json:"start,omitempty"`
	Outcome string `json:"outcome,omitempty"`
	Error   string `json:"error,omitempty"`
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
