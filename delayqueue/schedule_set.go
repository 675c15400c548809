package delayqueue

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/delayq/delayq/delayqueue/internal/limit"
	"github.com/delayq/delayq/delayqueue/internal/schedule"
)

const (
	// DefaultSet is the name of a [ScheduleSet] that is given none.
	DefaultSet = "default"
	// MaxSetSchedules is the most schedules in one [ScheduleSet].
	MaxSetSchedules = 100_000

	maxProblemsShown = 10
)

// ErrEmptySet means that pruning was refused, because it would delete all of a set's
// schedules. See [ApplyOptions.AllowEmpty]. It matches [ErrInvalid].
var ErrEmptySet = fmt.Errorf("%w: the list has no schedules, so pruning would delete all that the set owns", ErrInvalid)

// ScheduleSet is the schedules that one program or file owns. See [Queue.ApplySchedules].
type ScheduleSet struct {
	// Name is like a schedule's. The default is [DefaultSet].
	Name string
	// Version should rise with each change to the list, as a build number does. It cannot be negative.
	Version   int64
	Schedules []Schedule
}

// ApplyOptions are the settings of [Queue.ApplySchedules].
type ApplyOptions struct {
	_ [0]func() // not comparable, so that it can gain any field

	// Prune deletes the schedules that the set owns and no longer lists.
	Prune bool
	// AllowEmpty lets Prune go ahead with a list that has no schedules.
	AllowEmpty bool
	// ResetVersion applies the list even if the set has a higher version, and lowers that to the list's. It
	// corrects a version that was given by mistake. A replica that sets it can undo a deployment.
	ResetVersion bool
	// DryRun works out the result, and writes nothing.
	DryRun bool
}

// ApplyResult says what [Queue.ApplySchedules] did, or would do in a dry run.
type ApplyResult struct {
	Set string `json:"set"`
	// Version is the set's version after the call. To only read it, apply a [ScheduleSet] that has
	// nothing but the name, in a dry run.
	Version int64 `json:"version"`
	// Outdated says that the list was not applied, because the set has a higher version, or because another
	// call began to apply a different list. In the second case, some schedules may have been written.
	// Schedules is then empty.
	Outdated bool `json:"outdated"`
	// Schedules are those of the list in its order, and then the set's other ones by name.
	Schedules []AppliedSchedule `json:"schedules" nullable:"false"`
}

// ApplyAction is what applying a set does to one schedule.
type ApplyAction string

// The actions of an [AppliedSchedule].
const (
	// ApplyAdded is for a name that was free.
	ApplyAdded ApplyAction = "added"
	// ApplyChanged is for a schedule that differed from the list, or that was in no set.
	ApplyChanged ApplyAction = "changed"
	// ApplyUnchanged is for a schedule that matched the list.
	ApplyUnchanged ApplyAction = "unchanged"
	// ApplyPruned is for a schedule that is no longer listed, and was deleted.
	ApplyPruned ApplyAction = "pruned"
	// ApplyKept is for a schedule that is no longer listed, and stays because Prune was not set.
	ApplyKept ApplyAction = "kept"
)

// AppliedSchedule is one schedule of an [ApplyResult].
type AppliedSchedule struct {
	Name   string      `json:"name"`
	Action ApplyAction `json:"action" doc:"added, changed, unchanged, pruned, or kept if it is no longer listed and was not pruned"`
	// Fields are the JSON names of what changed.
	Fields []string `json:"fields,omitempty" nullable:"false"`
	// The rest is as in [ScheduleInfo]. For a pruned schedule, it is as it was before.
	Zone    string      `json:"zone"`
	Next    []time.Time `json:"next,omitempty" nullable:"false"`
	Paused  bool        `json:"paused,omitempty"`
	Ended   bool        `json:"ended,omitempty"`
	Warning string      `json:"warning,omitempty"`
}

// SetError lists the schedules of a [ScheduleSet] that are refused. It matches [ErrInvalid].
type SetError struct {
	// Problems are in the order of the list.
	Problems []SetProblem
}

// SetProblem is what is wrong with one schedule of a list.
type SetProblem struct {
	// Index is the schedule's place in the list, from 0.
	Index int
	Name  string
	// Message gives the cause and the remedy.
	Message string
}

// Error names the first ten problems.
func (e *SetError) Error() string {
	var parts []string
	for _, p := range e.Problems[:min(len(e.Problems), maxProblemsShown)] {
		parts = append(parts, fmt.Sprintf("schedules[%d] (%.80q): %s", p.Index, p.Name, p.Message))
	}
	if rest := len(e.Problems) - len(parts); rest > 0 {
		parts = append(parts, fmt.Sprintf("and %d more", rest))
	}
	return fmt.Sprintf("%v: %s", ErrInvalid, strings.Join(parts, "\n"))
}

// Unwrap returns [ErrInvalid].
func (e *SetError) Unwrap() error { return ErrInvalid }

func (e *SetError) add(index int, name string, err error) {
	e.Problems = append(e.Problems, SetProblem{Index: index, Name: name, Message: limit.Reason(err)})
}

// orNil returns no error if there is no problem.
func (e *SetError) orNil() error {
	if len(e.Problems) == 0 {
		return nil
	}
	return e
}

// Validate makes the checks of [Queue.ApplySchedules] that need no store. The error matches
// [ErrInvalid], and is a [*SetError] if schedules are at fault.
func (set ScheduleSet) Validate() error {
	_, err := set.definitions()
	return err
}

func (set ScheduleSet) name() string { return cmp.Or(set.Name, DefaultSet) }

func (set ScheduleSet) checkHead() error {
	if len(set.Schedules) > MaxSetSchedules {
		return fmt.Errorf("%w: the set has %d schedules, and the limit is %d; split it into several sets", ErrInvalid, len(set.Schedules), MaxSetSchedules)
	}
	return cmp.Or(limit.Name("set", set.name()), limit.NotNegative("the version", set.Version))
}

// definitions checks the whole set, and returns its schedules as they are stored.
func (set ScheduleSet) definitions() ([]schedule.Definition, error) {
	if err := set.checkHead(); err != nil {
		return nil, err
	}
	var refused SetError
	definitions, seen := make([]schedule.Definition, len(set.Schedules)), make(map[string]bool, len(set.Schedules))
	for i, s := range set.Schedules {
		d, err := s.definition()
		if seen[s.Name] && s.Name != "" {
			refused.add(i, s.Name, errors.New("an earlier schedule of the list has this name; give each its own"))
		}
		if err != nil {
			refused.add(i, s.Name, err)
		}
		d.Details.Set = set.name()
		definitions[i], seen[s.Name] = d, true
	}
	return definitions, refused.orNil()
}
