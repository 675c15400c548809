package workload

import (
	"context"
	"errors"
	"time"

	"github.com/delayq/delayq/delayqueue"
	"github.com/delayq/delayq/delayqueue/lock"
	"github.com/delayq/delayq/test/fault/internal/history"
)

const holdTime = 100 * time.Millisecond

// register puts the schedule, as every replica of a service does when it starts.
func register(ctx context.Context, q *delayqueue.Queue) {
	s := delayqueue.Schedule{
		Name: history.Schedule, Expr: "* * * * * *", Missed: delayqueue.MissedEach, Overlap: delayqueue.OverlapAllow,
		Task: delayqueue.Request{Payload: []byte("tick")},
	}
	for q.PutSchedule(ctx, s) != nil {
		if !sleep(ctx, 200*time.Millisecond) {
			return
		}
	}
}

// pauseSchedule stops the ticks, so that the queue can drain.
func pauseSchedule(ctx context.Context, q *delayqueue.Queue) error {
	if err := q.PauseSchedule(ctx, history.Schedule); !errors.Is(err, delayqueue.ErrNoSchedule) {
		return err
	}
	return nil
}

// contend takes the one lock again and again until ctx ends. It logs each stretch
// for which it has reason to believe that it was the only holder.
func (a Actor) contend(ctx context.Context, lease time.Duration) {
	job := func(ctx context.Context, token int64) error {
		from := time.Now()
		// A process that was frozen has not been told yet, and only its token protects it.
		if sleep(ctx, holdTime) && time.Since(from) < 2*holdTime {
			a.log(history.Entry{Hold: &history.Hold{Token: token, From: from, Until: from.Add(holdTime)}})
		}
		return nil
	}
	for dice := a.dice(0); sleep(ctx, upTo(dice, 20*holdTime)); {
		// A lock that is lost or out of reach is what the faults are for.
		_ = lock.Run(ctx, a.Store, "job", lock.Options{Prefix: Prefix, Lease: lease, Wait: true}, job)
	}
}
