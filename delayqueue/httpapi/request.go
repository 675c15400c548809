package httpapi

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"time"

	"github.com/delayq/delayq/delayqueue"
	"github.com/delayq/delayq/delayqueue/httpapi/internal/field"
	"github.com/delayq/delayq/delayqueue/internal/wire"
	"github.com/delayq/delayq/delayqueue/when"
)

// newTask is a task to enqueue.
type newTask struct {
	ID string `json:"id,omitempty" doc:"Up to 256 bytes with no control characters; a UUID by default"`
	field.Work
	field.Timing
	NotAfter string              `json:"not_after,omitempty" doc:"The last time to start: a time, or a duration from now"`
	IfExists delayqueue.IfExists `json:"if_exists,omitempty" enum:"refuse_unfinished,replace,refuse_any" doc:"What to do if the ID is taken; refuse_unfinished by default"`
}

func (t newTask) request(trace field.Trace) (delayqueue.Request, error) {
	r, workErr := requestOf(t.Work)
	due, dueErr := dueTime(t.Timing)
	notAfter, notAfterErr := readTime("not_after", t.NotAfter, when.TimeOrAfter)
	r.ID, r.At, r.NotAfter, r.IfExists = t.ID, due, notAfter, t.IfExists
	r.Headers = withTrace(r.Headers, trace)
	return r, cmp.Or(workErr, dueErr, notAfterErr)
}

func requestOf(w field.Work) (delayqueue.Request, error) {
	payload, payloadErr := payloadOf(w)
	timeout, timeoutErr := readDuration("timeout", w.Timeout)
	r := delayqueue.Request{
		Kind: w.Kind, Payload: payload, Headers: w.Headers, Group: w.Group, Priority: w.Priority, MaxAttempts: w.MaxAttempts, Timeout: timeout,
	}
	return r, cmp.Or(payloadErr, timeoutErr)
}

func payloadOf(w field.Work) ([]byte, error) {
	switch {
	case w.Payload == nil || string(w.Payload) == "null":
		return w.PayloadBase64, nil
	case w.PayloadBase64 != nil:
		return nil, invalid("payload", errors.New("give payload or payload_base64, not both"))
	default:
		return wire.TextOf(w.Payload)
	}
}

// withTrace adds a request's trace context to a task that brings none of its own.
func withTrace(headers map[string]string, trace field.Trace) map[string]string {
	if trace.Parent == "" || headers["traceparent"] != "" {
		return headers
	}
	traced := map[string]string{"traceparent": trace.Parent}
	if trace.State != "" {
		traced["tracestate"] = trace.State
	}
	maps.Copy(traced, headers)
	return traced
}

// dueTime is zero if neither field is set.
func dueTime(t field.Timing) (time.Time, error) {
	switch {
	case t.Delay == "":
		return readTime("due", t.Due, func(text string, zone *time.Location, _ time.Time) (time.Time, error) { return when.Time(text, zone) })
	case t.Due != "":
		return time.Time{}, invalid("due", errors.New("give delay or due, not both"))
	}
	delay, err := readDuration("delay", t.Delay)
	return time.Now().Add(delay), err
}

func filterOf(f field.Filter) (delayqueue.Filter, error) {
	since, sinceErr := readTime("since", f.Since, when.TimeOrAgo)
	until, untilErr := readTime("until", f.Until, when.TimeOrAgo)
	filter := delayqueue.Filter{
		State: delayqueue.State(f.State), Kind: f.Kind, IDPrefix: f.IDPrefix, Group: f.Group, Priority: f.Priority.Pointer(), Since: since, Until: until,
	}
	return filter, cmp.Or(sinceErr, untilErr)
}

// maxTimeBytes is far more than any time or duration needs. Megabytes of text would take
// seconds to parse.
const maxTimeBytes = 1 << 10

var errLongTime = fmt.Errorf("the limit of a time or a duration is %d bytes", maxTimeBytes)

// readDuration reads no text as zero.
func readDuration(name, text string) (time.Duration, error) {
	if len(text) > maxTimeBytes {
		return 0, invalid(name, errLongTime)
	}
	d, err := when.Duration(cmp.Or(text, "0"))
	if err != nil {
		return 0, invalid(name, err)
	}
	return d, nil
}

// readTime reads no text as the zero time, and nothing else.
func readTime(name, text string, parse func(string, *time.Location, time.Time) (time.Time, error)) (time.Time, error) {
	if text == "" {
		return time.Time{}, nil
	}
	if len(text) > maxTimeBytes {
		return time.Time{}, invalid(name, errLongTime)
	}
	at, err := parse(text, nil, time.Now())
	switch {
	case errors.Is(err, when.ErrNoZone):
		return at, invalid(name, errors.New("the time has no offset; add Z or one such as +02:00"))
	case err != nil:
		return at, invalid(name, err)
	case at.IsZero():
		return at, invalid(name, errors.New("the time is before 1970; leave it out to give none"))
	}
	return at, nil
}
