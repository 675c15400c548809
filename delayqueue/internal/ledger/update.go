package ledger

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue/internal/commit"
	"github.com/delayq/delayq/delayqueue/internal/layout"
	"github.com/delayq/delayq/delayqueue/internal/retry"
	"github.com/delayq/delayq/delayqueue/internal/state"
)

// Update applies a transition to a task and returns the task as stored. The
// task given is a guess: if the store holds another version, the transition is
// asked again about that one. If that has changed too, it fails with [retry.ErrConflict].
//
// While the store does not answer, it keeps trying until ctx ends. Its error matches
// [backend.ErrOutcomeUnknown] exactly when the write may have been applied. The proof lies in
// the record, so a caller that creates a task must end ctx well within the shortest retention.
func (l *Ledger) Update(ctx context.Context, t state.Task, transition state.Transition) (state.Task, error) {
	err := l.update(ctx, &t, transition, nil)
	return t, err
}

// addition returns more guards and writes for the change that replaces t with the next record. It
// is given the lease that [state.Write] has.
type addition func(ctx context.Context, t *state.Task, next *layout.Record, lease backend.Lease) (backend.Change, error)

// update is Update in place. The addition may be nil.
func (l *Ledger) update(ctx context.Context, t *state.Task, transition state.Transition, more addition) error {
	err := l.write(ctx, t, transition, more)
	if !errors.Is(err, retry.ErrConflict) {
		return err
	}
	if *t, err = l.Current(ctx, t.ID); err == nil {
		err = l.write(ctx, t, transition, more)
	}
	if errors.Is(err, retry.ErrConflict) {
		l.interrupt(ctx, t)
	}
	return err
}

// write applies a transition, provided that the store still holds t. It then sets t to the task as stored.
func (l *Ledger) write(ctx context.Context, t *state.Task, transition state.Transition, more addition) error {
	next, err := transition(*t, l.Now())
	if errors.Is(err, state.ErrMarked) {
		return cmp.Or(l.cancelAgain(ctx, t), err)
	}
	if err != nil {
		return err
	}
	if next.Retained() {
		defer l.noteFinished()
	}
	call := l.newCall(t.Running())
	l.prepare(t, &next, call)
	outcome, err := l.send(ctx, call, t, &next, more)
	if !outcome.Applied {
		if outcome.Revision, err = l.findOutcome(ctx, call, t, err); err != nil {
			return err
		}
	}
	l.setStored(t, &next, outcome.Revision)
	return nil
}

// newCall starts a write, which is urgent if it is to a running task.
func (l *Ledger) newCall(running bool) *commit.Call {
	if running {
		return l.urgent.NewCall()
	}
	return l.batcher.NewCall()
}

// prepare makes the record that follows t ready for a call to store it.
func (l *Ledger) prepare(t *state.Task, next *layout.Record, call *commit.Call) {
	if t.Running() {
		*next = l.admitRewrite(t.ID, *next)
	}
	if next.Origin == "" {
		next.Origin = call.RequestID
	} else {
		next.Writer = call.RequestID
	}
}

// findOutcome works out what became of a call that wrote t, and was refused or failed with err. It
// returns the revision of an earlier send that was applied after all, or else an error.
func (l *Ledger) findOutcome(ctx context.Context, call *commit.Call, t *state.Task, err error) (int64, error) {
	if call.Full || call.MaybeApplied && err == nil {
		revision, searchErr := l.search(ctx, t, call.RequestID)
		if searchErr != nil {
			return 0, unknown(errors.Join(err, searchErr))
		}
		if revision != 0 {
			return revision, nil
		}
	}
	switch {
	case err == nil:
		return 0, retry.ErrConflict
	case call.MaybeApplied:
		return 0, unknown(err)
	default:
		return 0, err
	}
}

// setStored sets t to what a write has made of it. If the write ended an attempt, it
// tells the observers. A replace does not count, since it leaves no history.
func (l *Ledger) setStored(t *state.Task, next *layout.Record, revision int64) {
	if t.Running() && len(next.History) > 0 {
		l.observers.AttemptEnded(next.History[len(next.History)-1])
	}
	*t = state.Task{ID: t.ID, Record: *next, Revision: revision}
}

// unknownIfSent marks the error of a call as an unknown outcome, if it may have been applied.
func unknownIfSent(call *commit.Call, err error) error {
	if err != nil && (call.MaybeApplied || call.Full) {
		return unknown(err)
	}
	return err
}

func unknown(err error) error {
	if errors.Is(err, backend.ErrOutcomeUnknown) {
		return err
	}
	return fmt.Errorf("%w: %w", backend.ErrOutcomeUnknown, err)
}

// send commits the write. If the attempt's permit has gone to another, the result is stored without it.
func (l *Ledger) send(ctx context.Context, call *commit.Call, t *state.Task, next *layout.Record, more addition) (backend.Outcome, error) {
	build := func() (backend.Change, error) {
		lease, err := l.leaseFor(ctx, *next)
		change := state.Write(&l.Keys, t, next, lease)
		if err != nil || more == nil {
			return change, err
		}
		// It gets copies, or else the originals of every write would move to the heap.
		added, err := more(ctx, new(*t), new(*next), lease)
		change.Guards, change.Writes = append(change.Guards, added.Guards...), append(change.Writes, added.Writes...)
		return change, err
	}
	outcome, err := l.sendOnLeases(ctx, call, build)
	if err != nil || outcome.Applied || !t.ReturnsPermit(next) {
		return outcome, err
	}
	if lost, err := l.forgetLostPermit(ctx, t); err != nil || !lost {
		return backend.Outcome{}, err
	}
	return l.sendOnLeases(ctx, call, build)
}

// search looks for a request ID in the versions of a task's record that came after t, newest first. It
// returns the revision that has it, or zero if none does.
func (l *Ledger) search(ctx context.Context, t *state.Task, requestID string) (int64, error) {
	ref := backend.Ref{Key: l.Keys.Task.Key(t.ID)}
	var enqueued int64 // the oldest version seen of a task that the call enqueued
	for {
		entry, err := l.readBack(ctx, ref)
		if err != nil && enqueued == 0 {
			return 0, fmt.Errorf("read it back: %w", err)
		}
		if err != nil || entry.Modified <= t.Revision {
			return enqueued, nil
		}
		version := state.Load(t.ID, entry, backend.Entry{})
		switch {
		case cmp.Or(version.Writer, version.Origin) == requestID:
			return entry.Modified, nil
		case entry.Modified == entry.Created:
			return 0, nil // there is no older version
		case version.Origin == requestID && !t.Exists():
			return entry.Created, nil
		case version.Origin == requestID:
			enqueued = entry.Modified
		}
		if ref.Revision = entry.Modified - 1; !t.Exists() {
			ref.Revision = entry.Created // a write that needs no record can only be the first
		}
	}
}
