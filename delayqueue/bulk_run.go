package delayqueue

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue/internal/callback"
	"github.com/delayq/delayq/delayqueue/internal/layout"
	"github.com/delayq/delayq/delayqueue/internal/parallel"
	"github.com/delayq/delayq/delayqueue/internal/state"
)

// bulk is one call of [Queue.Bulk].
type bulk struct {
	queue   *Queue
	action  Action
	options BulkOptions
	// call names it in the marks of its tasks. It is empty if the call is final.
	call string
	// nextRetry is when the next task to be retried is due, and retryGap is the time between two.
	nextRetry layout.Time
	retryGap  time.Duration

	mu     sync.Mutex
	result BulkResult
}

// prepare reads the undo token, and counts the retries if they are to be spread.
func (b *bulk) prepare(ctx context.Context) (err error) {
	if b.options.Undo != "" {
		b.call, err = b.queue.callOf(b.options.Undo)
	}
	if err != nil || b.options.Over == 0 || b.options.DryRun {
		return err
	}
	if b.options.IfRevision == 0 { // so that the tasks which die meanwhile are not added to the end
		if b.options.IfRevision, err = b.queue.ledger.Revision(ctx); err != nil {
			return err
		}
	}
	count := bulk{queue: b.queue, action: b.action, options: b.options}
	count.options.DryRun, count.options.OnTask = true, nil
	err = count.run(ctx)
	b.nextRetry, b.retryGap = b.queue.ledger.Now(), b.options.Over/time.Duration(max(1, count.result.Changed))
	return err
}

// start returns the revision after which a written task is left alone. For a shift that is
// continued, it is that of the first run, so that no task is moved twice.
func (b *bulk) start(ctx context.Context) (int64, error) {
	l := b.queue.ledger
	if b.action != ActionShift || b.call == "" {
		return l.Revision(ctx)
	}
	by, begun, err := l.ShiftedBy(ctx, b.call)
	if begun && by != b.options.By {
		err = fmt.Errorf("%w: the call with this token has moved its tasks by %v; continue with the same time, or undo it", ErrInvalid, by)
	}
	if err != nil {
		return 0, err
	}
	return l.BeforeMarks(ctx, b.call)
}

func (b *bulk) run(ctx context.Context) error {
	l := b.queue.ledger
	began, err := b.start(ctx)
	if err != nil {
		return err
	}
	selection := b.queue.selection(b.options.Filter, "")
	if b.options.IfRevision != 0 {
		began = min(began, b.options.IfRevision)
		if b.options.State == StateReady {
			selection.FiredBy = began // falling due does not write the task
		}
	}
	// Only the scan stops at an error, so that the writes under way get their answers.
	writes := parallel.NewUpdates(ctx)
	for row, err := range l.Scan(writes.Context(), selection) {
		if errors.Is(err, backend.ErrCompacted) {
			err = fmt.Errorf("%w: the store no longer knows which tasks were ready at revision %d", ErrChanged, began)
		}
		if err != nil {
			return cmp.Or(writes.Wait(), err)
		}
		task := b.queue.task(row.Snapshot)
		if row.Revision > began && !b.includesChanged(row.Task) || !b.options.matches(task) {
			continue
		}
		if write := b.writeFor(ctx, row.Task, task); write != nil {
			if err := writes.Start(row.StoredBytes, write); err != nil {
				return cmp.Or(writes.Wait(), err)
			}
		}
	}
	return writes.Wait()
}

// writeFor returns what to do with a task that matches the filter, or nil.
func (b *bulk) writeFor(ctx context.Context, stored state.Task, t *Task) func() error {
	switch {
	case b.action.cancels() && stored.CanBeUncancelled() && !b.options.DryRun:
		return func() error { return b.cancelAgain(ctx, stored.ID) }
	case !b.isCounted(t):
		return nil
	}
	transition := b.nextTransition()
	return func() error {
		err := b.apply(ctx, stored, transition)
		if errors.Is(err, errCancelledMeanwhile) {
			return b.cancelAgain(ctx, stored.ID)
		}
		return b.countOutcome(t, err)
	}
}

// nextTransition returns the change for the next task. It is nil for a purge.
func (b *bulk) nextTransition() state.Transition {
	switch b.action {
	case ActionCancel:
		return state.Cancel
	case ActionAbort:
		return state.Abort
	case ActionShift:
		return state.Shift(b.options.By)
	case ActionRetry:
		at := b.nextRetry
		b.nextRetry = at.Add(b.retryGap)
		return state.RetryAt(at)
	default:
		return nil
	}
}

// cancelAgain keeps the undo of an earlier call from bringing a task back. It does not count as a change.
func (b *bulk) cancelAgain(ctx context.Context, id string) error {
	l := b.queue.ledger
	err := b.queue.inTurn(ctx, l.Keys.Task.Key(id), func(ctx context.Context) error { return l.CancelAgainInBulk(ctx, id, b.call) })
	if err == nil || errors.Is(err, state.ErrNoChange) {
		return nil
	}
	return b.countOutcome(nil, err)
}

// isCounted reports whether a task is worth counting. A running one is, for a
// cancel or a shift, since its caller needs to know that it was missed.
func (b *bulk) isCounted(t *Task) bool {
	return slices.Contains(statesFor[b.action], t.State) || b.action.CanBeUndone() && t.State == StateRunning
}

// includesChanged reports whether to take a task although it was written meanwhile. A cancel must not miss
// a task that keeps failing or snoozing, or a task that the undo of another bulk call could bring back. If
// the caller has set IfRevision, no such task is taken.
func (b *bulk) includesChanged(t state.Task) bool {
	putBack := t.Event == layout.Retrying || t.Event == layout.Snoozed || t.Event == layout.Released
	return (putBack || t.CanBeUncancelled()) && b.options.IfRevision == 0 && b.action.cancels()
}

// claimedSince reports whether a task's attempt started after the caller's revision.
func (b *bulk) claimedSince(t *state.Task) bool {
	return b.options.IfRevision != 0 && t.Token > b.options.IfRevision
}

var errCancelledMeanwhile = errors.New("another bulk call has cancelled the task")

// apply changes a task, provided that it is still the one that matched.
func (b *bulk) apply(ctx context.Context, t state.Task, transition state.Transition) error {
	l := b.queue.ledger
	if b.action == ActionPurge {
		if _, err := state.Purge(&l.Keys, t, l.Now()); err != nil || b.options.DryRun {
			return err
		}
		return b.queue.inTurn(ctx, l.Keys.Task.Key(t.ID), func(ctx context.Context) error { return l.Purge(ctx, t, state.Condition(t.Revision)) })
	}
	ifStillMatched := func(current state.Task, now layout.Time) (layout.Record, error) {
		switch {
		case current.Revision != t.Revision && !b.includesChanged(current) || b.claimedSince(&current):
			return layout.Record{}, state.ErrStale
		case b.action.cancels() && current.CanBeUncancelled():
			return layout.Record{}, errCancelledMeanwhile
		}
		return transition(current, now)
	}
	if _, err := ifStillMatched(t, l.Now()); err != nil || b.options.DryRun {
		return err
	}
	return b.queue.inTurn(ctx, l.Keys.Task.Key(t.ID), func(ctx context.Context) error {
		return l.UpdateAndMark(ctx, t, ifStillMatched, b.call)
	})
}

// countOutcome counts the outcome of one task. It returns err only if that is not about the task itself.
func (b *bulk) countOutcome(t *Task, err error) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	refusals := []error{state.ErrStale, ErrChanged, ErrNotFound, ErrRunning, ErrUnfinished, ErrTooSoon, ErrInvalid}
	switch {
	case err == nil:
		b.result.Changed++
		if b.options.OnTask != nil {
			return callback.Call("OnTask", func() { b.options.OnTask(t) })
		}
	case slices.ContainsFunc(refusals, func(refusal error) bool { return errors.Is(err, refusal) }):
		b.result.Skipped++
	default:
		return err
	}
	return nil
}
