package workload

import (
	"context"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/delayq/delayq/delayqueue"
)

const (
	// visibility is shorter than most slow work, so that some answers come too late.
	visibility = 700 * time.Millisecond
	// receiveFor is how long a receiver stays. It says nothing when it leads, so the faults
	// that look for the leader wait until it has left.
	receiveFor = 3 * time.Second
)

// receive takes deliveries until ctx ends, through one receiver after another.
func (a Actor) receive(ctx context.Context, options ConsumeOptions) error {
	for dice := a.dice(2); ctx.Err() == nil; sleep(ctx, upTo(dice, receiveFor)) {
		if err := a.receiveAWhile(ctx, options); err != nil {
			return err
		}
	}
	return nil
}

func (a Actor) receiveAWhile(ctx context.Context, options ConsumeOptions) error {
	q, err := a.open()
	if err != nil {
		return err
	}
	defer q.Close()
	var answers sync.WaitGroup
	defer answers.Wait()
	for until := time.Now().Add(receiveFor); ctx.Err() == nil && time.Now().Before(until); {
		deliveries, err := q.Receive(ctx, delayqueue.ReceiveOptions{Max: burst, Wait: time.Second, Visibility: visibility})
		if err != nil {
			sleep(ctx, 200*time.Millisecond)
		}
		for _, delivery := range deliveries {
			answers.Go(func() { a.answer(ctx, q, delivery, options) })
		}
	}
	return nil
}

// answer works on a delivery. It stores checkpoints for some, extends some first, and leaves some to
// expire. If a call fails, the deadline ends the attempt.
func (a Actor) answer(ctx context.Context, q *delayqueue.Queue, delivery delayqueue.Delivery, options ConsumeOptions) {
	forgotten := false
	output, err := a.attempt(ctx, delivery.Task, options, func(dice *rand.Rand) addition {
		a.storeCheckpoints(ctx, delivery.Task, dice, func(data []byte) error {
			_, err := q.ExtendWithCheckpoint(ctx, delivery.Receipt, visibility, data)
			return err
		})
		switch dice.IntN(8) {
		case 0:
			forgotten = true
			sleep(ctx, visibility)
		case 1, 2:
			sleep(ctx, upTo(dice, visibility))
			_, _ = q.Extend(ctx, delivery.Receipt, 3*visibility)
			sleep(ctx, upTo(dice, 2*visibility))
		}
		return addition{} // a delivery has no OnSuccess
	})
	switch {
	case forgotten || ctx.Err() != nil:
	case err == nil:
		_ = q.AckWithResult(ctx, delivery.Receipt, output)
	default:
		_ = q.Nack(ctx, delivery.Receipt, err)
	}
}
