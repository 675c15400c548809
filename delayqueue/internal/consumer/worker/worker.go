// Package worker claims due tasks, runs them and stores their results. Start reading at
// [Worker.attempt].
//
// A claimed task goes to a handler (dispatch.go) or to a caller of Receive (receive.go). Both
// find and claim it in the same way. A worker knows nothing of elections: it is told which
// workers share the queue.
package worker

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/delayq/delayq/delayqueue/internal/consumer/index"
	"github.com/delayq/delayq/delayqueue/internal/consumer/membership"
	"github.com/delayq/delayq/delayqueue/internal/consumer/picker"
	"github.com/delayq/delayq/delayqueue/internal/layout"
	"github.com/delayq/delayq/delayqueue/internal/ledger"
	"github.com/delayq/delayq/delayqueue/internal/loop"
	"github.com/delayq/delayq/delayqueue/internal/state"
)

// How overdue another worker's task must be before this one claims it. A receiver helps
// sooner, because behind a load balancer the task's owner often has no caller.
const handlerHelpsAfter, receiverHelpsAfter = 250 * time.Millisecond, 5 * time.Millisecond

// Config is what a consumer's workers have in common. It has one worker for each membership.
type Config struct {
	Ledger  *ledger.Ledger
	Logger  *slog.Logger
	Backoff state.Backoff
	// Handle runs one attempt, and may panic. Without it, the tasks go to [Worker.Receive].
	Handle func(context.Context, state.Task) state.Result
	// RetryDelay, if set, stands in for Backoff after a handler has failed, unless it returns less than zero.
	RetryDelay func(state.Task, error) time.Duration
	// StopReplaced stops the handler of a task that is replaced.
	StopReplaced bool
	// Capacity is needed with Handle.
	Capacity *Capacity
	// Stopping is closed when the consumer is told to stop. The worker's context ends a moment later,
	// but by then a handler may have handed its task back, and that must not be claimed again.
	Stopping <-chan struct{}
}

// Worker claims tasks for one membership. It is safe for concurrent use.
type Worker struct {
	Config
	member *membership.Membership
	// mayRun lasts while handlers may run.
	mayRun context.Context
	// claiming stops when the worker is to claim no more. Cleanup stops after that.
	claiming, cleanup *loop.Group

	tasks    *index.Tasks
	attempts attempts
	// wake makes whoever waits for a task look again.
	wake       func()
	lostClaims *loop.Loop
	// checkClaims is nil without StopReplaced.
	checkClaims *loop.Loop
	// doubtUntil is how long a lost claim may still be applied, or nil.
	doubtUntil atomic.Pointer[time.Time]
	receivers  *receivers

	mu sync.Mutex
	// full says that the worker would not claim a task that became due now.
	full   bool
	onFull func()
}

// Start returns a worker that claims nothing until SetWorkers gives it a share. It stops
// claiming when ctx ends, and cancels its handlers when mayRun does.
func Start(ctx, mayRun context.Context, m *membership.Membership, config Config) *Worker {
	w := &Worker{
		Config: config, member: m, mayRun: mayRun,
		claiming: loop.NewGroup(ctx, config.Logger), cleanup: loop.NewGroup(m.Alive, config.Logger),
	}
	if w.Handle != nil {
		w.wake = w.claiming.Add("cannot look for due tasks", w.dispatch).Wake
		w.followAborts()
		if w.StopReplaced {
			w.followReplacements()
		}
	} else {
		w.receivers, w.full = newReceivers(), true
		w.wake = w.receivers.wake
	}
	w.tasks = index.NewTasks(w.Ledger, w.claiming, w.wake)
	w.SetWorkers(nil)
	w.followLostClaims()
	w.tasks.Follow(m.Feed)
	if w.Handle == nil {
		w.tasks.FollowDeliveries(m.Feed)
	}
	return w
}

// SetWorkers gives the IDs of the members that share the tasks. If this worker's member is not
// among them, it claims nothing.
func (w *Worker) SetWorkers(ids []string) {
	share := picker.Share{Self: w.member.Self.ID, Workers: ids, HelpAfter: handlerHelpsAfter}
	if w.Handle == nil {
		share.HelpAfter = receiverHelpsAfter
	}
	w.tasks.SetShare(share)
}

// Offer says that the timer of a task was deleted at a revision.
func (w *Worker) Offer(indexEntry layout.IndexEntry, revision int64) {
	w.tasks.Offer(indexEntry, revision)
}

// IsClaiming reports whether the worker has begun an attempt on an index entry.
func (w *Worker) IsClaiming(indexEntry layout.IndexEntry) bool {
	return w.attempts.indexEntryOf(indexEntry.ID()) == indexEntry
}

// UsesLanes reports whether the worker has seen a task with a group or a priority.
func (w *Worker) UsesLanes() bool { return w.tasks.UsesLanes() }

// CanClaim reports whether the worker would claim a task that became due now. If so, it calls onFull once
// when that is no longer true.
func (w *Worker) CanClaim(onFull func()) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.full {
		w.onFull = onFull
	}
	return !w.full
}

func (w *Worker) setFull(full bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.full = full
	if full && w.onFull != nil {
		w.onFull()
		w.onFull = nil
	}
}

// StopClaiming returns once the worker will begin no more attempts.
func (w *Worker) StopClaiming() { w.claiming.Stop() }

// Drain waits until the attempts have ended. Call it after StopClaiming.
func (w *Worker) Drain() { w.attempts.running.Wait() }

// Close hands back any claim whose answer never arrived. Call it after Drain, and after the
// member has resigned, so that no such claim can still be stored.
func (w *Worker) Close() {
	w.cleanup.Stop()
	w.releaseLostClaimsOnce()
}
