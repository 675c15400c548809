package workload

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/delayq/delayq/delayqueue"
	"github.com/delayq/delayq/test/fault/internal/history"
)

const (
	// One task in waitedEvery is waited for. It has no factor in common with smallEvery.
	waitedEvery = 5
	// lastRead is how long a producer that is stopping tries to read a task that it waits for.
	lastRead = 2 * time.Second
	// missedAfter is longer than any fault that a stopping producer meets, with its recovery.
	missedAfter = 30 * time.Second
)

// wait logs the answer of a Wait that follows the enqueue of a label. When ctx ends it gives up,
// unless the task has finished. Wait then owes an answer, and has time to give it.
func (t producedTask) wait(ctx context.Context, label string) {
	waiting, giveUp := context.WithCancel(context.WithoutCancel(ctx))
	defer giveUp()
	owed := make(chan *history.End, 1)
	stop := context.AfterFunc(ctx, func() {
		defer giveUp()
		end := t.readEnd(waiting)
		if owed <- end; end != nil {
			sleep(waiting, missedAfter)
		}
	})
	defer stop()

	call := history.Wait{ID: t.id, After: label}
	switch task, err := t.q.Wait(waiting, t.id); {
	case err == nil:
		call.End = endOf(task)
	case errors.Is(err, delayqueue.ErrNotFound):
		call.NotFound = true
	case waiting.Err() == nil:
		call.Error = err.Error()
	default:
		if call.Missed = <-owed; call.Missed == nil {
			return
		}
	}
	t.log(history.Entry{Wait: &call})
}

// readEnd returns nil unless the store says that the task has finished.
func (t producedTask) readEnd(ctx context.Context) *history.End {
	ctx, cancel := context.WithTimeout(ctx, lastRead)
	defer cancel()
	task, err := t.q.Get(ctx, t.id)
	if err != nil || !slices.Contains([]delayqueue.State{delayqueue.StateDone, delayqueue.StateDead, delayqueue.StateCancelled}, task.State) {
		return nil
	}
	return endOf(task)
}

func endOf(task *delayqueue.Task) *history.End {
	return &history.End{State: string(task.State), Payload: labelOf(task.Payload), Checkpoint: string(task.Checkpoint), Result: string(task.Result)}
}
