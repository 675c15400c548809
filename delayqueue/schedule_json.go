package delayqueue

import (
	"encoding/json"
	"time"
)

// scheduleJSON is a schedule as the command line prints it.
type scheduleJSON struct {
	Name    string        `json:"name"`
	Queue   string        `json:"queue"`
	Expr    string        `json:"expr"`
	Zone    string        `json:"zone"`
	Missed  MissedPolicy  `json:"missed"`
	Overlap OverlapPolicy `json:"overlap"`
	Kind    string        `json:"kind"`
	payloadJSON
	Headers     map[string]string `json:"headers"`
	MaxAttempts int               `json:"max_attempts"`
	Timeout     string            `json:"timeout"`
	Paused      bool              `json:"paused"`
	Next        []time.Time       `json:"next"`
	LastTick    time.Time         `json:"last_tick,omitzero"`
	LastTask    *Task             `json:"last_task,omitempty"`
	NotRun      int64             `json:"not_run"`
	Skips       []Skip            `json:"skips"`
}

// MarshalJSON writes the fields in snake case, and those of the task as
// [Task.MarshalJSON] does.
func (s ScheduleInfo) MarshalJSON() ([]byte, error) {
	out := scheduleJSON{
		Name: s.Name, Queue: s.Queue, Expr: s.Expr, Zone: s.Zone, Missed: s.Missed, Overlap: s.Overlap,
		Kind: s.Task.Kind, payloadJSON: encodePayload(s.Task.Payload), Headers: s.Task.Headers,
		MaxAttempts: s.Task.MaxAttempts, Timeout: s.Task.Timeout.String(),
		Paused: s.Paused, Next: append([]time.Time{}, s.Next...), LastTick: s.LastTick, LastTask: s.LastTask,
		NotRun: s.NotRun, Skips: append([]Skip{}, s.Skips...),
	}
	if out.Headers == nil {
		out.Headers = map[string]string{}
	}
	return json.Marshal(out)
}
