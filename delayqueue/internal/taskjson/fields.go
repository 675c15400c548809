// Package taskjson reads and writes a request as the JSON that POST /tasks takes. It links no
// HTTP router. The struct tags of its types are also the source of the OpenAPI document, and the
// types' names are those of the schemas.
package taskjson

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/delayq/delayq/delayqueue"
	"github.com/delayq/delayq/delayqueue/internal/wire"
	"github.com/delayq/delayq/delayqueue/when"
)

// NewTask is a task to enqueue.
type NewTask struct {
	ID string `json:"id,omitempty" doc:"Up to 256 bytes with no control characters; a UUID by default"`
	Work
	Timing
	NotAfter string              `json:"not_after,omitempty" doc:"The last time to start: a time, or a duration from now"`
	IfExists delayqueue.IfExists `json:"if_exists,omitempty" enum:"refuse_unfinished,replace,refuse_any" doc:"What to do if the ID is taken; refuse_unfinished by default"`
	MaxDelay string              `json:"max_delay,omitempty" doc:"Needs if_exists replace. Keeps the due time within this long of the first enqueue that has not yet run"`
}

// Work is what a task carries, and what a schedule gives each of its tasks.
type Work struct {
	Kind          string            `json:"kind,omitempty"`
	Payload       json.RawMessage   `json:"payload,omitempty" doc:"A string is stored as its text, and any other value as its JSON text, exactly as sent. Up to 512 KiB"`
	PayloadBase64 []byte            `json:"payload_base64,omitempty" doc:"In place of payload, for any bytes"`
	Headers       map[string]string `json:"headers,omitempty"`
	Group         string            `json:"group,omitempty" doc:"What the task is limited or kept in order with, such as a tenant. Up to 256 bytes with no control characters"`
	Priority      int               `json:"priority,omitempty" doc:"From -100 to 100; 0 by default. Among the tasks that are due, a higher one goes first"`
	MaxAttempts   int               `json:"max_attempts,omitempty" minimum:"1" doc:"By default the queue's, or else 25, or 3 for a schedule"`
	Timeout       string            `json:"timeout,omitempty" doc:"How long one attempt may take. By default the queue's, or else 30m"`
}

// Timing says when a task is due.
type Timing struct {
	Delay string `json:"delay,omitempty" example:"30m" doc:"A duration from now, such as 90s, 1h30m or 7d"`
	Due   string `json:"due,omitempty" doc:"In place of delay, an RFC 3339 time. A past one means now"`
}

// Request counts durations from now. At is zero if the task has neither a delay nor a due time.
func (t NewTask) Request(now time.Time) (delayqueue.Request, error) {
	r, workErr := t.Work.Request()
	due, dueErr := t.DueTime(now)
	notAfter, notAfterErr := ReadTime("not_after", t.NotAfter, now, when.TimeOrAfter)
	maxDelay, maxDelayErr := ReadDuration("max_delay", t.MaxDelay)
	r.ID, r.At, r.NotAfter, r.IfExists, r.MaxDelay = t.ID, due, notAfter, t.IfExists, maxDelay
	return r, cmp.Or(workErr, dueErr, notAfterErr, maxDelayErr)
}

// Request returns a request with no ID and no times.
func (w Work) Request() (delayqueue.Request, error) {
	payload, payloadErr := ReadBytes("payload", w.Payload, w.PayloadBase64)
	timeout, timeoutErr := ReadDuration("timeout", w.Timeout)
	r := delayqueue.Request{
		Kind: w.Kind, Payload: payload, Headers: w.Headers, Group: w.Group, Priority: w.Priority, MaxAttempts: w.MaxAttempts, Timeout: timeout,
	}
	return r, cmp.Or(payloadErr, timeoutErr)
}

// ReadBytes returns what a field holds, or else the field with its name and "_base64". A string stands
// for its text, and any other value for its JSON. The result is nil only if neither is given.
func ReadBytes(field string, value json.RawMessage, binary []byte) ([]byte, error) {
	switch {
	case value == nil || string(value) == "null":
		return binary, nil
	case binary != nil:
		return nil, Invalid(field, fmt.Errorf("give %s or %[1]s_base64, not both", field))
	default:
		return wire.TextOf(value)
	}
}

// DueTime counts a delay from now. It is zero if neither field is set.
func (t Timing) DueTime(now time.Time) (time.Time, error) {
	switch {
	case t.Delay == "":
		return ReadTime("due", t.Due, now, func(text string, zone *time.Location, _ time.Time) (time.Time, error) { return when.Time(text, zone) })
	case t.Due != "":
		return time.Time{}, Invalid("due", errors.New("give delay or due, not both"))
	}
	delay, err := ReadDuration("delay", t.Delay)
	return now.Add(delay), err
}

// Invalid returns the [delayqueue.ErrInvalid] for a field of a request.
func Invalid(field string, err error) error {
	return fmt.Errorf("%w: %s: %w", delayqueue.ErrInvalid, field, err)
}
