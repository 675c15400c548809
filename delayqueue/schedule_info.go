package delayqueue

import (
	"bytes"
	"context"
	"errors"
	"iter"
	"time"

	"github.com/delayq/delayq/delayqueue/internal/layout"
	"github.com/delayq/delayq/delayqueue/internal/limit"
	"github.com/delayq/delayq/delayqueue/internal/schedule"
)

const nextTicksShown = 3

// ScheduleInfo is a schedule with its defaults filled in, and how it has gone.
type ScheduleInfo struct {
	Schedule
	Queue  string
	Paused bool
	// Next are the next three ticks, or none if it is paused. They may be past, if
	// no consumer runs or the first waits for an overlap to end.
	Next []time.Time
	// Overdue is how many ticks are in the past, and have been neither run nor counted in
	// NotRun. Counting stops at 1,000. A paused schedule has none.
	Overdue int
	// LastTick is the latest tick that was run or skipped.
	LastTick time.Time
	// LastTask is the newest task, while it is retained. Only [Queue.GetSchedule]
	// sets it.
	LastTask *Task
	// NotRun counts every tick that made no task. Skips are the last ten runs of
	// such ticks, oldest first.
	NotRun int64
	Skips  []Skip
}

// SkipReason says why a tick made no task.
type SkipReason string

// The reasons for a [Skip].
const (
	// SkipMissed is by the [MissedPolicy].
	SkipMissed SkipReason = "missed"
	// SkipOverlap is by the [OverlapPolicy].
	SkipOverlap SkipReason = "overlap"
	// SkipPaused is by [Queue.PauseSchedule].
	SkipPaused SkipReason = "paused"
)

// Skip is ticks in a row that made no task, for one reason.
type Skip struct {
	First  time.Time  `json:"first"`
	Last   time.Time  `json:"last"`
	Count  int64      `json:"count"`
	Reason SkipReason `json:"reason"`
}

// GetSchedule returns a schedule, with its newest task.
func (q *Queue) GetSchedule(ctx context.Context, name string) (*ScheduleInfo, error) {
	info, err := q.getSchedule(ctx, name)
	return info, fail("get schedule", name, err)
}

func (q *Queue) getSchedule(ctx context.Context, name string) (*ScheduleInfo, error) {
	if err := limit.Name("schedule", name); err != nil {
		return nil, err
	}
	s, err := q.ledger.ReadSchedule(ctx, name)
	if err == nil {
		err = s.Usable()
	}
	if err != nil {
		return nil, err
	}
	info := q.scheduleInfo(s)
	if s.Latest == 0 {
		return info, nil
	}
	if info.LastTask, err = q.Get(ctx, layout.TickID(name, s.Latest)); err != nil && !errors.Is(err, ErrNotFound) {
		return nil, errors.Unwrap(err)
	}
	return info, nil
}

// Schedules yields the queue's schedules in order of name. A damaged one has only
// its name. An error is the last thing that it yields.
func (q *Queue) Schedules(ctx context.Context) iter.Seq2[*ScheduleInfo, error] {
	return q.SchedulesAfter(ctx, "")
}

// SchedulesAfter is like [Queue.Schedules], but starts after a name. It does not read
// the schedules that it leaves out, so use it to go on from an earlier page.
func (q *Queue) SchedulesAfter(ctx context.Context, name string) iter.Seq2[*ScheduleInfo, error] {
	return func(yield func(*ScheduleInfo, error) bool) {
		for s, err := range q.ledger.Schedules(ctx, name) {
			if err != nil {
				yield(nil, fail("list schedules", "", err))
				return
			}
			if !yield(q.scheduleInfo(s), nil) {
				return
			}
		}
	}
}

func (q *Queue) scheduleInfo(s schedule.Schedule) *ScheduleInfo {
	if s.Usable() != nil {
		return &ScheduleInfo{Schedule: Schedule{Name: s.Name}, Queue: q.name}
	}
	info := &ScheduleInfo{
		Schedule: publicSchedule(s.Name, s.Rule), Queue: q.name, Paused: s.Paused, LastTick: s.Last.Std(), NotRun: s.NotRun,
		Overdue: s.Overdue(q.ledger.Now()),
	}
	info.Zone = s.Expr.Zone().String() // which may be the expression's own
	for next := s.Slot().Time().Std(); !next.IsZero() && len(info.Next) < nextTicksShown; next = s.Expr.Next(next) {
		info.Next = append(info.Next, next)
	}
	for _, skip := range s.Skips {
		info.Skips = append(info.Skips, Skip{skip.First.Std(), skip.Last.Std(), skip.Count, SkipReason(skip.Reason)})
	}
	return info
}

// publicSchedule is the inverse of [Schedule.rule].
func publicSchedule(name string, r layout.Rule) Schedule {
	return Schedule{
		Name: name, Expr: r.Expr, Zone: r.Zone, Missed: MissedPolicy(r.Missed), Overlap: OverlapPolicy(r.Overlap),
		Task: Request{
			Kind: r.Kind, Payload: bytes.Clone(r.Payload), Headers: r.Headers, Group: r.Group, Priority: r.Priority,
			MaxAttempts: r.MaxAttempts, Timeout: r.Timeout,
		},
	}
}
