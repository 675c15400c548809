package consumer

import (
	"context"
	"errors"
	"math/rand/v2"
	"sync"

	"github.com/delayq/delayq/delayqueue/internal/layout"
	"github.com/delayq/delayq/delayqueue/internal/ledger"
	"github.com/delayq/delayq/delayqueue/internal/retry"
	"github.com/delayq/delayq/delayqueue/internal/state"
)

// keepDeadlines fails each received task that is not answered in time, until ctx ends.
func (s *session) keepDeadlines(ctx context.Context) {
	index := s.ledger.Keys.Deadline
	deadlines := s.newWindow(index, lookahead)

	var following sync.WaitGroup
	defer following.Wait()
	following.Go(func() { s.follow(ctx, index.Range(), deadlines.reload, deadlines.track) })
	for due := deadlines.take(ctx, ledger.MaxRead); due != nil; due = deadlines.take(ctx, ledger.MaxRead) {
		var writes sync.WaitGroup
		for _, slot := range due {
			writes.Go(func() { s.lapse(ctx, slot) })
		}
		writes.Wait()
	}
}

func (s *session) lapse(ctx context.Context, slot layout.Slot) {
	_ = retry.While(ctx, retry.Curable, func() error {
		task, err := s.ledger.Current(ctx, slot.ID())
		if err == nil {
			_, err = s.ledger.Update(ctx, task, state.Lapse(s.Backoff, rand.Float64()))
		}
		switch {
		case errors.Is(err, state.ErrStale): // it was answered or extended just in time
			return nil
		case err != nil:
			s.warn(ctx, "cannot end an attempt that is past its deadline", err)
		default:
			s.Logger.Warn("attempt not acknowledged in time", "task_id", task.ID, "attempt", task.Attempts+1)
		}
		return err
	})
}
