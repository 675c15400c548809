package delayqueue

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"sync"

	"github.com/delayq/delayq/delayqueue/internal/callback"
	"github.com/delayq/delayq/delayqueue/internal/parallel"
	"github.com/delayq/delayq/delayqueue/internal/state"
)

// ErrNothingToUndo means that no task has the token that was given to [Queue.Undo].
var ErrNothingToUndo = errors.New("no task has this token: the call is undone already, changed no task, " +
	"was on another store or prefix, or is so old that its tasks are gone")

// undoToken is the name of a bulk call, a dot, and the name of its queue.
var undoToken = regexp.MustCompile(`^([a-z2-7]{16})\.([\w.-]{1,64})$`)

// NewUndoToken returns a token for [BulkOptions.Undo]. It stores nothing. Log the token before
// the bulk call, so that it is known even if the call is interrupted. It is no secret.
func (q *Queue) NewUndoToken() string { return strings.ToLower(rand.Text()[:16]) + "." + q.name }

// callOf returns the part of a token that is stored in the undo marks of its tasks.
func (q *Queue) callOf(token string) (string, error) {
	switch parts := undoToken.FindStringSubmatch(token); {
	case parts == nil:
		return "", fmt.Errorf("%w: that is not an undo token; a bulk cancel or shift gives one, such as %s", ErrInvalid, "k5wq2mzd7hx4ab3c."+q.name)
	case parts[2] != q.name:
		return "", fmt.Errorf("%w: the undo token is from the queue %q, and this is the queue %q; undo it on the queue %[2]q", ErrInvalid, parts[2], q.name)
	default:
		return parts[1], nil
	}
}

// UndoOutcome is what [Queue.Undo] did with one task: it restored it, or why it did not.
type UndoOutcome string

// The outcomes of an undo.
const (
	// UndoRestored means that the task waits again as it did before the bulk call.
	UndoRestored UndoOutcome = "restored"
	// UndoGone means that the task no longer exists, as after a purge.
	UndoGone UndoOutcome = "gone"
	// UndoStarted means that the task is running, done or dead.
	UndoStarted UndoOutcome = "started"
	// UndoChanged means that something else has written the task since. If that was another
	// bulk call, undo that one first.
	UndoChanged UndoOutcome = "changed"
	// UndoCancelledAgain means that a later call has cancelled the task too. If that was a bulk
	// call with a token, undo that one first.
	UndoCancelledAgain UndoOutcome = "cancelled_again"
	// UndoCancelledBefore means that an earlier bulk call had cancelled the task. Undo that one next.
	UndoCancelledBefore UndoOutcome = "cancelled_before"
	// UndoDamaged means that the task's record or its mark cannot be decoded.
	UndoDamaged UndoOutcome = "damaged"
)

var undoOutcomes = map[UndoOutcome]error{
	UndoRestored: nil, UndoGone: ErrNotFound, UndoStarted: state.ErrStarted, UndoChanged: ErrChanged,
	UndoCancelledAgain: state.ErrCancelledAgain, UndoCancelledBefore: state.ErrCancelledBefore, UndoDamaged: state.ErrDamaged,
}

// UndoOptions are the settings of [Queue.Undo]. The zero value is the default.
type UndoOptions struct {
	// DryRun changes nothing, and reports what would be changed.
	DryRun bool
	// OnTask is called for each task, one call at a time. If it panics, the call stops
	// and returns that as its error.
	OnTask func(id string, outcome UndoOutcome)
}

// UndoResult counts what [Queue.Undo] did.
type UndoResult struct {
	Restored int `json:"restored"`
	// NotRestored counts the other tasks by the reason.
	NotRestored map[UndoOutcome]int `json:"not_restored" nullable:"false"`
}

// Undo reverses the [Queue.Bulk] call that was given an undo token. Each task waits again as it did before,
// with its due time and its attempts, unless something else has changed it since. A task that was cancelled
// once more stays cancelled.
//
// A cancel can be undone while its tasks are retained, and a shift for seven days.
// After that, or when all is restored, it fails with [ErrNothingToUndo].
//
// It is not atomic, and takes the tasks that are due first. If it is interrupted, call it again.
func (q *Queue) Undo(ctx context.Context, token string, options UndoOptions) (UndoResult, error) {
	u := undo{queue: q, options: options, result: UndoResult{NotRestored: map[UndoOutcome]int{}}}
	call, err := q.callOf(token)
	if err != nil {
		return u.result, fail("undo", "", err) // without the text, which may be a secret of another sort
	}
	err = u.run(ctx, call)
	return u.result, fail("undo", token, err)
}

// undo is one call of [Queue.Undo].
type undo struct {
	queue   *Queue
	options UndoOptions

	mu     sync.Mutex
	result UndoResult
}

func (u *undo) run(ctx context.Context, call string) error {
	l, ifNoTask := u.queue.ledger, ErrNothingToUndo
	writes := parallel.NewUpdates(ctx)
	for m, err := range l.Marked(writes.Context(), call) {
		if err == nil {
			ifNoTask, err = nil, writes.Start(m.Memory(), func() error {
				restore := func(ctx context.Context) error { return l.Undo(ctx, &m, u.options.DryRun) }
				err := u.queue.inTurn(ctx, l.Keys.Task.Key(m.ID), restore)
				return u.countOutcome(m.ID, err)
			})
		}
		if err != nil {
			return cmp.Or(writes.Wait(), err)
		}
	}
	return cmp.Or(writes.Wait(), ifNoTask)
}

// countOutcome counts the outcome of one task. It returns err only if that is not about the task itself.
func (u *undo) countOutcome(id string, err error) error {
	for outcome, cause := range undoOutcomes {
		if errors.Is(err, cause) {
			return u.count(id, outcome)
		}
	}
	if errors.Is(err, state.ErrNoChange) {
		return nil
	}
	return err
}

func (u *undo) count(id string, outcome UndoOutcome) error {
	u.mu.Lock()
	defer u.mu.Unlock()
	if outcome == UndoRestored {
		u.result.Restored++
	} else {
		u.result.NotRestored[outcome]++
	}
	if u.options.OnTask == nil {
		return nil
	}
	return callback.Call("OnTask", func() { u.options.OnTask(id, outcome) })
}
