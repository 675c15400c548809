package consumer

import (
	"context"
	"errors"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/delayq/delayq/delayqueue/internal/layout"
	"github.com/delayq/delayq/delayqueue/internal/retry"
	"github.com/delayq/delayq/delayqueue/internal/schedule"
	"github.com/delayq/delayq/delayqueue/internal/state"
)

// maxTicking is how many ticks are being stored at once.
const maxTicking = 128

// ticker turns the ticks of schedules into tasks. It holds only those that are
// near, so its cost does not grow with the number of schedules.
type ticker struct {
	*session
	// began is when this session began to lead. Only its monotonic reading is used,
	// since the wall clock may have been wrong then.
	began time.Time
	turns *semaphore.Weighted
	// waiting has the slots whose ticks wait for a task.
	waiting sync.Map
}

// keepSchedules deals with each tick as it falls due, until ctx ends.
func (s *session) keepSchedules(ctx context.Context) {
	index := s.ledger.Keys.Tick
	ticks := s.newWindow(index, lookahead)
	t := &ticker{session: s, began: time.Now(), turns: semaphore.NewWeighted(maxTicking)}

	var running sync.WaitGroup
	defer running.Wait()
	running.Go(func() { s.follow(ctx, index.Range(), ticks.reload, ticks.track) })
	for due := ticks.take(ctx, 1); due != nil && t.turns.Acquire(ctx, 1) == nil; due = ticks.take(ctx, 1) {
		running.Go(func() { t.handle(ctx, due[0]) })
	}
}

// handle starts with a turn, and gives it up while the tick waits for a task.
func (t *ticker) handle(ctx context.Context, slot layout.Slot) {
	blocker := t.advance(ctx, slot)
	t.turns.Release(1)
	if blocker == "" {
		return
	}
	if _, already := t.waiting.LoadOrStore(slot, nil); already {
		return
	}
	defer t.waiting.Delete(slot)
	for blocker != "" && ctx.Err() == nil {
		blocker = t.await(ctx, slot, blocker)
	}
}

// await tries a tick again whenever the task that blocks it may have changed. It
// returns once that is no longer the one, with the next if there is one.
func (t *ticker) await(ctx context.Context, slot layout.Slot, blocker string) string {
	for range t.changes(ctx, layout.Only(t.ledger.Keys.Task.Key(blocker))) {
		if next := t.advance(ctx, slot); next != blocker {
			return next
		}
	}
	return ""
}

// advance deals with a slot's tick, or returns the ID of the task that it waits for.
func (t *ticker) advance(ctx context.Context, slot layout.Slot) (blocker string) {
	_ = retry.While(ctx, retry.Curable, func() error {
		err := t.ledger.UpdateSchedule(ctx, slot.ID(), func(s schedule.Schedule, now layout.Time) (schedule.Step, error) {
			if s.Usable() == nil && s.Slot() != slot {
				return schedule.Step{}, errOtherTick
			}
			return schedule.Tick(time.Since(t.began))(s, now)
		})
		if blocked, ok := errors.AsType[*schedule.BlockedError](err); ok {
			blocker = blocked.ID
			return nil
		}
		if errors.Is(err, schedule.ErrDamaged) {
			t.Logger.Error("schedule has stopped", "schedule", slot.ID(), "err", err)
		}
		switch {
		case errors.Is(err, errOtherTick), errors.Is(err, schedule.ErrNotFound), errors.Is(err, schedule.ErrDamaged):
			return t.ledger.DropTick(ctx, slot)
		case errors.Is(err, state.ErrNoChange): // the clock has stepped back, and a sweep will bring the slot again
			return nil
		case err != nil:
			t.warn(ctx, "cannot store a tick yet", err)
		}
		return err
	})
	return blocker
}

var errOtherTick = errors.New("the schedule has moved on from this tick")
