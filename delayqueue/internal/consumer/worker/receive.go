package worker

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/delayq/delayq/delayqueue/internal/consumer/picker"
	"github.com/delayq/delayq/delayqueue/internal/ledger"
	"github.com/delayq/delayq/delayqueue/internal/limit"
	"github.com/delayq/delayq/delayqueue/internal/retry"
	"github.com/delayq/delayq/delayqueue/internal/state"
)

// The limits on the tasks that one call receives, in bytes.
const (
	// usualReceivedBytes holds while tasks are no larger than those before them.
	usualReceivedBytes = 4 << 20
	// maxReceivedBytes holds even if every task of a round is of maxTaskBytes.
	maxReceivedBytes = 16 << 20
	// maxTaskBytes is the largest payload, with a checkpoint, headers and a history.
	maxTaskBytes = limit.MaxPayload + limit.MaxOutput + 32<<10
)

// ErrStopped means that the worker claims no more. Its successor may have tasks.
var ErrStopped = errors.New("the worker has stopped")

// receivers is what the callers of Receive share.
type receivers struct {
	// turn is held by the caller that looks for due tasks. Any number of them may claim.
	turn  *semaphore.Weighted
	woken chan struct{}
	// largest is the memory of the largest task in the last round of claims, or zero.
	largest atomic.Int64
}

func newReceivers() *receivers {
	return &receivers{turn: semaphore.NewWeighted(1), woken: make(chan struct{}, 1)}
}

func (r *receivers) wake() {
	select {
	case r.woken <- struct{}{}:
	default:
	}
}

// Paused reports whether the worker last found the queue paused.
func (w *Worker) Paused() bool { return w.tasks.Paused() }

// Receive claims up to limit due tasks, each with a deadline that is visibility from now. It
// returns as soon as it has any, and with none at the time until.
func (w *Worker) Receive(ctx context.Context, limit int, visibility time.Duration, until time.Time) ([]state.Task, error) {
	working, stop := context.WithCancel(ctx)
	defer stop()
	defer context.AfterFunc(w.claiming.Context(), stop)()
	w.tasks.AwaitWatch(working)
	waiting, cancel := context.WithDeadline(working, until)
	defer cancel()
	for ctx.Err() == nil {
		due, err := w.awaitDue(waiting, limit)
		if len(due) > 0 {
			var tasks []state.Task
			if tasks, err = w.deliverWithinLimit(ctx, due, visibility); len(tasks) > 0 {
				return tasks, nil
			}
		}
		switch {
		case w.claiming.Context().Err() != nil:
			return nil, ErrStopped
		case len(due) == 0 || err != nil:
			return nil, cmp.Or(ctx.Err(), err)
		}
	}
	return nil, ctx.Err()
}

// awaitDue waits for due tasks until ctx ends. It looks at least once, unless another caller is
// looking. It does not cut a read of the index short, or short waits would never see one to its
// end. The error is that of the last look.
func (w *Worker) awaitDue(ctx context.Context, limit int) ([]*picker.Pick, error) {
	turn := w.receivers.turn
	if !turn.TryAcquire(1) && turn.Acquire(ctx, 1) != nil {
		return nil, nil
	}
	defer turn.Release(1)
	var pause retry.Pause
	for {
		due, wait, err := w.tasks.Take(w.claiming.Context(), limit, 0)
		switch {
		case len(due) > 0, err != nil && !pause.Wait(ctx):
			return due, err
		case err != nil:
			continue
		}
		select {
		case <-w.receivers.woken:
		case <-time.After(wait):
		case <-ctx.Done():
			return nil, nil
		}
	}
}

// deliverWithinLimit claims as many of the due tasks as fit in one answer, and puts the rest
// back. A task's size is known only once it is claimed, so it claims in rounds.
func (w *Worker) deliverWithinLimit(ctx context.Context, due []*picker.Pick, visibility time.Duration) (tasks []state.Task, err error) {
	for size := 0; len(due) > 0; {
		expected := cmp.Or(int(w.receivers.largest.Load()), maxTaskBytes)
		count := min(len(due), (usualReceivedBytes-size)/expected, (maxReceivedBytes-size)/maxTaskBytes)
		if count <= 0 {
			break
		}
		var claimed []state.Task
		claimed, err = w.deliverAll(ctx, due[:count], visibility)
		tasks, due = append(tasks, claimed...), due[count:]
		largest := 0
		for _, t := range claimed {
			taskSize := 1 + t.Memory() // never zero, which means unknown
			size, largest = size+taskSize, max(largest, taskSize)
		}
		if largest > 0 {
			w.receivers.largest.Store(int64(min(largest, usualReceivedBytes)))
		}
		if err != nil || ctx.Err() != nil {
			break
		}
	}
	w.tasks.PutBack(due...)
	return tasks, err
}

// deliverAll returns the tasks that it could claim, in the order of their picks.
func (w *Worker) deliverAll(ctx context.Context, due []*picker.Pick, visibility time.Duration) ([]state.Task, error) {
	tasks, errs := make([]state.Task, len(due)), make([]error, len(due))
	var claims sync.WaitGroup
	for i, pick := range due {
		claims.Go(func() {
			var end pickEnd
			if tasks[i], end = w.deliver(ctx, pick, visibility); end.failed() {
				errs[i] = end.err
			} else if errors.Is(end.err, ledger.ErrNotMember) {
				retry.Sleep(w.claiming.Context(), failedClaimPause) // the session is about to end
			}
			w.finish(pick, end)
		})
	}
	claims.Wait()
	return slices.DeleteFunc(tasks, func(t state.Task) bool { return !t.Running() }), cmp.Or(errs...)
}

// deliver claims a task for a caller. The task is not running if there is none to hand out.
func (w *Worker) deliver(ctx context.Context, pick *picker.Pick, visibility time.Duration) (state.Task, pickEnd) {
	task, end := w.claim(pick, visibility)
	switch {
	case !task.Running():
		return task, end
	case ctx.Err() != nil:
		// The call waits for this, so it must not outlast an outage. If it fails, the deadline ends the attempt.
		storeResult(w.mayRun, w.Ledger, w.Logger, &task, released("the receiver had gone"))
		return state.Task{}, end
	case task.Claim.Deadline > task.LatestDeadline():
		shortened, err := w.Ledger.Extend(w.mayRun, task, state.Extension{Deadline: task.LatestDeadline()})
		if errors.Is(err, state.ErrStale) {
			_ = w.Ledger.ReturnPermit(w.mayRun, &task) // or else its lease ends it
		}
		if task = shortened; err != nil { // the attempt has ended, or its deadline will end it
			return state.Task{}, end
		}
	}
	return task, end
}
