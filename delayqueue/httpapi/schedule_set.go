package httpapi

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"slices"

	"github.com/delayq/delayq/delayqueue"
	"github.com/delayq/delayq/delayqueue/internal/limit"
	"github.com/delayq/delayq/delayqueue/internal/taskjson"
)

// maxSetMemory bounds the payloads and headers of a set once they are decoded. Small headers take
// many times more memory than their JSON, and a set cannot be applied in parts.
const maxSetMemory = 2 * maxBatchBytes

var (
	errEmptySet = fmt.Errorf(`%w; send "allow_empty": true if you mean that`, delayqueue.ErrEmptySet)
	errLargeSet = taskjson.Invalid("schedules", fmt.Errorf(
		"their payloads and headers take more memory than the limit of %d MiB; split them into several sets", maxSetMemory>>20))
)

// scheduleSet holds fewer than [delayqueue.MaxSetSchedules], since each schedule takes far more
// memory than its share of the body.
type scheduleSet struct {
	Schedules    []encodedSchedule `json:"schedules" maxItems:"20000" nullable:"false" doc:"All the schedules that the set should have"`
	Version      int64             `json:"version,omitempty" minimum:"0" doc:"Should rise with each change to the list. One below the set's changes nothing, and the answer says outdated"`
	Prune        bool              `json:"prune,omitempty" doc:"Delete the schedules that the set owns and no longer lists"`
	AllowEmpty   bool              `json:"allow_empty,omitempty" doc:"Needed to prune with an empty list"`
	ResetVersion bool              `json:"reset_version,omitempty" doc:"Apply the list even if the set has a higher version, and lower that"`
	DryRun       bool              `json:"dry_run,omitempty" doc:"Only say what would change"`
}

// UnmarshalJSON refuses a null, which would empty the list or end a dry run.
func (s *scheduleSet) UnmarshalJSON(body []byte) error {
	type plain scheduleSet
	return unmarshalWithoutNulls(body, (*plain)(s))
}

type namedSchedule struct {
	Name string `json:"name" example:"reconcile" doc:"1 to 64 letters, digits, dots, underscores and hyphens"`
	taskjson.NewSchedule
}

// encodedSchedule is the JSON of a [namedSchedule].
type encodedSchedule struct{ json.RawMessage }

// schedule gives the name even with an error.
func (e encodedSchedule) schedule() (delayqueue.Schedule, error) {
	var named namedSchedule
	if err := json.Unmarshal(e.RawMessage, &named); err != nil {
		return delayqueue.Schedule{Name: named.Name}, fmt.Errorf("%.200s", err.Error())
	}
	return named.Schedule(named.Name)
}

// decode uses the list up. If a schedule cannot be read, the error also has what is wrong with the others.
func (s scheduleSet) decode(name string) (delayqueue.ScheduleSet, error) {
	set := delayqueue.ScheduleSet{Name: name, Version: s.Version, Schedules: make([]delayqueue.Schedule, len(s.Schedules))}
	var unread []delayqueue.SetProblem
	memory := 0
	for i, encoded := range s.Schedules {
		schedule, err := encoded.schedule()
		if err != nil {
			unread = append(unread, delayqueue.SetProblem{Index: i, Name: schedule.Name, Message: limit.Reason(err)})
		}
		if memory += limit.Memory(schedule.Task.Payload, schedule.Task.Headers); memory > maxSetMemory {
			return set, errLargeSet
		}
		set.Schedules[i], s.Schedules[i] = schedule, encodedSchedule{}
	}
	if len(unread) > 0 {
		return set, withOtherProblems(set, unread)
	}
	return set, nil
}

// withOtherProblems adds to the problems of reading a set those of checking it. It keeps the first of
// each schedule, since checking one that was half read would find faults that are not there.
func withOtherProblems(set delayqueue.ScheduleSet, problems []delayqueue.SetProblem) *delayqueue.SetError {
	if refused, ok := errors.AsType[*delayqueue.SetError](set.Validate()); ok {
		problems = append(problems, refused.Problems...)
	}
	slices.SortStableFunc(problems, func(a, b delayqueue.SetProblem) int { return cmp.Compare(a.Index, b.Index) })
	return &delayqueue.SetError{Problems: slices.CompactFunc(problems, func(a, b delayqueue.SetProblem) bool { return a.Index == b.Index })}
}

func applySchedules(ctx context.Context, q *delayqueue.Queue, in *struct {
	Name string `path:"name"`
	Body scheduleSet
},
) (*reply[delayqueue.ApplyResult], error) {
	set, err := in.Body.decode(in.Name)
	if err != nil {
		return nil, err
	}
	result, err := q.ApplySchedules(ctx, set, delayqueue.ApplyOptions{
		Prune: in.Body.Prune, AllowEmpty: in.Body.AllowEmpty, ResetVersion: in.Body.ResetVersion, DryRun: in.Body.DryRun,
	})
	if errors.Is(err, delayqueue.ErrEmptySet) {
		return nil, errEmptySet
	}
	addToAudit(ctx, slog.Int64("version", in.Body.Version), slog.Bool("dry_run", in.Body.DryRun))
	if err == nil {
		auditApplied(ctx, result)
	}
	return replyWith(result, err)
}

func auditApplied(ctx context.Context, result delayqueue.ApplyResult) {
	counts := make(map[delayqueue.ApplyAction]int)
	for _, s := range result.Schedules {
		counts[s.Action]++
	}
	addToAudit(ctx, slog.Bool("outdated", result.Outdated),
		slog.Int("added", counts[delayqueue.ApplyAdded]), slog.Int("changed", counts[delayqueue.ApplyChanged]), slog.Int("pruned", counts[delayqueue.ApplyPruned]))
}
