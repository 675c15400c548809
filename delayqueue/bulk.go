package delayqueue

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue/internal/callback"
	"github.com/delayq/delayq/delayqueue/internal/chunk"
	"github.com/delayq/delayq/delayqueue/internal/layout"
	"github.com/delayq/delayq/delayqueue/internal/limit"
	"github.com/delayq/delayq/delayqueue/internal/state"
)

// Action is a change that [Queue.Bulk] makes to each task.
type Action string

// The actions, each named for the method that does it to one task.
const (
	ActionCancel Action = "cancel"
	ActionAbort  Action = "abort"
	ActionRetry  Action = "retry"
	ActionPurge  Action = "purge"
)

// statesFor are the states that each action applies to.
var statesFor = map[Action][]State{
	ActionCancel: {StateScheduled, StateReady},
	ActionAbort:  {StateScheduled, StateReady, StateRunning},
	ActionRetry:  {StateDead, StateDone, StateCancelled},
	ActionPurge:  {StateDead, StateDone, StateCancelled},
}

// BulkOptions select the tasks for [Queue.Bulk].
type BulkOptions struct {
	Filter
	// All must be set if the filter is empty.
	All bool
	// DryRun changes nothing, and reports what would be changed.
	DryRun bool
	// IfRevision, if set, leaves alone the tasks that were written, were claimed or became
	// ready after that revision of the store. Give a dry run and the real call the same
	// [Queue.Revision]: the real call then changes only tasks that the dry run counted, and is
	// safe to repeat.
	//
	// With [StateReady] it needs the store's history, and fails with [ErrChanged] if that is gone.
	IfRevision int64
	// OnTask is called, one call at a time, with each changed task as it was
	// before. If it panics, the call stops and returns that as its error.
	OnTask func(*Task)
}

// BulkResult counts what [Queue.Bulk] did.
type BulkResult struct {
	Changed int `json:"changed"`
	// Skipped are the selected tasks that refused the action, because they changed
	// meanwhile, are running, or finished too recently to be purged.
	Skipped int `json:"skipped"`
}

// Bulk applies an action to the tasks that match a filter and are in a state
// that the action suits. With no state in the filter, [ActionRetry] takes only
// the dead. Tasks that are enqueued, moved or finished after it begins are left
// alone.
//
// It is not atomic. It stops at the store's first fault, and returns what it
// has done so far.
func (q *Queue) Bulk(ctx context.Context, action Action, options BulkOptions) (BulkResult, error) {
	if err := options.check(action); err != nil {
		return BulkResult{}, fail(string(action), "", err)
	}
	if action == ActionRetry {
		options.State = cmp.Or(options.State, StateDead)
	}
	b := bulk{queue: q, action: action, options: options}
	err := b.run(ctx)
	return b.result, fail(string(action), "", err)
}

func (o BulkOptions) check(action Action) error {
	suited := statesFor[action]
	switch {
	case suited == nil:
		return fmt.Errorf("%w: there is no such action", ErrInvalid)
	case o.MatchesAll() && !o.All:
		return fmt.Errorf("%w: give a filter, or ask for all tasks", ErrInvalid)
	case slices.Contains(states, o.State) && !slices.Contains(suited, o.State):
		return fmt.Errorf("%w: a task that is %s cannot take this; choose a state from %v", ErrInvalid, o.State, suited)
	}
	return cmp.Or(o.validate(), limit.NotNegative("the revision", o.IfRevision))
}

// bulk is one call of [Queue.Bulk].
type bulk struct {
	queue   *Queue
	action  Action
	options BulkOptions

	mu     sync.Mutex
	result BulkResult
}

func (b *bulk) run(ctx context.Context) error {
	l := b.queue.ledger
	began, err := l.Revision(ctx)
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
	// Only the scan stops at a fault, so that the writes under way get their answers.
	writes := newWriteGroup(ctx, chunk.Bytes) // each write holds its task until it is answered
	for row, err := range l.Scan(writes.healthy, selection) {
		if errors.Is(err, backend.ErrCompacted) {
			err = fmt.Errorf("%w: the store no longer knows which tasks were ready at revision %d", ErrChanged, began)
		}
		if err != nil {
			return cmp.Or(writes.wait(), err)
		}
		task := b.queue.task(row.Snapshot)
		if row.Revision > began && !b.chases(row.Task) || !b.options.matches(task) || !b.concerns(task) {
			continue
		}
		if err := writes.start(row.StoredBytes, func() error { return b.tally(task, b.apply(ctx, row.Task)) }); err != nil {
			return cmp.Or(writes.wait(), err)
		}
	}
	return writes.wait()
}

// concerns reports whether a task is worth counting. A running one is, for a
// cancel, since its caller needs to know that it was missed.
func (b *bulk) concerns(t *Task) bool {
	return slices.Contains(statesFor[b.action], t.State) || b.action == ActionCancel && t.State == StateRunning
}

// chases reports whether to take a task although it was written meanwhile. One
// that keeps failing or snoozing must not slip away from a cancel, unless
// the caller has named a revision.
func (b *bulk) chases(t state.Task) bool {
	putBack := t.Event == layout.Retrying || t.Event == layout.Snoozed || t.Event == layout.Released
	return putBack && b.options.IfRevision == 0 && (b.action == ActionCancel || b.action == ActionAbort)
}

// claimedSince reports whether a task's attempt started after the caller's revision.
func (b *bulk) claimedSince(t *state.Task) bool {
	return b.options.IfRevision != 0 && t.Token > b.options.IfRevision
}

// apply changes a task, provided that it is still the one that matched.
func (b *bulk) apply(ctx context.Context, t state.Task) error {
	l := b.queue.ledger
	if b.action == ActionPurge {
		if _, err := state.Purge(&l.Keys, t, l.Now()); err != nil || b.options.DryRun {
			return err
		}
		return b.queue.inTurn(ctx, l.Keys.Task.Key(t.ID), func(ctx context.Context) error { return l.Purge(ctx, t, state.Condition(t.Revision)) })
	}
	transition := map[Action]state.Transition{ActionCancel: state.Cancel, ActionAbort: state.Abort, ActionRetry: state.Retry}[b.action]
	ifStillMatched := func(current state.Task, now layout.Time) (layout.Record, error) {
		if current.Revision != t.Revision && !b.chases(current) || b.claimedSince(&current) {
			return layout.Record{}, state.ErrStale
		}
		return transition(current, now)
	}
	if _, err := ifStillMatched(t, l.Now()); err != nil || b.options.DryRun {
		return err
	}
	return b.queue.inTurn(ctx, l.Keys.Task.Key(t.ID), func(ctx context.Context) error {
		if _, err := l.Update(ctx, t, ifStillMatched); !errors.Is(err, state.ErrNoChange) {
			return err
		}
		return nil
	})
}

// tally counts what became of a task, and returns an error that is not its own.
func (b *bulk) tally(t *Task, err error) error {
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
