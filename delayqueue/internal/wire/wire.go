// Package wire is the JSON form of tasks and schedules, which the command line
// prints and the HTTP API describes. The type parameters stand for public types,
// which this package cannot import.
//
// It also has the rules for reading a payload from the JSON that users write.
package wire

import (
	"cmp"
	"time"
	"unicode/utf8"
)

// Task is a task whose history is of Attempt.
type Task[Attempt any] struct {
	ID    string `json:"id"`
	Queue string `json:"queue"`
	Kind  string `json:"kind"`
	Payload
	Headers          map[string]string `json:"headers"`
	Group            string            `json:"group,omitempty"`
	Priority         int               `json:"priority,omitempty"`
	State            string            `json:"state" doc:"scheduled, ready, running, done, cancelled or dead"`
	Reason           string            `json:"reason,omitempty" doc:"Why a waiting task is not running; only when one task is read, or a list is asked for waits_for"`
	WaitsFor         string            `json:"waits_for,omitempty" doc:"The ID of the task that an ordered group must finish first; only when one task is read, or a list is asked for it"`
	Due              time.Time         `json:"due,omitzero" doc:"When the present attempt is or was due"`
	ScheduledFor     time.Time         `json:"scheduled_for,omitzero" doc:"The time that was asked for, which retries leave alone"`
	NotAfter         time.Time         `json:"not_after,omitzero"`
	Attempt          int               `json:"attempt" doc:"The running attempt's number from 1, or else how many are used"`
	MaxAttempts      int               `json:"max_attempts"`
	Timeout          string            `json:"timeout"`
	Consumer         string            `json:"consumer,omitempty"`
	Started          time.Time         `json:"started,omitzero"`
	Token            int64             `json:"token,omitempty" doc:"The running attempt's fencing token"`
	Origin           string            `json:"origin,omitempty" doc:"While it runs: tells it from other tasks that have had its ID. Retries keep it"`
	Checkpoint       string            `json:"checkpoint,omitempty" doc:"The last that an attempt has stored. A task that is done has none"`
	CheckpointBase64 []byte            `json:"checkpoint_base64,omitempty" doc:"In place of a checkpoint that is not UTF-8"`
	Result           string            `json:"result,omitempty" doc:"What was stored with the task's success"`
	ResultBase64     []byte            `json:"result_base64,omitempty" doc:"In place of a result that is not UTF-8"`
	Revision         int64             `json:"revision"`
	History          []Attempt         `json:"history" nullable:"false" doc:"The last ten attempts that have ended, oldest first; only the last while the store is short of space"`
}

// Delivery is a task that was received.
type Delivery[Attempt any] struct {
	Task[Attempt]
	Receipt  string    `json:"receipt" doc:"For ack, nack and extend, at any server"`
	Deadline time.Time `json:"deadline" doc:"When the attempt fails, unless it is answered or extended"`
}

// Schedule is a schedule whose last task is a Task, and whose skips are of Skip.
type Schedule[Task, Skip any] struct {
	Name    string    `json:"name"`
	Queue   string    `json:"queue"`
	Expr    string    `json:"expr"`
	Zone    string    `json:"zone"`
	Dialect string    `json:"dialect,omitempty"`
	Start   time.Time `json:"start,omitzero"`
	End     time.Time `json:"end,omitzero"`
	Jitter  string    `json:"jitter,omitempty"`
	Missed  string    `json:"missed"`
	Overlap string    `json:"overlap"`
	Kind    string    `json:"kind"`
	Payload
	Headers       map[string]string `json:"headers"`
	Group         string            `json:"group,omitempty"`
	Priority      int               `json:"priority,omitempty"`
	MaxAttempts   int               `json:"max_attempts"`
	Timeout       string            `json:"timeout"`
	Set           string            `json:"set,omitempty" doc:"The set that owns it"`
	Paused        bool              `json:"paused"`
	Ended         bool              `json:"ended,omitempty" doc:"No tick is left, because of its end or its years"`
	Warning       string            `json:"warning,omitempty" doc:"The expression probably means something else to its author"`
	Next          []time.Time       `json:"next" nullable:"false" doc:"The next three ticks"`
	Offset        string            `json:"offset,omitempty" doc:"How long after each tick its task is due, because of jitter"`
	Overdue       int               `json:"overdue,omitempty" doc:"How many past ticks have been neither run nor counted in not_run; 1000 means at least that many"`
	OverdueReason string            `json:"overdue_reason,omitempty" doc:"no_consumer, old_leader or overlap. Absent if the leader is only late"`
	LastTick      time.Time         `json:"last_tick,omitzero"`
	LastTask      *Task             `json:"last_task,omitempty" doc:"Only when one schedule is read, or a list is asked for it"`
	NotRun        int64             `json:"not_run" doc:"How many ticks made no task"`
	Skips         []Skip            `json:"skips" nullable:"false" doc:"The last ten runs of such ticks"`
}

// Payload has a payload in one of its two fields.
type Payload struct {
	Text   *string `json:"payload,omitempty" nullable:"false"`
	Binary []byte  `json:"payload_base64,omitempty" doc:"In place of a payload that is not UTF-8"`
}

// PayloadOf chooses the field. An empty payload is empty text.
func PayloadOf(payload []byte) Payload {
	text, binary := TextOrBinary(payload)
	if binary != nil {
		return Payload{Binary: binary}
	}
	return Payload{Text: &text}
}

// Bytes is the inverse of [PayloadOf]. An empty payload is nil.
func (p Payload) Bytes() []byte { return Bytes(*cmp.Or(p.Text, new("")), p.Binary) }

// TextOrBinary returns data as text if it is UTF-8, and otherwise as it is.
func TextOrBinary(data []byte) (text string, binary []byte) {
	if utf8.Valid(data) {
		return string(data), nil
	}
	return "", data
}

// Bytes is the inverse of [TextOrBinary].
func Bytes(text string, binary []byte) []byte {
	if text != "" {
		return []byte(text)
	}
	return binary
}

// Settings is the JSON of a queue's settings. Stored is the type that says which of them are stored.
type Settings[Stored any] struct {
	Queue       string `json:"queue"`
	MaxAttempts int    `json:"max_attempts" doc:"For a task that has none"`
	Timeout     string `json:"timeout" doc:"For a task that has none"`
	Retention   string `json:"retention" doc:"How long a done or cancelled task can still be read"`
	MaxRetained int    `json:"max_retained" doc:"The most done and cancelled tasks that the queue keeps"`
	Stored      Stored `json:"stored" doc:"Which values the queue has stored. The others are built in"`
	Paused      bool   `json:"paused"`
	Deleting    bool   `json:"deleting" doc:"A delete is under way, or was interrupted"`
}
