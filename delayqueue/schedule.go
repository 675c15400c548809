package delayqueue

import (
	"context"
	"errors"
	"time"

	"github.com/delayq/delayq/delayqueue/cron"
	"github.com/delayq/delayq/delayqueue/internal/layout"
	"github.com/delayq/delayq/delayqueue/internal/limit"
	"github.com/delayq/delayq/delayqueue/internal/schedule"
	"github.com/delayq/delayq/delayqueue/internal/state"
)

// ErrNoSchedule means that the queue has no schedule with a name.
var ErrNoSchedule = schedule.ErrNotFound

// MissedPolicy says what becomes of the ticks that become due while no consumer runs.
type MissedPolicy string

// The policies for missed ticks.
const (
	// MissedOnce, the default, runs the latest.
	MissedOnce MissedPolicy = schedule.Once
	// MissedEach runs the last hundred, oldest first.
	MissedEach MissedPolicy = schedule.Each
	// MissedSkip runs none, nor any tick that is a minute late.
	MissedSkip MissedPolicy = schedule.Skip
)

// OverlapPolicy says what becomes of a tick while an earlier one is unfinished.
type OverlapPolicy string

// The policies for a tick that overlaps another.
const (
	// OverlapSkip does not run it. It is the default, except with [MissedEach].
	OverlapSkip OverlapPolicy = schedule.Skip
	// OverlapWait holds it back until the earlier one has finished. If more become due meanwhile, the
	// [MissedPolicy] applies. It is the default with [MissedEach].
	OverlapWait OverlapPolicy = schedule.Wait
	// OverlapAllow runs it, unless a hundred are unfinished.
	OverlapAllow OverlapPolicy = schedule.Allow
)

// Schedule makes a task at each tick of a cron expression. The task's ID is the
// name, "@" and the tick in UTC, and its ScheduledFor is the tick.
type Schedule struct {
	// Name is 1 to 64 letters, digits, ".", "_" and "-".
	Name string
	// Expr and Zone are as [cron.Parse] takes them.
	Expr, Zone string
	// Dialect is the system that Expr was written for. The default is delayq's own.
	Dialect cron.Dialect
	// Start and End, if set, are the earliest and the latest time of a tick. Ticks outside
	// them make no task, and are not counted as missed.
	Start, End time.Time
	// Jitter spreads the tasks of schedules that tick together. Each task is due a fixed offset after its
	// tick. The offset is below Jitter, and is computed from the names of the queue and the schedule.
	// Jitter must be shorter than the gap between ticks.
	Jitter time.Duration
	// Task gives each tick's Kind, Payload, Headers, Group, Priority, Timeout and MaxAttempts.
	// The last two default to what the queue has stored at the tick, or else to 30 minutes and 3.
	// Its other fields must be unset.
	Task    Request
	Missed  MissedPolicy
	Overlap OverlapPolicy
	// RunOnCreate also makes a task at once, if the name is new, unless that is outside Start and End.
	RunOnCreate bool
}

// PutSchedule creates a schedule or changes it. Every replica may call it as it starts: an identical put
// writes nothing, and each tick yields one task. The queue's leader makes the tasks.
//
// A change keeps a pause and the schedule's set, and never goes back past the last tick. If the
// expression probably means something else to its author, it logs [ScheduleInfo.Warning].
func (q *Queue) PutSchedule(ctx context.Context, s Schedule) error {
	d, err := s.definition()
	if err == nil {
		err = q.addQueueDefaults(ctx, &d)
	}
	if err == nil {
		q.warnOfExpr(s.Name, d.Parsed.Warning())
		err = q.changeSchedule(ctx, s.Name, schedule.Put(d))
	}
	return fail("put schedule", s.Name, err)
}

func (q *Queue) warnOfExpr(name, warning string) {
	if warning != "" {
		q.logger.Warn("check the schedule's expression", "schedule", name, "warning", warning)
	}
}

// DeleteSchedule removes a schedule, and leaves the tasks that it has made. Like
// the other calls that take a name, it fails with [ErrNoSchedule].
func (q *Queue) DeleteSchedule(ctx context.Context, name string) error {
	return fail("delete schedule", name, q.changeSchedule(ctx, name, schedule.Delete))
}

// PauseSchedule stops a schedule's ticks, and counts any that are overdue as missed.
// Pausing twice is no error.
func (q *Queue) PauseSchedule(ctx context.Context, name string) error {
	return fail("pause schedule", name, q.changeSchedule(ctx, name, schedule.SetPaused(true)))
}

// ResumeSchedule goes on from the next tick. Those of the pause are counted as
// not run.
//
// It also repairs a schedule, paused or not, that has moved more than a minute into the future because a
// clock was wrong. This process's clock must then be right.
func (q *Queue) ResumeSchedule(ctx context.Context, name string) error {
	return fail("resume schedule", name, q.changeSchedule(ctx, name, schedule.SetPaused(false)))
}

// RunSchedule makes a task now, whatever the pause, the end and the [OverlapPolicy] say,
// and returns it. Later ticks overlap it as they would another.
func (q *Queue) RunSchedule(ctx context.Context, name string) (*Task, error) {
	now := q.ledger.Now()
	if err := q.changeSchedule(ctx, name, schedule.RunAt(now)); err != nil {
		return nil, fail("run schedule", name, err)
	}
	return q.Get(ctx, layout.TickID(name, now))
}

func (q *Queue) changeSchedule(ctx context.Context, name string, transition schedule.Transition) error {
	if err := limit.Name("schedule", name); err != nil {
		return err
	}
	err := q.inTurn(ctx, q.ledger.Keys.Schedule.Key(name), func(ctx context.Context) error {
		return q.ledger.UpdateSchedule(ctx, name, transition)
	})
	if errors.Is(err, state.ErrNoChange) {
		return nil
	}
	return err
}
