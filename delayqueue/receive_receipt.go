package delayqueue

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/delayq/delayq/delayqueue/internal/layout"
	"github.com/delayq/delayq/delayqueue/internal/limit"
	"github.com/delayq/delayq/delayqueue/internal/state"
)

// ErrStale means that an attempt has ended: it was answered, its deadline has passed, its consumer
// lost its lease, or its task was replaced or aborted.
var ErrStale = state.ErrStale

// Ack completes a task that was received. It fails with [ErrStale].
func (q *Queue) Ack(ctx context.Context, receipt string) error {
	return q.AckWithResult(ctx, receipt, nil)
}

// AckWithResult is [Queue.Ack] with a result, as [SetResult] stores one.
//
// A result that is longer than [MaxResult] fails with [ErrInvalid], and the receipt can be
// answered again. If it is not, the deadline completes the task with no result, so the work
// does not run again.
func (q *Queue) AckWithResult(ctx context.Context, receipt string, result []byte) error {
	tooLong := limit.Output("result", result)
	if tooLong == nil {
		return q.answer(ctx, "ack", receipt, state.Result{Outcome: layout.OutcomeSucceeded, Output: layout.Bytes(result)})
	}
	_, err := q.withReceipt(ctx, "ack", receipt, func(ctx context.Context, t state.Task) (state.Task, error) {
		t, err := q.ledger.Extend(ctx, t, state.Extension{Deadline: t.Claim.Deadline, ResultTooLong: true})
		return t, cmp.Or(err, tooLong)
	})
	return err
}

// Nack fails the attempt on a task that was received, as a [Handler] does that
// returns cause. So cause may be from [Snooze], [RetryAfter] or [Permanent]. It
// fails with [ErrStale].
func (q *Queue) Nack(ctx context.Context, receipt string, cause error) error {
	if cause == nil {
		cause = errors.New("the receiver gave no reason")
	}
	return q.answer(ctx, "nack", receipt, state.ResultOf(cause))
}

func (q *Queue) answer(ctx context.Context, op, receipt string, result state.Result) error {
	_, err := q.withReceipt(ctx, op, receipt, func(ctx context.Context, t state.Task) (state.Task, error) {
		// Waiting for space must not make a timely answer late.
		admitting, cancel := context.WithTimeout(ctx, t.Claim.Deadline.Sub(q.ledger.Now())/2)
		defer cancel()
		result, done := q.ledger.AdmitResult(admitting, result.BackedOff(t, defaultBackoff, rand.Float64()))
		defer done()
		return q.ledger.Update(ctx, t, state.Answer(t.Claim.Writer, result))
	})
	if errors.Is(err, ErrStale) {
		// An attempt whose task was replaced or aborted has kept its permit. If this fails, the deadline ends it.
		call, _, _ := parseReceipt(receipt)
		_ = q.ledger.ReturnPermits(ctx, func(p layout.Permit) bool { return p.Writer == call })
	}
	return err
}

// Extend moves the deadline of a task that was received to d from now, or to
// the task's timeout if that is sooner, and returns it. Zero means 30 seconds. The
// receipt stays the same. It fails with [ErrStale], also if the store has ended the attempt's
// lease and its place in its group has gone to another.
//
// If the queue has no consumer with handlers, this process then acts as a consumer for 30 seconds, so that
// schedules tick and deadlines are enforced. With [Options.StayJoined] it does so until the deadline. It
// does not join if the queue has three consumers already.
func (q *Queue) Extend(ctx context.Context, receipt string, d time.Duration) (deadline time.Time, err error) {
	return q.extend(ctx, receipt, d, nil)
}

// ExtendWithCheckpoint is [Queue.Extend], and stores a checkpoint in the same write. The task's
// next delivery or handler has that as [Task.Checkpoint]. Empty data removes the checkpoint.
//
// If data is longer than [MaxCheckpoint] it fails with [ErrInvalid], and the deadline stays. If it fails
// and the checkpoint may have been stored, the error also matches [ErrOutcomeUnknown].
func (q *Queue) ExtendWithCheckpoint(ctx context.Context, receipt string, d time.Duration, data []byte) (deadline time.Time, err error) {
	if err := limit.Output("checkpoint", data); err != nil {
		return time.Time{}, fail("extend", "", err)
	}
	return q.extend(ctx, receipt, d, new(layout.Bytes(data)))
}

func (q *Queue) extend(ctx context.Context, receipt string, d time.Duration, checkpoint *layout.Bytes) (time.Time, error) {
	if err := limit.NotNegative("the visibility", d); err != nil {
		return time.Time{}, fail("extend", "", err)
	}
	t, err := q.withReceipt(ctx, "extend", receipt, func(ctx context.Context, t state.Task) (state.Task, error) {
		deadline := min(q.ledger.Now().Add(visibility(d)), t.LatestDeadline())
		return q.ledger.Extend(ctx, t, state.Extension{Deadline: deadline, Checkpoint: checkpoint})
	})
	if err != nil {
		return time.Time{}, err
	}
	stay := t.Claim.Deadline
	if !q.stayJoined {
		stay = min(stay, q.ledger.Now().Add(defaultVisibility))
	}
	q.receiver.StayUntil(ctx, stay)
	return t.Claim.Deadline.Std(), nil
}

// withReceipt runs a write on the task of a receipt that is not stale.
func (q *Queue) withReceipt(ctx context.Context, op, receipt string, write taskWrite) (t state.Task, err error) {
	call, id, err := parseReceipt(receipt)
	if err != nil {
		return t, fail(op, "", err)
	}
	t, err = q.withTask(ctx, id, func(ctx context.Context, t state.Task) (state.Task, error) {
		if !t.HeldBy(call, q.ledger.Now()) {
			return t, ErrStale
		}
		return write(ctx, t)
	})
	return t, fail(op, id, err)
}

// receiptOf names a task, and the call that claimed it.
func receiptOf(t state.Task) string {
	return t.Claim.Writer + "." + base64.RawURLEncoding.EncodeToString([]byte(t.ID))
}

func parseReceipt(receipt string) (call, id string, err error) {
	call, encoded, _ := strings.Cut(receipt, ".")
	decoded, err := base64.RawURLEncoding.DecodeString(encoded)
	if err != nil || call == "" || checkID(string(decoded)) != nil {
		return "", "", fmt.Errorf("%w: the receipt is not valid; pass the one that came with the task, unchanged", ErrInvalid)
	}
	return call, string(decoded), nil
}
