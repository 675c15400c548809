package consumer

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/delayq/delayq/delayqueue/internal/layout"
	"github.com/delayq/delayq/delayqueue/internal/retry"
	"github.com/delayq/delayq/delayqueue/internal/state"
)

// desk is where a receiver's callers take a session's offers, in place of its
// dispatcher. One at a time may take, and any number may claim.
type desk struct {
	*session
	offers offers
	// working lasts while the session claims.
	working context.Context
	// largest is the memory of the largest task in the last round of claims, or zero.
	largest atomic.Int64
}

// take waits for offers until a time, and looks at least once. A sweep is not cut
// short by the caller, or short waits would never see one to its end. The error is
// that of the last look.
func (d *desk) take(ctx context.Context, limit int, until time.Time) ([]layout.Slot, error) {
	waiting, cancel := context.WithDeadline(ctx, until)
	defer cancel()
	defer context.AfterFunc(d.working, cancel)()
	var pause retry.Pause
	for resumed := d.awaitResume(waiting) == nil; resumed; {
		due, idle, err := d.offers.poll(d.working, limit)
		switch {
		case len(due) > 0:
			return due, nil
		case err != nil && !pause.Wait(waiting):
			return nil, err
		case !d.offers[0].changed.wait(waiting, idle):
			return nil, err
		}
	}
	return nil, nil
}

// claim returns the tasks that it could claim, in the order of their slots. It has
// an error only if it has no task.
func (d *desk) claim(ctx context.Context, due []layout.Slot, visibility time.Duration) ([]state.Task, error) {
	tasks, errs := make([]state.Task, len(due)), make([]error, len(due))
	var claims sync.WaitGroup
	for i, slot := range due {
		claims.Go(func() { tasks[i], errs[i] = d.claimOne(ctx, slot, visibility) })
	}
	claims.Wait()
	if tasks = slices.DeleteFunc(tasks, func(t state.Task) bool { return !t.Running() }); len(tasks) > 0 {
		return tasks, nil
	}
	return nil, cmp.Or(errs...)
}

// claimOne returns a task that is not running if there is none to hand out. A claim
// whose answer is lost needs no search, since its deadline ends it.
func (d *desk) claimOne(ctx context.Context, slot layout.Slot, visibility time.Duration) (state.Task, error) {
	task, claimed, err := d.ledger.Claim(d.trusted, slot, d.member.ID, d.joined, visibility)
	if err != nil {
		d.offers.add(slot)
	}
	if errors.Is(err, state.ErrPaused) {
		d.paused.Store(true)
		return state.Task{}, nil
	}
	if !claimed {
		if d.working.Err() != nil { // the caller goes on with the next session
			err = nil
		}
		return state.Task{}, err
	}
	result, unfit := d.unfit(task, slot)
	if !unfit && ctx.Err() != nil {
		result, unfit = state.Result{Outcome: layout.OutcomeReleased, Error: "the receiver had gone"}, true
	}
	if unfit {
		d.settle(task, result)
		return state.Task{}, nil
	}
	if latest := task.LatestDeadline(); task.Claim.Deadline > latest {
		if task, err = d.ledger.Extend(d.trusted, task, latest); err != nil {
			return state.Task{}, nil //nolint:nilerr // the attempt has ended, or its deadline will end it
		}
	}
	return task, nil
}
