package consumer

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/delayq/delayq/delayqueue/internal/layout"
	"github.com/delayq/delayq/delayqueue/internal/retry"
)

// offers are windows that share one signal of change.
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

// take is [window.take] over all the windows.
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

// poll sweeps the windows whose time it is, and pops from the most urgent that has
// anything due. One that has more to read comes before the next.
func (o offers) poll(ctx context.Context, limit int) (due []layout.Slot, idle time.Duration, err error) {
	for _, w := range o {
		if err := w.refresh(ctx); err != nil {
			return nil, 0, err
		}
	}
	soonest := sweepEvery
	for _, w := range slices.SortedStableFunc(slices.Values(o), byUrgency) {
		if due, idle = w.pop(limit); len(due) > 0 || idle <= 0 {
			return due, idle, nil
		}
		soonest = min(soonest, idle)
	}
	return nil, soonest, nil
}

func byUrgency(a, b *window) int { return cmp.Compare(a.urgency(), b.urgency()) }
