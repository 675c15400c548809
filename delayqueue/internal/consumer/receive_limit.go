package consumer

import (
	"cmp"
	"context"
	"time"

	"github.com/delayq/delayq/delayqueue/internal/layout"
	"github.com/delayq/delayq/delayqueue/internal/limit"
	"github.com/delayq/delayq/delayqueue/internal/state"
)

// The limits on the tasks that one call receives, in bytes.
const (
	// usualReceivedBytes holds while tasks are no larger than those before them.
	usualReceivedBytes = 4 << 20
	// maxReceivedBytes holds even if every task of a round is of maxTaskBytes.
	maxReceivedBytes = 16 << 20
	// maxTaskBytes is the largest payload, with headers and a history.
	maxTaskBytes = limit.MaxPayload + 32<<10
)

// claimWithinLimit claims as many of the due tasks as fit in one answer, and offers the
// rest again. A task's size is known only once it is claimed, so it claims in rounds. It has
// an error only if it has no task.
func (d *desk) claimWithinLimit(ctx context.Context, due []layout.Slot, visibility time.Duration) (tasks []state.Task, err error) {
	for size := 0; len(due) > 0; {
		expected := cmp.Or(int(d.largest.Load()), maxTaskBytes)
		count := min(len(due), (usualReceivedBytes-size)/expected, (maxReceivedBytes-size)/maxTaskBytes)
		if count <= 0 {
			break
		}
		var claimed []state.Task
		claimed, err = d.claim(ctx, due[:count], visibility)
		tasks, due = append(tasks, claimed...), due[count:]
		largest := 0
		for _, t := range claimed {
			taskSize := 1 + limit.Memory(t.Payload, t.Headers) // never zero, which means unknown
			size, largest = size+taskSize, max(largest, taskSize)
		}
		if largest > 0 {
			d.largest.Store(int64(min(largest, usualReceivedBytes)))
		}
		if err != nil || ctx.Err() != nil {
			break
		}
	}
	for _, slot := range due {
		d.offers.add(slot)
	}
	if len(tasks) > 0 {
		return tasks, nil
	}
	return nil, err
}
