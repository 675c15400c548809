package ledger

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/delayq/delayq/delayqueue/internal/layout"
	"github.com/delayq/delayq/delayqueue/internal/retention"
	"github.com/delayq/delayq/delayqueue/internal/retry"
	"github.com/delayq/delayq/delayqueue/internal/state"
)

// SaveCap stores this process's cap of finished tasks, if it has one, as the queue's.
// After a fault, the next check of the cap tries again.
func (l *Ledger) SaveCap(ctx context.Context) { _ = l.cap.Save(ctx) }

// everyConsumerTrims reports whether every consumer would have stored a cap that it was
// given. Release 1 stores none, and may have been told to keep more than the default.
func (l *Ledger) everyConsumerTrims(ctx context.Context) (bool, error) {
	members, err := l.Members(ctx)
	return err == nil && !slices.ContainsFunc(members, func(m Member) bool { return !m.Has(layout.TrimsRetention) }), err
}

// Dropped tells of the finished tasks that were lately deleted for lack of space.
func (l *Ledger) Dropped(ctx context.Context) (layout.Dropped, error) {
	entry, err := l.readKey(ctx, l.Keys.Dropped)
	return layout.DecodeDropped(entry.Value), err
}

// Trim deletes the oldest finished tasks that are over the queue's cap. It logs its errors.
// For leftDue, see [retention.Cap.Enforce].
func (l *Ledger) Trim(ctx context.Context, leftDue int64) retention.Check {
	check, err := l.cap.Enforce(ctx, leftDue)
	if err != nil && ctx.Err() == nil {
		l.logger.Warn("cannot hold the queue to its limit of finished tasks", "err", err)
	}
	return check
}

// ownTrimming is how a process that finishes tasks keeps the queue within its cap while no leader does. A
// queue's tasks may all be cancelled, or its consumers may be short-lived.
type ownTrimming struct {
	open    context.Context
	cancel  context.CancelFunc
	running sync.WaitGroup

	mu      sync.Mutex
	active  bool
	pending bool // a task has finished since the last check began
}

func (o *ownTrimming) close() {
	o.mu.Lock()
	o.cancel()
	o.mu.Unlock()
	o.running.Wait()
}

// noteFinished is told of each task that this process stores as done or cancelled.
func (l *Ledger) noteFinished() {
	o := &l.trimming
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.pending = true; !o.active && o.open.Err() == nil {
		o.active = true
		o.running.Go(func() { l.trimWithoutLeader(o.open) })
	}
}

func (l *Ledger) trimWithoutLeader(ctx context.Context) {
	l.SaveCap(ctx)
	for pause := state.MinRetention; retry.Sleep(ctx, pause); {
		l.trimming.beginCheck()
		check := retention.Check{Within: true, Pause: time.Minute}
		if !l.leaderTrims(ctx) {
			check = l.Trim(ctx, retention.Uncounted)
		}
		if check.Within && l.trimming.endIfIdle() {
			return
		}
		pause = check.Pause
	}
}

func (l *Ledger) leaderTrims(ctx context.Context) bool {
	members, err := l.Members(ctx)
	return err == nil && l.cap.Save(ctx) == nil && members.Leader().Has(layout.TrimsRetention)
}

func (o *ownTrimming) beginCheck() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.pending = false
}

// endIfIdle reports true, and ends the trimming, if no task has finished during the check.
func (o *ownTrimming) endIfIdle() bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.active = o.pending
	return !o.active
}
