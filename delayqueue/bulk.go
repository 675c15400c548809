package delayqueue

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/delayq/delayq/delayqueue/internal/limit"
	"github.com/delayq/delayq/delayqueue/internal/state"
)

// Action is a change that [Queue.Bulk] makes to each task.
type Action string

// The actions. The first four are named for the method that does the same to one task.
const (
	ActionCancel Action = "cancel"
	ActionAbort  Action = "abort"
	ActionRetry  Action = "retry"
	ActionPurge  Action = "purge"
	// ActionShift moves waiting tasks by [BulkOptions.By]. It skips a task that would then be
	// due after its NotAfter.
	ActionShift Action = "shift"
)

// statesFor are the states that each action applies to.
var statesFor = map[Action][]State{
	ActionCancel: {StateScheduled, StateReady},
	ActionAbort:  {StateScheduled, StateReady, StateRunning},
	ActionRetry:  {StateDead, StateDone, StateCancelled},
	ActionPurge:  {StateDead, StateDone, StateCancelled},
	ActionShift:  {StateScheduled, StateReady},
}

// CanBeUndone reports whether [Queue.Undo] can reverse the action, so that [BulkOptions.Undo] may be set.
// That is true of a cancel, an abort and a shift.
func (a Action) CanBeUndone() bool { return a.cancels() || a == ActionShift }

func (a Action) cancels() bool { return a == ActionCancel || a == ActionAbort }

// BulkOptions select the tasks for [Queue.Bulk].
type BulkOptions struct {
	Filter
	// All must be set if the filter is empty.
	All bool
	// DryRun changes nothing, and reports what would be changed.
	DryRun bool
	// IfRevision, if set, skips the tasks that were written, were claimed or became ready after that
	// revision of the store. Give a dry run and the real call the same [Queue.Revision]: the real call then
	// changes only tasks that the dry run counted, and is safe to repeat.
	//
	// With [StateReady] it needs the store's history, and fails with [ErrChanged] if that is gone.
	IfRevision int64
	// OnTask is called, one call at a time, with each changed task as it was
	// before. If it panics, the call stops and returns that as its error.
	OnTask func(*Task)

	// By is how much later [ActionShift] makes each task, or how much earlier if it is negative.
	By time.Duration
	// Over, for [ActionRetry], spreads the tasks' due times evenly over that long from now. The
	// tasks are counted first, so each is read twice.
	Over time.Duration
	// Undo is an undo token from [Queue.NewUndoToken]. With it, [Queue.Undo] can reverse a cancel, an abort
	// or a shift. Without it, the call is final.
	//
	// To finish a call that was interrupted, repeat it with the same token. A shift then skips the tasks
	// that were written after the first call began.
	Undo string
}

// BulkResult counts what [Queue.Bulk] did.
type BulkResult struct {
	Changed int `json:"changed"`
	// Skipped counts the selected tasks that were left as they were, because they changed meanwhile, are
	// running, or finished too recently to be purged.
	Skipped int `json:"skipped"`
}

// Bulk applies an action to the tasks that match a filter and are in a state that allows the action. If the
// filter has no state, [ActionRetry] takes only dead tasks. Tasks that are enqueued, moved or finished
// after it begins are left alone.
//
// It is not atomic. It stops at the store's first error, and returns what it has done so far.
func (q *Queue) Bulk(ctx context.Context, action Action, options BulkOptions) (BulkResult, error) {
	if err := options.check(action); err != nil {
		return BulkResult{}, fail(string(action), "", err)
	}
	if action == ActionRetry {
		options.State = cmp.Or(options.State, StateDead)
	}
	b := bulk{queue: q, action: action, options: options}
	err := b.prepare(ctx)
	if err == nil {
		err = b.run(ctx)
	}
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
		return fmt.Errorf("%w: this action does not apply to a task that is %s; choose a state from %v", ErrInvalid, o.State, suited)
	case (action == ActionShift) != (o.By != 0):
		return fmt.Errorf("%w: a shift needs a time to shift by that is not zero, and no other action takes one", ErrInvalid)
	case o.Over != 0 && action != ActionRetry:
		return fmt.Errorf("%w: only retries can be spread over a time", ErrInvalid)
	case max(o.By.Abs(), o.Over) > state.MaxDelay:
		return fmt.Errorf("%w: the time is %v, and the limit is 100 years", ErrInvalid, cmp.Or(o.By, o.Over))
	case o.Undo != "" && !action.CanBeUndone():
		return fmt.Errorf("%w: only a cancel, an abort or a shift can be undone; leave the undo token out", ErrInvalid)
	}
	return cmp.Or(o.validate(), limit.NotNegative("the revision", o.IfRevision), limit.NotNegative("the time to spread over", o.Over))
}
