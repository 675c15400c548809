package leader

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/delayq/delayq/delayqueue/internal/consumer/index"
	"github.com/delayq/delayq/delayqueue/internal/layout"
	"github.com/delayq/delayq/delayqueue/internal/ledger"
	"github.com/delayq/delayq/delayqueue/internal/limit"
	"github.com/delayq/delayq/delayqueue/internal/loop"
	"github.com/delayq/delayq/delayqueue/internal/retry"
	"github.com/delayq/delayq/delayqueue/internal/schedule"
	"github.com/delayq/delayq/delayqueue/internal/state"
)

// The ticks that are being stored at once have about tickingBytes of payloads, unless large ones
// follow small ones. Each counts as minTickBytes at least, so there are up to 512.
const tickingBytes, minTickBytes = 32 << 20, 64 << 10

var errOtherTick = errors.New("the schedule has moved on from this tick")

// ticker turns the ticks in one index into tasks. It reads only the schedules that are due, so
// its cost does not grow with their number.
type ticker struct {
	*leader
	keys  layout.Index
	ticks *index.Index
	// elected is when this leader began. Only its monotonic reading is used, since the wall
	// clock may have been wrong then.
	elected time.Time
	ticking *semaphore.Weighted
	// lastPayload is the size of the payload that was read last. The next is taken to be alike.
	lastPayload atomic.Int64
	blocked     blockedTicks
}

func (l *leader) tickSchedules() {
	ticking := semaphore.NewWeighted(tickingBytes)
	start := func(keys layout.Index, newIndex func(*ledger.Ledger, layout.Index, func()) *index.Index) {
		t := &ticker{leader: l, keys: keys, elected: time.Now(), ticking: ticking}
		t.lastPayload.Store(limit.MaxPayload)
		t.ticks = newIndex(l.Ledger, keys, l.duties.Add("cannot look for due ticks", t.startNext).Wake)
		t.ticks.Follow(l.duties.Context(), l.Feed)
	}
	start(l.Ledger.Keys.Tick, index.New)
	start(l.Ledger.Keys.ExtendedTick, index.NewOptional)
}

func (t *ticker) startNext(ctx context.Context) (time.Duration, error) {
	due, wait, err := t.ticks.Take(ctx, 1, 0)
	size := min(max(t.lastPayload.Load(), minTickBytes), limit.MaxPayload)
	if len(due) > 0 && t.ticking.Acquire(ctx, size) == nil {
		t.duties.Go(func() {
			defer t.ticking.Release(size)
			defer t.ticks.Finish(due[0])
			// The task may have finished before it was waited for, so look once more after that.
			for blocked := t.tick(ctx, due[0]); blocked != nil && t.waitFor(blocked, due[0]); {
				blocked = t.tick(ctx, due[0])
			}
		})
	}
	return wait, err
}

// tick deals with an index entry's tick, or returns what it must wait for.
func (t *ticker) tick(ctx context.Context, indexEntry layout.IndexEntry) (blocked *schedule.BlockedError) {
	key := t.keys.At(indexEntry)
	_ = retry.While(ctx, retry.Recoverable, func() error {
		err := t.Ledger.UpdateSchedule(ctx, indexEntry.ID(), func(s schedule.Schedule, now layout.Time) (schedule.Step, error) {
			t.lastPayload.Store(int64(len(s.Payload)))
			if s.Usable() == nil && s.TickKey(&t.Ledger.Keys) != key {
				return schedule.Step{}, errOtherTick
			}
			return schedule.Tick(time.Since(t.elected))(s, now)
		})
		if errors.As(err, &blocked) {
			return nil
		}
		if errors.Is(err, schedule.ErrDamaged) {
			t.Logger.Error("schedule has stopped", "schedule", indexEntry.ID(), "err", err)
		}
		switch {
		case errors.Is(err, errOtherTick), errors.Is(err, schedule.ErrNotFound), errors.Is(err, schedule.ErrDamaged):
			return t.Ledger.DropTick(ctx, indexEntry.ID(), key)
		case errors.Is(err, state.ErrNoChange): // the clock has stepped back, and a later read brings the index entry again
			return nil
		case err != nil:
			loop.Warn(ctx, t.Logger, "cannot store a tick yet", err)
		}
		return err
	})
	return blocked
}
