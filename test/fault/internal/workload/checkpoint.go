package workload

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/delayq/delayq/delayqueue"
	"github.com/delayq/delayq/test/fault/internal/history"
)

const (
	// One task in longEvery is of longKind, and its attempts store checkpoints.
	longEvery = 5
	longKind  = "long"
	// stepLength is the longest work after a checkpoint.
	stepLength = 150 * time.Millisecond
	// checkpointsFor is how long an attempt begins new steps, so that a slow store does not hold it for many calls.
	checkpointsFor = time.Second
)

// storeCheckpoints does nothing unless the task is long. Then it works through some steps, and stores
// a checkpoint before each. A few attempts do so without a pause, to race with whatever would end them.
//
// It goes on after a call has failed, so that a late write meets a newer one. If ctx ends in a step,
// the next checkpoint is still sent, as that of a handler that is stopped would be.
func (a Actor) storeCheckpoints(ctx context.Context, task *delayqueue.Task, dice *rand.Rand, store func([]byte) error) {
	if a.Profile.NoOutput || task.Kind != longKind {
		return
	}
	steps, length := 1+dice.IntN(3), stepLength
	if dice.IntN(8) == 0 {
		steps, length = 8, time.Nanosecond
	}
	removeAt := dice.IntN(8) // which is past the last step for most
	until := time.Now().Add(checkpointsFor)
	for step := 0; step < steps && time.Now().Before(until); step++ {
		call := history.Checkpoint{ID: task.ID, Token: task.Token, Answer: history.Unknown}
		if step != removeAt {
			call.Data = fmt.Sprintf("step %d of claim %d", step, task.Token)
		}
		a.log(history.Entry{Checkpoint: new(call)})
		err := store([]byte(call.Data))
		call.Answer, call.Error = answerOf(err)
		call.Stale = errors.Is(err, delayqueue.ErrStale)
		a.log(history.Entry{Checkpoint: &call})
		if ctx.Err() != nil {
			return
		}
		sleep(ctx, upTo(dice, length))
	}
}

// anyOutput returns a result that no other attempt gives, or for half of them none.
func (a Actor) anyOutput(task *delayqueue.Task, dice *rand.Rand) []byte {
	if a.Profile.NoOutput || dice.IntN(2) == 0 {
		return nil
	}
	return fmt.Appendf(nil, "result of claim %d on %s", task.Token, task.ID)
}
