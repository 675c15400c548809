package ledger

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue/internal/commit"
	"github.com/delayq/delayq/delayqueue/internal/layout"
	"github.com/delayq/delayq/delayqueue/internal/retry"
	"github.com/delayq/delayq/delayqueue/internal/state"
)

// transaction is an atomic change on its way to the store. It joins the caller's guards and
// writes and those of each task into one [backend.Change].
type transaction struct {
	*Ledger
	atomic *state.Atomic
	steps  []*step
}

// step is the part of a transaction that is about one task.
type step struct {
	// task is a guess until it has been read. After the commit it is the task as stored.
	task        state.Task
	transition  state.Transition
	endsAttempt bool
	// next is nil if the transition has nothing to change.
	next *layout.Record
	// cancelsAgain says that only the task's undo mark changes.
	cancelsAgain bool
}

// newTransaction makes steps in this order: first, unless it is nil, the enqueues, and the cancels.
func (l *Ledger) newTransaction(a *state.Atomic, first *step) *transaction {
	x := &transaction{Ledger: l, atomic: a}
	if first != nil {
		x.steps = append(x.steps, first)
	}
	for _, task := range a.Enqueue {
		x.steps = append(x.steps, &step{task: state.Task{ID: task.ID}, transition: task.Transition})
	}
	for _, id := range a.Cancel {
		x.steps = append(x.steps, &step{task: state.Task{ID: id}, transition: state.CancelIfUnfinished})
	}
	return x
}

// commit stores the transaction. Most IDs are free and most guards hold, so it writes before
// it reads, unless a task probably exists. It fails with [retry.ErrConflict] if what it read has changed again.
func (x *transaction) commit(ctx context.Context, inUse bool) error {
	if !inUse && len(x.atomic.Cancel) == 0 {
		if err := x.try(ctx); !errors.Is(err, retry.ErrConflict) {
			return err
		}
	}
	release, err := x.readExisting(ctx, len(x.steps), func() (bytes int, err error) {
		err = x.refresh(ctx)
		for _, s := range x.steps {
			bytes += recordBytes(s.task.ID, s.task.Record)
		}
		return bytes, err
	})
	defer release()
	if err != nil {
		return err
	}
	if err = x.try(ctx); errors.Is(err, retry.ErrConflict) {
		for _, s := range x.steps {
			x.interrupt(ctx, &s.task)
		}
	}
	return err
}

// try stores the transaction, provided that the store still holds each step's task.
func (x *transaction) try(ctx context.Context) error {
	call, err := x.decide()
	if err != nil {
		return err
	}
	revision, err := x.send(ctx, call)
	if err != nil {
		return err
	}
	for _, s := range x.steps {
		if s.next != nil {
			x.setStored(&s.task, s.next, revision)
			if s.next.Retained() {
				x.noteFinished()
			}
		}
	}
	return nil
}

// decide sets each step's next record, and starts the call that writes them.
func (x *transaction) decide() (*commit.Call, error) {
	call := x.newCall(slices.ContainsFunc(x.steps, func(s *step) bool { return s.task.Running() }))
	call.CallersKeys = len(x.atomic.Guards)+len(x.atomic.Writes) > 0
	for _, s := range x.steps {
		next, err := s.transition(s.task, x.Now())
		s.cancelsAgain = errors.Is(err, state.ErrMarked)
		switch {
		case errors.Is(err, state.ErrNoChange):
			s.next = nil
		case err != nil:
			return nil, fmt.Errorf("task %q: %w", s.task.ID, err)
		default:
			x.prepare(&s.task, &next, call)
			s.next = &next
		}
	}
	return call, nil
}

// send returns the revision at which the call was applied.
func (x *transaction) send(ctx context.Context, call *commit.Call) (int64, error) {
	written := slices.IndexFunc(x.steps, func(s *step) bool { return s.next != nil })
	// Only a task's guards make a repeat harmless, and only its record can tell what became of the call.
	call.NoRepeat = written < 0
	build := func() (backend.Change, error) { return x.build(ctx) }
	outcome, err := x.sendOnLeases(ctx, call, build, x.atomic.Writes...)
	switch {
	case outcome.Applied:
		return outcome.Revision, nil
	case written < 0:
		return 0, cmp.Or(unknownIfSent(call, err), retry.ErrConflict)
	}
	var stillPossible error
	if call.MaybeApplied && err == nil {
		stillPossible = x.checkNeverApplies(ctx) // before the search, so that the search misses nothing
	}
	revision, err := x.findOutcome(ctx, call, &x.steps[written].task, err)
	if stillPossible != nil && errors.Is(err, retry.ErrConflict) {
		return 0, unknown(stillPossible)
	}
	return revision, err
}

func (x *transaction) build(ctx context.Context) (backend.Change, error) {
	whole := backend.Change{Guards: slices.Clone(x.atomic.Guards), Writes: slices.Clone(x.atomic.Writes)}
	for _, s := range x.steps {
		part, err := x.buildStep(ctx, s)
		if err != nil {
			return whole, err
		}
		whole.Guards, whole.Writes = append(whole.Guards, part.Guards...), append(whole.Writes, part.Writes...)
	}
	return whole, nil
}

func (x *transaction) buildStep(ctx context.Context, s *step) (backend.Change, error) {
	switch {
	case s.cancelsAgain:
		return x.buildCancelAgain(ctx, &s.task)
	case s.next == nil:
		return state.Keep(&x.Keys, &s.task), nil
	}
	lease, err := x.leaseFor(ctx, *s.next)
	return state.Write(&x.Keys, &s.task, s.next, lease), err
}
