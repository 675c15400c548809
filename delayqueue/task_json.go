package delayqueue

import (
	"cmp"
	"encoding/json"
	"fmt"
	"time"

	"github.com/delayq/delayq/delayqueue/internal/wire"
)

// MarshalJSON writes the fields in snake case. The payload is the string
// "payload", or "payload_base64" if it is not UTF-8. A result or a checkpoint is written in the
// same way, if there is one.
func (t Task) MarshalJSON() ([]byte, error) { return json.Marshal(t.wire()) }

func (t Task) wire() wire.Task[Attempt] {
	out := wire.Task[Attempt]{
		ID: t.ID, Queue: t.Queue, Kind: t.Kind, Payload: wire.PayloadOf(t.Payload), Headers: t.Headers, State: string(t.State),
		Group: t.Group, Priority: t.Priority, WaitsFor: t.WaitsFor,
		Reason: string(t.Reason), Due: t.Due, ScheduledFor: t.ScheduledFor, NotAfter: t.NotAfter,
		Attempt: t.Attempt, MaxAttempts: t.MaxAttempts, Timeout: t.Timeout.String(),
		Consumer: t.Consumer, Started: t.Started, Token: t.Token, Origin: t.Origin,
		Revision: t.Revision, History: t.History,
	}
	out.Checkpoint, out.CheckpointBase64 = wire.TextOrBinary(t.Checkpoint)
	out.Result, out.ResultBase64 = wire.TextOrBinary(t.Result)
	if out.Headers == nil {
		out.Headers = map[string]string{}
	}
	if out.History == nil {
		out.History = []Attempt{}
	}
	return out
}

// MarshalJSON writes the task's fields, and beside them "receipt" and "deadline".
func (d Delivery) MarshalJSON() ([]byte, error) {
	return json.Marshal(wire.Delivery[Attempt]{Task: cmp.Or(d.Task, new(Task)).wire(), Receipt: d.Receipt, Deadline: d.Deadline})
}

// UnmarshalJSON reads what [Task.MarshalJSON] writes.
func (t *Task) UnmarshalJSON(data []byte) error {
	in := wire.Task[Attempt]{Timeout: "0"}
	if err := json.Unmarshal(data, &in); err != nil {
		return err
	}
	timeout, err := time.ParseDuration(in.Timeout)
	if err != nil {
		return fmt.Errorf("timeout: %w", err)
	}
	*t = Task{
		ID: in.ID, Queue: in.Queue, Kind: in.Kind, Payload: in.Bytes(), State: State(in.State),
		Group: in.Group, Priority: in.Priority, WaitsFor: in.WaitsFor,
		Reason: Reason(in.Reason), Due: in.Due, ScheduledFor: in.ScheduledFor, NotAfter: in.NotAfter,
		Attempt: in.Attempt, MaxAttempts: in.MaxAttempts, Timeout: timeout,
		Consumer: in.Consumer, Started: in.Started, Token: in.Token, Origin: in.Origin,
		Checkpoint: wire.Bytes(in.Checkpoint, in.CheckpointBase64), Result: wire.Bytes(in.Result, in.ResultBase64),
		Revision: in.Revision,
	}
	if len(in.Headers) > 0 {
		t.Headers = in.Headers
	}
	if len(in.History) > 0 {
		t.History = in.History
	}
	return nil
}
