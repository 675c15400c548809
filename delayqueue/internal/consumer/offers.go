package consumer

import (
	"context"
	"time"

	"github.com/delayq/delayq/delayqueue/internal/layout"
	"github.com/delayq/delayq/delayqueue/internal/retry"
)

// offers are windows in order of preference. They share one signal of change.
type offers []*window

func (o offers) add(slot layout.Slot) {
	for _, w := range o {
		w.add(slot)
	}
}

func (o offers) reload() {
	for _, w := range o {
		w.reload()
	}
}

// take is [window.take] on the first window that has anything due.
func (o offers) take(ctx context.Context, limit int) []layout.Slot {
	var pause retry.Pause
	for ctx.Err() == nil {
		switch due, idle, err := o.poll(ctx, limit); {
		case len(due) > 0:
			return due
		case err != nil:
			pause.Wait(ctx)
		default:
			o[0].changed.wait(ctx, idle)
		}
	}
	return nil
}

// poll is [window.poll] on each window in turn. One that has more to read comes
// before the next.
func (o offers) poll(ctx context.Context, limit int) (due []layout.Slot, idle time.Duration, err error) {
	soonest := sweepEvery
	for _, w := range o {
		if due, idle, err = w.poll(ctx, limit); len(due) > 0 || idle <= 0 {
			return due, idle, err
		}
		soonest = min(soonest, idle)
	}
	return nil, soonest, nil
}
