package doctor

import (
	"errors"
	"fmt"

	"github.com/delayq/delayq/backend"
)

// Level says how a finding bears on the queues.
type Level string

// The levels of a finding.
const (
	LevelOK Level = "ok"
	// LevelUnknown means that the store does not tell.
	LevelUnknown Level = "unknown"
	// LevelWarning means that tasks are late or at risk.
	LevelWarning Level = "warning"
	// LevelFailure means that tasks cannot be stored or will not run, or that the check
	// itself could not be done.
	LevelFailure Level = "failure"
)

// Topic is what a finding is about.
type Topic string

// The topics, in the order of a report. Those from TopicOverdue on come once or more for
// each queue.
const (
	TopicSettings     Topic = "settings"
	TopicReachability Topic = "reachability"
	TopicPermissions  Topic = "permissions"
	TopicVersion      Topic = "version"
	TopicAlarms       Topic = "alarms"
	TopicSpace        Topic = "space"
	TopicClock        Topic = "clock"
	TopicHistory      Topic = "history"
	TopicOverdue      Topic = "overdue"
	TopicConsumers    Topic = "consumers"
	TopicSchedules    Topic = "schedules"
	TopicGroups       Topic = "groups"
	TopicLeases       Topic = "leases"
	TopicIndex        Topic = "index"
	TopicRetention    Topic = "retention"
)

// Finding is the result of one check. Its texts are for people, and may change.
type Finding struct {
	Topic   Topic  `json:"topic"`
	Level   Level  `json:"level"`
	Queue   string `json:"queue,omitempty"`
	Summary string `json:"summary"`
	// Remedy is set for every warning and failure.
	Remedy string `json:"remedy,omitempty"`
	// Err is what kept the check from being done, if anything did.
	Err error `json:"-"`
}

// Report is what [Check] found. It is never empty.
type Report []Finding

// Failures counts the findings at level [LevelFailure].
func (r Report) Failures() int {
	n := 0
	for _, finding := range r {
		if finding.Level == LevelFailure {
			n++
		}
	}
	return n
}

// found returns a finding at level [LevelOK], until it is raised.
func found(topic Topic, format string, args ...any) Finding {
	return Finding{Topic: topic, Level: LevelOK, Summary: fmt.Sprintf(format, args...)}
}

func unknown(topic Topic, summary string) Finding {
	return Finding{Topic: topic, Level: LevelUnknown, Summary: summary}
}

func (f Finding) raise(level Level, remedy string) Finding {
	f.Level, f.Remedy = level, remedy
	return f
}

// failed is the finding of a check that met an error.
func failed(topic Topic, err error) Finding {
	remedy := "Check the store's address, and that it is running and has a quorum. 'delayq serve' starts one on this machine."
	switch {
	case errors.Is(err, backend.ErrInvalid):
		remedy = "Correct the setting."
	case errors.Is(err, backend.ErrDenied):
		remedy = "Check the login, and let it read and write the prefix. If it is confined to one queue, name that queue."
	case errors.Is(err, backend.ErrNewerFormat):
		remedy = "Upgrade delayq."
	case errors.Is(err, backend.ErrFull):
		remedy = "Make room in the store; see the findings on alarms and space."
	}
	return Finding{Topic: topic, Level: LevelFailure, Summary: err.Error(), Remedy: remedy, Err: err}
}
