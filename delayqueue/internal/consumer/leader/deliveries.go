package leader

import (
	"context"
	"errors"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/delayq/delayq/delayqueue/internal/consumer/index"
	"github.com/delayq/delayq/delayqueue/internal/ledger"
	"github.com/delayq/delayq/delayqueue/internal/loop"
	"github.com/delayq/delayq/delayqueue/internal/retry"
	"github.com/delayq/delayq/delayqueue/internal/state"
)

// expireDeliveries fails each received task that is not answered by its deadline.
func (l *leader) expireDeliveries() {
	var deadlines *index.Index
	expire := l.duties.Add("cannot look for deadlines", func(ctx context.Context) (time.Duration, error) {
		due, wait, err := deadlines.Take(ctx, ledger.MaxRead, 0)
		var writes sync.WaitGroup
		for _, indexEntry := range due {
			writes.Go(func() { l.expire(ctx, indexEntry.ID()) })
		}
		writes.Wait()
		deadlines.Finish(due...)
		return wait, err
	})
	deadlines = index.New(l.Ledger, l.Ledger.Keys.Deadline, expire.Wake)
	deadlines.Follow(l.duties.Context(), l.Feed)
}

func (l *leader) expire(ctx context.Context, id string) {
	_ = retry.While(ctx, retry.Recoverable, func() error {
		task, err := l.Ledger.Current(ctx, id)
		if err == nil {
			_, err = l.Ledger.Update(ctx, task, state.MissDeadline(l.Backoff, rand.Float64()))
		}
		switch {
		case errors.Is(err, state.ErrStale): // it was answered or extended just in time
			return nil
		case err != nil:
			loop.Warn(ctx, l.Logger, "cannot end an attempt that is past its deadline", err)
		default:
			l.Logger.Warn("attempt not acknowledged in time", "task_id", task.ID, "attempt", task.Attempts+1)
		}
		return err
	})
}
