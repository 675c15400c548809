package delayqueue

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue/internal/callback"
	"github.com/delayq/delayq/delayqueue/internal/consumer"
	"github.com/delayq/delayq/delayqueue/internal/layout"
	"github.com/delayq/delayq/delayqueue/internal/ledger"
	"github.com/delayq/delayq/delayqueue/internal/retry"
)

// A delete waits up to receiverWait for a receiver that nobody calls to leave, and looks every receiverPoll.
const receiverWait, receiverPoll = consumer.Linger + time.Second, 200 * time.Millisecond

var (
	// ErrNoQueue means that the store holds nothing under the queue's name. It matches [ErrNotFound].
	ErrNoQueue error = &narrowedError{"no such queue", ErrNotFound}
	// ErrQueueInUse means that the queue has a consumer, or a delivery that is not yet answered. It matches
	// [ErrRunning].
	ErrQueueInUse error = &narrowedError{"the queue is in use", ErrRunning}
)

// narrowedError is one case of a wider error, with a text of its own.
type narrowedError struct {
	text  string
	wider error
}

func (e *narrowedError) Error() string { return e.text }
func (e *narrowedError) Unwrap() error { return e.wider }

// DeleteOptions are the settings of [Queue.Delete].
type DeleteOptions struct {
	_ [0]func() // not comparable, so that it can gain any field

	// DryRun only counts what the queue holds. It does not look for consumers.
	DryRun bool
	// OnProgress, if set, is told how many tasks have been deleted so far. If it panics, the
	// delete stops and returns that as its error.
	OnProgress func(done, total int)
}

// DeleteResult counts what a queue held when [Queue.Delete] began.
type DeleteResult struct {
	Queue string `json:"queue"`
	// Tasks counts the tasks in any state, and Unfinished those of them that were waiting or running.
	Tasks      int `json:"tasks"`
	Unfinished int `json:"unfinished"`
	Schedules  int `json:"schedules"`
	GroupRules int `json:"group_rules"`
	Cursors    int `json:"cursors"`
}

// Delete removes the queue permanently, with all of its tasks, schedules, rules, cursors and settings. It
// also deletes the tasks that are enqueued while it runs, and watchers get no events. Afterwards the name
// stands for an empty queue, also for this Queue and any other that is open.
//
// It fails with [ErrNoQueue] if there is nothing to delete. It fails with [ErrQueueInUse], and changes
// nothing, if there is a consumer or a delivery that is not yet answered. It first waits up to six seconds
// for a process that has only called [Queue.Receive] to leave. In a full store that error can also come
// after some tasks were deleted, if a consumer joins as soon as there is space.
//
// Once it has begun, no consumer joins until it has ended. If it fails or is interrupted after that,
// no task runs, and [Settings.Deleting] says why. Call it again to finish.
func (q *Queue) Delete(ctx context.Context, options DeleteOptions) (DeleteResult, error) {
	ctx, cancel := q.whileOpen(ctx)
	defer cancel()
	result, err := q.delete(ctx, options)
	if err != nil {
		return DeleteResult{}, fail("delete queue", q.name, causeOf(ctx, err))
	}
	return result, nil
}

func (q *Queue) delete(ctx context.Context, options DeleteOptions) (DeleteResult, error) {
	result, err := q.contents(ctx)
	if err != nil || options.DryRun {
		return result, err
	}
	if err := q.awaitUnused(ctx); err != nil {
		return result, err
	}
	done := 0
	return result, q.ledger.Delete(ctx, q.checkUnused, func(tasks int) error {
		if done += tasks; options.OnProgress == nil {
			return nil
		}
		return callback.Call("OnProgress", func() { options.OnProgress(min(done, result.Tasks), result.Tasks) })
	})
}

func (q *Queue) contents(ctx context.Context) (DeleteResult, error) {
	keys := q.ledger.Keys
	n, err := q.ledger.Store.Count(ctx,
		keys.Root.Range(), keys.Task.Range(), keys.Due.Range(), keys.Run.Range(), keys.AllSchedules(), keys.Rule.Range(), keys.Cursor.Range())
	switch {
	case err != nil:
		return DeleteResult{}, err
	case n[0] == 0:
		return DeleteResult{}, ErrNoQueue
	}
	return DeleteResult{
		Queue: q.name, Tasks: int(n[1]), Unfinished: int(min(n[1], n[2]+n[3])), // records go first in a delete that was interrupted
		Schedules: int(n[4]), GroupRules: int(n[5]), Cursors: int(n[6]),
	}, nil
}

// errReceiving is why a queue is in use whose consumers all serve [Queue.Receive]. They leave soon after the last call.
var errReceiving = errors.New("is giving tasks to receivers; stop those receivers")

func (q *Queue) awaitUnused(ctx context.Context) error {
	for giveUp := time.Now().Add(receiverWait); ; {
		err := q.checkUnused(ctx)
		if !errors.Is(err, errReceiving) || q.receiver.HasCallers() || !time.Now().Before(giveUp) {
			return err
		}
		if !retry.Sleep(ctx, receiverPoll) {
			return ctx.Err()
		}
	}
}

// checkUnused fails with [ErrQueueInUse] if a task is running, or can start.
func (q *Queue) checkUnused(ctx context.Context) error {
	members, err := q.ledger.Members(ctx)
	if err != nil {
		return err
	}
	members = slices.DeleteFunc(members, func(m ledger.Member) bool { return m.Lease == 0 }) // a stray key, which would never go
	for _, m := range members {
		if m.Concurrency > 0 {
			return fmt.Errorf("%w: consumer %s is running; stop it, or if it has crashed, wait for its lease to end", ErrQueueInUse, m.ID)
		}
	}
	// After the members, since a receiver may make a delivery and then leave.
	if err := q.checkNoDelivery(ctx); err != nil || len(members) == 0 {
		return err
	}
	return fmt.Errorf("%w: consumer %s %w", ErrQueueInUse, members[0].ID, errReceiving)
}

// checkNoDelivery skips the deliveries whose deadline is past. With no consumer, nobody ends them.
func (q *Queue) checkNoDelivery(ctx context.Context) error {
	deadlines := q.ledger.Keys.Deadline
	coming := backend.Range{Start: deadlines.At(layout.Edge(q.ledger.Now())), End: deadlines.Range().End}
	page, err := q.ledger.Store.List(ctx, backend.Query{Range: coming, Limit: 1, KeysOnly: true, Wide: true})
	if err != nil || len(page.Entries) == 0 {
		return err
	}
	indexEntry, _ := deadlines.IndexEntry(page.Entries[0].Key)
	tasks, _, err := q.ledger.Read(ctx, indexEntry.ID())
	if err != nil {
		return err
	}
	return fmt.Errorf("%w: consumer %s gave task %q to a receiver, which has until %s to answer; wait for that, or cancel the task by force",
		ErrQueueInUse, tasks[0].Claim.Consumer, indexEntry.ID(), indexEntry.Time().Std().Format(time.RFC3339))
}
