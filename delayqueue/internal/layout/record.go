package layout

import (
	"bytes"
	"encoding/json"
	"errors"
	"slices"
	"time"
)

// Event names a transition.
type Event string

// The events that write a record, which names them. Do not add one: release 1 makes a task dead if its
// record names any other.
const (
	Enqueued    Event = "enqueued"
	Replaced    Event = "replaced"
	Rescheduled Event = "rescheduled"
	Retrying    Event = "retrying"
	Snoozed     Event = "snoozed"
	Released    Event = "released"
	Done        Event = "done"
	Dead        Event = "dead"
	Cancelled   Event = "cancelled"
)

// The events that leave the record alone, and are read off the other keys.
const (
	Fired   Event = "due"
	Started Event = "started"
	Purged  Event = "purged"
)

// Outcome says how an attempt ended.
type Outcome string

// The outcomes of an attempt.
const (
	OutcomeSucceeded Outcome = "succeeded"
	OutcomeFailed    Outcome = "failed"
	OutcomeSnoozed   Outcome = "snoozed"
	OutcomeReleased  Outcome = "released"
	OutcomeLost      Outcome = "lost"
	OutcomeAborted   Outcome = "aborted"
	OutcomeExpired   Outcome = "expired"
)

// Record is the durable form of a task. It is stored as one line of JSON and
// then the payload's bytes, so that etcdctl shows it readably and no payload is
// ever re-encoded.
type Record struct {
	// Event is what wrote this version, and At is when.
	Event Event `json:"event"`
	At    Time  `json:"at"`

	Kind         string            `json:"kind,omitempty"`
	Headers      map[string]string `json:"headers,omitempty"`
	Payload      []byte            `json:"-"`
	Due          Time              `json:"due"`
	ScheduledFor Time              `json:"for"`
	NotAfter     Time              `json:"until,omitempty"`
	MaxAttempts  int               `json:"max"`
	Timeout      time.Duration     `json:"timeout"`
	// FirstEnqueued is when the first of the enqueues that this task stands for was stored. Only
	// a request with a maximum delay sets it, and it has no meaning once the task has run.
	FirstEnqueued Time `json:"first,omitempty"`

	Group    string `json:"group,omitempty"`
	Priority int    `json:"priority,omitempty"`
	// Stamp orders the tasks of a lane that have equal due times.
	Stamp Time `json:"stamp,omitempty"`
	// Held says that the task has started, and that its ordered group waits for it.
	Held bool `json:"held,omitempty"`

	// Attempts counts the ended attempts that count towards MaxAttempts, and
	// Crashes those of them that were lost with their consumer.
	Attempts int       `json:"attempts,omitempty"`
	Crashes  int       `json:"crashes,omitempty"`
	History  []Attempt `json:"history,omitempty"`

	// Checkpoint is the last one of the attempts that have ended. A task that is done has none.
	Checkpoint Bytes `json:"checkpoint,omitempty"`
	// Result is what the successful attempt returned.
	Result Bytes `json:"result,omitempty"`

	// Origin is the request ID of the call that enqueued the task. Writer is that of the call that wrote
	// this version, if it is another. A call whose reply was lost looks for its request ID here.
	Origin string `json:"origin,omitempty"`
	Writer string `json:"writer,omitempty"`
	// Undo names the bulk call that left the task as it is, if that call has a [Mark] for it.
	Undo string `json:"undo,omitempty"`

	Unknown Unknown `json:"-"`
}

// Attempt is one ended attempt in a record's history.
type Attempt struct {
	Number   int     `json:"n"`
	Consumer string  `json:"by,omitempty"`
	Due      Time    `json:"due"`
	Started  Time    `json:"start"`
	Ended    Time    `json:"end"`
	Outcome  Outcome `json:"outcome"`
	Error    string  `json:"error,omitempty"`
	// NoHandler says that it was snoozed because its kind had no handler.
	NoHandler bool `json:"no_handler,omitempty"`

	Unknown Unknown `json:"-"`
}

// Finished reports whether the task will not run again by itself.
func (r *Record) Finished() bool { return r.Event == Dead || r.Retained() }

// Retained reports whether the record is kept only until its retention ends.
func (r *Record) Retained() bool { return r.Event == Done || r.Event == Cancelled }

// Entry returns the entry that the record has in Due while its task waits.
func (r *Record) Entry(id string) Entry {
	return Entry{IndexEntry: NewIndexEntry(r.Due, id), Group: r.Group, Priority: r.Priority, Stamp: r.Stamp, NotAfter: r.NotAfter}
}

// Encode returns the record's stored bytes.
func (r *Record) Encode() []byte {
	return withPayload(encode(*r, r.Unknown), r.Payload)
}

// withPayload joins a line of JSON and a payload.
func withPayload(head, payload []byte) []byte { return slices.Concat(head, []byte{'\n'}, payload) }

// DecodeRecord is the inverse of [Record.Encode]. The payload shares value's
// memory. A record with an unknown event is that of an unfinished task.
func DecodeRecord(value []byte) (Record, error) {
	head, payload, found := bytes.Cut(value, []byte{'\n'})
	r, unknown, err := decode[Record](head)
	switch {
	case err != nil:
		return Record{}, err
	case !found:
		return Record{}, errors.New("no line break before the payload")
	case r.Event == "":
		return Record{}, errors.New("no event")
	case !r.Finished() && (r.Due <= 0 || r.MaxAttempts <= 0 || r.Timeout <= 0):
		return Record{}, errors.New("no due time, attempt limit or timeout")
	}
	r.Unknown = unknown
	if len(payload) > 0 {
		r.Payload = payload
	}
	return r, nil
}

// Summary returns a stored record that has several attempts with only the last, and with no payload.
// That decodes in a fraction of the time. The texts that it looks for cannot be inside a JSON
// string, where every quote has a backslash.
func Summary(value []byte) []byte {
	head, _, found := bytes.Cut(value, []byte{'\n'})
	before, history, _ := bytes.Cut(head, []byte(`"history":[`))
	last := bytes.LastIndex(history, []byte(`},{"n":`))
	if !found || last < 0 {
		return value
	}
	return slices.Concat(before, []byte(`"history":[`), history[last+len("},"):], []byte{'\n'})
}

// StoredSize returns the bytes that a text takes in a record. JSON needs six for some
// characters, such as "<".
func StoredSize(text string) int {
	if text == "" {
		return 0
	}
	quoted, _ := json.Marshal(text) // which cannot fail for a string
	return len(quoted) - len(`""`)
}
