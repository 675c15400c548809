package delayqueue

import (
	"context"
	"errors"
	"iter"
	"sync"
	"time"

	"github.com/delayq/delayq/delayqueue/internal/layout"
	"github.com/delayq/delayq/delayqueue/internal/ledger"
	"github.com/delayq/delayq/delayqueue/internal/limit"
	"github.com/delayq/delayq/delayqueue/internal/schedule"
)

const nextTicksShown = 3

// ScheduleInfo is a schedule with its defaults filled in, and its present state.
type ScheduleInfo struct {
	Schedule
	Queue string
	// DefaultAttempts and DefaultTimeout say that the schedule has no MaxAttempts or Timeout of its own, so
	// that Task shows the default. Set that field of Task to zero before you put the schedule again, if it
	// should keep following the queue's default.
	DefaultAttempts, DefaultTimeout bool
	// Set is the [ScheduleSet] that owns the schedule, if any.
	Set    string
	Paused bool
	// Ended says that no tick is left, because of End or the expression's years.
	Ended bool
	// Warning is set if the expression probably means something else to its author. It says
	// what to write instead.
	Warning string
	// Next are the next three ticks, or none if it is paused. They may be past, if
	// no consumer runs or the first waits for an overlap to end.
	Next []time.Time
	// Offset is how long after each tick its task is due. It is below Jitter.
	Offset time.Duration
	// Overdue is how many ticks are more than Offset in the past, and have been neither run nor
	// counted in NotRun. Counting stops at 1,000. A paused schedule has none.
	Overdue int
	// OverdueReason says why ticks are overdue. It is empty if the leader is only late.
	OverdueReason OverdueReason
	// LastTick is the latest tick that was run or skipped.
	LastTick time.Time
	// LastTask is the newest task, while it is retained. Only [Queue.GetSchedule]
	// sets it.
	LastTask *Task
	// NotRun counts every tick that made no task. Skips has the last ten series of such ticks, oldest
	// first.
	NotRun int64
	Skips  []Skip
}

// OverdueReason says why a schedule's ticks wait past their time.
type OverdueReason string

// The reasons for overdue ticks.
const (
	// OverdueNoConsumer means that no consumer leads the queue.
	OverdueNoConsumer OverdueReason = "no_consumer"
	// OverdueOldLeader means that the leader is of release 1, which cannot tick this schedule.
	OverdueOldLeader OverdueReason = "old_leader"
	// OverdueOverlap means that the tick waits for the schedule's earlier task to finish.
	OverdueOverlap OverdueReason = "overlap"
)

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
	info, err := q.scheduleInfo(ctx, s, q.lazyMembers(ctx))
	if err != nil || s.Latest == 0 {
		return info, err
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

// SchedulesAfter is like [Queue.Schedules], but starts after a name. It does not read the earlier
// schedules, so use it to list a page at a time.
func (q *Queue) SchedulesAfter(ctx context.Context, name string) iter.Seq2[*ScheduleInfo, error] {
	return func(yield func(*ScheduleInfo, error) bool) {
		members := q.lazyMembers(ctx)
		for s, err := range q.ledger.Schedules(ctx, name) {
			var info *ScheduleInfo
			if err == nil {
				info, err = q.scheduleInfo(ctx, s, members)
			}
			if err != nil {
				yield(nil, fail("list schedules", "", err))
				return
			}
			if !yield(info, nil) {
				return
			}
		}
	}
}

// lazyMembers reads the consumers once, and only if they are asked for.
func (q *Queue) lazyMembers(ctx context.Context) func() (ledger.Members, error) {
	return sync.OnceValues(func() (ledger.Members, error) { return q.ledger.Members(ctx) })
}

func (q *Queue) scheduleInfo(ctx context.Context, s schedule.Schedule, readMembers func() (ledger.Members, error)) (*ScheduleInfo, error) {
	if s.Usable() != nil {
		return &ScheduleInfo{Schedule: Schedule{Name: s.Name}, Queue: q.name}, nil
	}
	defaults, err := q.ledger.Defaults(ctx)
	if err != nil {
		return nil, err
	}
	now := q.ledger.Now()
	info := &ScheduleInfo{
		Schedule: publicSchedule(s.Name, schedule.WithDefaults(s.Rule, defaults)),
		Queue:    q.name, Set: s.Details.Set, Paused: s.Paused, Ended: s.Ended(now),
		Warning: s.Warning(), Next: s.NextTicks(nextTicksShown), Offset: s.Offset,
		Overdue: s.Overdue(now), LastTick: s.Last.Std(), NotRun: s.NotRun,
	}
	given := schedule.AsGiven(s.Rule)
	info.DefaultAttempts, info.DefaultTimeout = given.MaxAttempts == 0, given.Timeout == 0
	info.Zone = s.Expr.Zone().String() // which may be the expression's own
	for _, skip := range s.Skips {
		info.Skips = append(info.Skips, Skip{skip.First.Std(), skip.Last.Std(), skip.Count, SkipReason(skip.Reason)})
	}
	if info.Overdue > 0 {
		members, err := readMembers()
		if err != nil {
			return nil, err
		}
		info.OverdueReason = overdueReason(s, members.Leader())
	}
	return info, nil
}

func overdueReason(s schedule.Schedule, leader ledger.Member) OverdueReason {
	switch {
	case leader.ID == "":
		return OverdueNoConsumer
	case s.Extended && !leader.Has(layout.ExtendsSchedules):
		return OverdueOldLeader
	case s.Overlap == schedule.Wait && len(s.Open) > 0:
		return OverdueOverlap
	default:
		return ""
	}
}
