package delayqueue

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/delayq/delayq/delayqueue/internal/layout"
	"github.com/delayq/delayq/delayqueue/internal/ledger"
	"github.com/delayq/delayq/delayqueue/internal/limit"
	"github.com/delayq/delayq/delayqueue/internal/schedule"
	"github.com/delayq/delayq/delayqueue/internal/state"
)

// exportVersion rises when an older program could not import a file's tasks and schedules. It
// refuses a line of a type that it does not know, and ignores such a field.
const exportVersion = 1

// The types of an export's lines.
const (
	lineFirst    = "delayq-export"
	lineTask     = "task"
	lineSchedule = "schedule"
	// lineExtended is an extended schedule. It is read as a lineSchedule. Release 1 refuses it, with
	// an error that quotes this type.
	lineExtended = "schedule-of-release-2"
	lineLast     = "end"
)

// exportLine is one line of an export. Type says which other fields it has.
type exportLine struct {
	Type string `json:"type"`

	Version  int       `json:"version,omitempty"`
	Queue    string    `json:"queue,omitempty"`
	Exported time.Time `json:"exported,omitzero"`
	// GroupRules go as they are stored, by pattern.
	GroupRules map[string]layout.GroupRule `json:"group_rules,omitempty"`
	// ScheduleSets has the version of each set of schedules, by name.
	ScheduleSets map[string]int64 `json:"schedule_sets,omitempty"`
	// Defaults go as they are stored.
	Defaults layout.Defaults `json:"defaults,omitzero"`

	// Crashes, Stamp, Held and First are what a record has and a Task does not show.
	Task    *Task       `json:"task,omitempty"`
	Crashes int         `json:"crashes,omitempty"`
	Stamp   layout.Time `json:"stamp,omitempty"`
	Held    bool        `json:"held,omitempty"`
	First   layout.Time `json:"first,omitempty"`

	// A schedule goes as it is stored, with its details and its payload beside it.
	Name     string           `json:"name,omitempty"`
	Schedule *layout.Schedule `json:"schedule,omitempty"`
	Details  layout.Details   `json:"details,omitzero"`
	Payload  []byte           `json:"payload_base64,omitempty"`

	// SHA256 covers every earlier line, without its line break.
	Tasks  *int   `json:"tasks,omitempty"`
	SHA256 string `json:"sha256,omitempty"`
}

// taskLine returns the line for a task that is unfinished or dead.
func (q *Queue) taskLine(s ledger.Snapshot) exportLine {
	held := s.Group != "" && s.HeldGroup() == s.Group && s.Unfinished()
	if s.Running() {
		s.Token, s.Fired = 0, true // a claim means nothing in another store
	}
	if s.Damage != nil { // it goes as its first claim would have left it
		now := q.ledger.Now()
		s.Event, s.At, s.Due, s.ScheduledFor = layout.Dead, now, now, now
		s.History = []layout.Attempt{{Number: 1, Due: now, Ended: now, Outcome: layout.OutcomeFailed, Error: s.Damage.Error()}}
	}
	return exportLine{Type: lineTask, Task: q.task(s), Crashes: s.Crashes, Stamp: s.Stamp, Held: held, First: s.FirstEnqueued}
}

// checkTask checks a task's line against the limits of a stored task.
func (l exportLine) checkTask() error {
	t := l.Task
	switch {
	case t == nil:
		return errors.New("the line has no task")
	case t.State != StateScheduled && t.State != StateReady && t.State != StateDead:
		return fmt.Errorf("the state is %.40q, not scheduled, ready or dead", t.State)
	case layout.TimeOf(t.Due) <= 0:
		return errors.New("the task has no due time")
	case l.First < 0 || l.First.Std().After(time.Now().Add(state.MaxDelay)):
		return errors.New("the time of the first enqueue is not between 1970 and 100 years ahead")
	case l.Held && t.Group == "":
		return errors.New("the task is held, and has no group")
	case len(t.History) > state.MaxHistory:
		return fmt.Errorf("the history has %d attempts, and the limit is %d", len(t.History), state.MaxHistory)
	}
	request := Request{
		Kind: t.Kind, Payload: t.Payload, Headers: t.Headers, Group: t.Group, Priority: t.Priority,
		At: t.Due, MaxAttempts: t.MaxAttempts, Timeout: t.Timeout,
	}
	return cmp.Or(checkID(t.ID), request.Validate(), limit.Output("checkpoint", t.Checkpoint),
		limit.NotNegative("the attempt", t.Attempt), limit.NotNegative("the stamp", int64(l.Stamp)))
}

// record is the inverse of [Queue.taskLine].
func (l exportLine) record() layout.Record {
	t, builtIn := l.Task, layout.BuiltIn()
	r := Request{
		Kind: t.Kind, Payload: t.Payload, Headers: t.Headers, Group: t.Group, Priority: t.Priority,
		At: t.ScheduledFor, NotAfter: t.NotAfter,
		MaxAttempts: cmp.Or(t.MaxAttempts, builtIn.MaxAttempts), Timeout: cmp.Or(t.Timeout, builtIn.Timeout),
	}.record()
	r.Due, r.Attempts, r.Crashes = layout.TimeOf(t.Due), t.Attempt, l.Crashes
	r.Stamp, r.Held, r.FirstEnqueued, r.Checkpoint = l.Stamp, l.Held, l.First, layout.Bytes(t.Checkpoint)
	if t.State == StateDead {
		r.Event = layout.Dead
	}
	for _, a := range t.History {
		r.History = append(r.History, layout.Attempt{
			Number: a.Number, Consumer: a.Consumer,
			Due: layout.TimeOf(a.Due), Started: layout.TimeOf(a.Started), Ended: layout.TimeOf(a.Ended),
			Outcome: layout.Outcome(a.Outcome), Error: a.Error,
		})
	}
	return r
}

// checkGroupRules checks the first line's rules against the limits of stored ones.
func (l exportLine) checkGroupRules() error {
	if len(l.GroupRules) > MaxGroupRules {
		return fmt.Errorf("there are %d rules of groups, and the limit is %d", len(l.GroupRules), MaxGroupRules)
	}
	for pattern, r := range l.GroupRules {
		err := GroupRule{Pattern: pattern, Concurrency: r.Concurrency, Rate: r.Rate, Ordered: r.Ordered}.validate()
		if r.PauseOnly && r != (layout.GroupRule{Paused: true, PauseOnly: true}) {
			err = errors.New("it is marked as only a pause, and is not")
		}
		if err != nil {
			return fmt.Errorf("the rule for %.80q: %s", pattern, limit.Reason(err))
		}
	}
	return nil
}

// checkScheduleSets checks the first line's sets against the limits of stored ones.
func (l exportLine) checkScheduleSets() error {
	for name, version := range l.ScheduleSets {
		if err := (ScheduleSet{Name: name, Version: version}).checkHead(); err != nil {
			return err
		}
	}
	return nil
}

func scheduleLine(s schedule.Schedule) exportLine {
	line := exportLine{Type: lineSchedule, Name: s.Name, Schedule: &s.Schedule, Details: s.Details, Payload: s.Payload}
	if s.Extended {
		line.Type = lineExtended
	}
	return line
}

// definition checks a schedule's line against the limits of a stored one, and returns its rule.
func (l exportLine) definition() (schedule.Definition, error) {
	if l.Schedule == nil {
		return schedule.Definition{}, errors.New("the line has no schedule")
	}
	rule := l.Schedule.Rule
	rule.Payload, rule.Details = l.Payload, l.Details
	d, err := publicSchedule(l.Name, schedule.AsGiven(rule)).definition()
	if err == nil && (d.MaxAttempts != rule.MaxAttempts || d.Timeout != rule.Timeout) {
		return d, errors.New("the schedule has no attempt limit or timeout")
	}
	d.Details.Set = l.Details.Set
	return d, cmp.Or(err, ScheduleSet{Name: l.Details.Set}.checkHead())
}
