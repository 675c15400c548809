package ledger

import (
	"context"
	"errors"
	"slices"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue/internal/chunk"
	"github.com/delayq/delayq/delayqueue/internal/layout"
	"github.com/delayq/delayq/delayqueue/internal/retry"
	"github.com/delayq/delayq/delayqueue/internal/schedule"
	"github.com/delayq/delayq/delayqueue/internal/state"
)

// UpdateSchedule applies a transition to a schedule, or fails with [retry.ErrConflict].
// While the store does not answer, it keeps trying until ctx ends. Every transition is
// harmless to repeat on its own result, so a lost answer only takes another reading.
// Its error matches [backend.ErrOutcomeUnknown] if a write may have been applied.
func (l *Ledger) UpdateSchedule(ctx context.Context, name string, transition schedule.Transition) error {
	return l.updateSchedule(ctx, name, transition, nil)
}

// updateSchedule also fails with [ErrSetTaken], once a guard on a set no longer holds.
func (l *Ledger) updateSchedule(ctx context.Context, name string, transition schedule.Transition, set *backend.Guard) error {
	var maybeApplied, deleting bool
	again := func(err error) bool {
		// After a lost answer, a conflict may be with this call's own write.
		return retry.Transient(err) || errors.Is(err, backend.ErrLeaseLost) || maybeApplied && errors.Is(err, retry.ErrConflict)
	}
	err := retry.While(ctx, again, func() error {
		s, step, err := l.decide(ctx, name, transition)
		if err != nil {
			return err
		}
		err = l.writeSchedule(ctx, s, step, set)
		maybeApplied = maybeApplied || errors.Is(err, backend.ErrOutcomeUnknown) || errors.Is(err, backend.ErrFull)
		deleting = step.Next == nil
		return err
	})
	switch {
	case err == nil || !maybeApplied:
		return err
	case errors.Is(err, state.ErrNoChange), deleting && errors.Is(err, schedule.ErrNotFound):
		return nil
	default:
		return unknown(err)
	}
}

// decide reads a schedule and its open tasks, and asks the transition about them.
func (l *Ledger) decide(ctx context.Context, name string, transition schedule.Transition) (schedule.Schedule, schedule.Step, error) {
	entries, err := l.scheduleReads.get(ctx, schedule.Refs(&l.Keys, name), 1)
	if err != nil {
		return schedule.Schedule{}, schedule.Step{}, err
	}
	s := schedule.Load(&l.Keys, name, entries)
	if s.Open, err = l.unfinishedTicks(ctx, s); err != nil {
		return s, schedule.Step{}, err
	}
	step, err := transition(s, l.Now())
	return s, step, err
}

// unfinishedTicks returns those of a schedule's open ticks whose tasks are unfinished.
func (l *Ledger) unfinishedTicks(ctx context.Context, s schedule.Schedule) (unfinished []layout.Time, err error) {
	var sizer chunk.Sizer
	for ticks := range chunk.Split(&sizer, s.Open) {
		refs := make([]backend.Ref, len(ticks))
		for i, tick := range ticks {
			refs[i].Key = l.Keys.Task.Key(layout.TickID(s.Name, tick))
		}
		records, err := l.scheduleReads.get(ctx, refs, len(refs))
		if err != nil {
			return nil, err
		}
		for i, record := range records {
			sizer.Saw(len(record.Value))
			if t := state.Load("", record, backend.Entry{}); t.Unfinished() {
				unfinished = append(unfinished, ticks[i])
			}
		}
	}
	return unfinished, nil
}

// writeSchedule stores a step and its task in one change. If the task's ID is
// taken, it stores the step alone.
func (l *Ledger) writeSchedule(ctx context.Context, s schedule.Schedule, step schedule.Step, set *backend.Guard) error {
	alone := schedule.Write(&l.Keys, s, step.Next)
	if step.Run == 0 {
		return l.commitSchedule(ctx, alone, set)
	}
	defaults, err := l.Defaults(ctx)
	if err != nil {
		return err
	}
	task := state.Task{ID: layout.TickID(s.Name, step.Run)}
	record, err := state.Enqueue(step.Request(defaults), state.RefuseAny)(task, l.Now())
	if err != nil {
		return err
	}
	record.Origin = l.batcher.NewCall().RequestID
	if record.Entry(task.ID).HasLane() {
		record.Stamp = l.NewStamp(record.At)
	}
	lease, err := l.leaseFor(ctx, record)
	if err != nil {
		return err
	}
	enqueue := state.Write(&l.Keys, &task, &record, lease)
	err = l.commitSchedule(ctx, backend.Change{
		Guards: slices.Concat(alone.Guards, enqueue.Guards),
		Writes: slices.Concat(alone.Writes, enqueue.Writes),
	}, set)
	switch {
	case errors.Is(err, backend.ErrLeaseLost):
		l.timers.Forget(lease)
	case errors.Is(err, retry.ErrConflict):
		// Either guard may have failed. If the schedule's holds, it was the task's.
		return l.commitSchedule(ctx, alone, set)
	}
	return err
}

// commitSchedule commits a change under the guard on a set, if there is one.
func (l *Ledger) commitSchedule(ctx context.Context, change backend.Change, set *backend.Guard) error {
	if set != nil {
		change.Guards, change.ReadIfRefused = append(slices.Clip(change.Guards), *set), []string{set.Key}
	}
	outcome, err := l.batcher.Commit(ctx, change)
	switch {
	case err != nil || outcome.Applied:
		return err
	case set != nil && outcome.Entries[0].Modified != set.Modified:
		return ErrSetTaken
	default:
		return retry.ErrConflict
	}
}
