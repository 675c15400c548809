package consumer

import (
	"context"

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
		soonest := sweepEvery
		for _, w := range o {
			due, idle, err := w.poll(ctx, limit)
			if len(due) > 0 {
				return due
			}
			if soonest = min(soonest, idle); err != nil {
				pause.Wait(ctx)
			}
			if idle <= 0 { // it has more to read, which comes before the next window
				break
			}
		}
		o[0].changed.wait(ctx, soonest)
	}
	return nil
}
