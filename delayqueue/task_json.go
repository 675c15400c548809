package delayqueue

import (
	"encoding/json"
	"fmt"
	"time"
	"unicode/utf8"
)

// taskJSON is a task as the command line prints it.
type taskJSON struct {
	ID    string `json:"id"`
	Queue string `json:"queue"`
	Kind  string `json:"kind"`
	payloadJSON
	Headers      map[string]string `json:"headers"`
	State        State             `json:"state"`
	Reason       Reason            `json:"reason,omitempty"`
	Due          time.Time         `json:"due,omitzero"`
	ScheduledFor time.Time         `json:"scheduled_for,omitzero"`
	NotAfter     time.Time         `json:"not_after,omitzero"`
	Attempt      int               `json:"attempt"`
	MaxAttempts  int               `json:"max_attempts"`
	Timeout      string            `json:"timeout"`
	Consumer     string            `json:"consumer,omitempty"`
	Started      time.Time         `json:"started,omitzero"`
	Token        int64             `json:"token,omitempty"`
	Revision     int64             `json:"revision"`
	History      []Attempt         `json:"history"`
}

// payloadJSON has a payload in one of its two fields.
type payloadJSON struct {
	Payload       *string `json:"payload,omitempty"`
	PayloadBase64 []byte  `json:"payload_base64,omitempty"`
}

func encodePayload(payload []byte) payloadJSON {
	if utf8.Valid(payload) {
		return payloadJSON{Payload: new(string(payload))}
	}
	return payloadJSON{PayloadBase64: payload}
}

// MarshalJSON writes the fields in snake case. The payload is the string
// "payload", or "payload_base64" if it is not UTF-8.
func (t Task) MarshalJSON() ([]byte, error) {
	out := taskJSON{
		ID: t.ID, Queue: t.Queue, Kind: t.Kind, payloadJSON: encodePayload(t.Payload), Headers: t.Headers, State: t.State,
		Reason: t.Reason, Due: t.Due, ScheduledFor: t.ScheduledFor, NotAfter: t.NotAfter,
		Attempt: t.Attempt, MaxAttempts: t.MaxAttempts, Timeout: t.Timeout.String(),
		Consumer: t.Consumer, Started: t.Started, Token: t.Token,
		Revision: t.Revision, History: t.History,
	}
	if out.Headers == nil {
		out.Headers = map[string]string{}
	}
	if out.History == nil {
		out.History = []Attempt{}
	}
	return json.Marshal(out)
}

// UnmarshalJSON reads what [Task.MarshalJSON] writes.
func (t *Task) UnmarshalJSON(data []byte) error {
	in := taskJSON{Timeout: "0"}
	if err := json.Unmarshal(data, &in); err != nil {
		return err
	}
	timeout, err := time.ParseDuration(in.Timeout)
	if err != nil {
		return fmt.Errorf("timeout: %w", err)
	}
	*t = Task{
		ID: in.ID, Queue: in.Queue, Kind: in.Kind, Payload: in.PayloadBase64, State: in.State,
		Reason: in.Reason, Due: in.Due, ScheduledFor: in.ScheduledFor, NotAfter: in.NotAfter,
		Attempt: in.Attempt, MaxAttempts: in.MaxAttempts, Timeout: timeout,
		Consumer: in.Consumer, Started: in.Started, Token: in.Token,
		Revision: in.Revision,
	}
	if in.Payload != nil && *in.Payload != "" {
		t.Payload = []byte(*in.Payload)
	}
	if len(in.Headers) > 0 {
		t.Headers = in.Headers
	}
	if len(in.History) > 0 {
		t.History = in.History
	}
	return nil
}
