package index

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/delayq/delayq/delayqueue/internal/consumer/picker"
	"github.com/delayq/delayq/delayqueue/internal/group"
	"github.com/delayq/delayq/delayqueue/internal/layout"
	"github.com/delayq/delayq/delayqueue/internal/ledger"
	"github.com/delayq/delayq/delayqueue/internal/loop"
)

// Tasks hands out the waiting tasks, and none while the queue is paused. One goroutine at a time
// may call Take, and any may call the other methods.
type Tasks struct {
	ledger *ledger.Ledger
	// reads runs the picker's queries, several at once.
	reads *loop.Group
	// wake is called when Take may have something sooner than it last said. Changed tells a Take that is waiting.
	wake    func()
	changed chan struct{}
	firstWatch
	// paused is what the store last said, and pauseKnown that it has not changed since.
	paused, pauseKnown atomic.Bool

	mu     sync.Mutex
	picker *picker.Tasks
	// delay is how long a task must have been due.
	delay time.Duration
	// revision is that of the last change to Due that the feed has brought.
	revision int64
	// readRevision is that of the first read since the last reload, or zero. The picker's own reads find what is older.
	readRevision int64
	// readErr is why a read has failed, until Take has returned it. No read begins meanwhile.
	readErr error
	offers  offers
}

// NewTasks returns an index that has nothing until Follow and SetShare are called. It works until the group stops.
func NewTasks(l *ledger.Ledger, reads *loop.Group, wake func()) *Tasks {
	t := &Tasks{ledger: l, reads: reads, wake: wake, changed: make(chan struct{}, 1), firstWatch: newFirstWatch(), picker: picker.NewTasks()}
	t.offers.wake = reads.Add("cannot read the tasks whose timers have ended", t.readOffers).Wake
	return t
}

// update changes the picker, and wakes the caller of Take if change says so.
func (t *Tasks) update(change func() (wake bool)) {
	t.mu.Lock()
	wake := change()
	t.mu.Unlock()
	if !wake {
		return
	}
	select {
	case t.changed <- struct{}{}:
	default:
	}
	t.wake()
}

func (t *Tasks) nowLocked() layout.Time { return t.ledger.Now().Add(-t.delay) }

// SetShare limits what Take hands out.
func (t *Tasks) SetShare(share picker.Share) {
	t.update(func() bool {
		t.picker.SetShare(share)
		return true
	})
}

// CheckPause makes the next Take ask the store whether the queue is paused.
func (t *Tasks) CheckPause() {
	t.pauseKnown.Store(false)
	t.wake()
}

// Paused reports whether the last Take found the queue paused.
func (t *Tasks) Paused() bool { return t.paused.Load() }

// UsesLanes reports whether a task with a group or a priority has been seen.
func (t *Tasks) UsesLanes() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.picker.UsesLanes()
}

// Take returns up to limit tasks that have been due for at least delay. If there are none, it
// returns how long to wait. Call Finish, Checked or PutBack for each.
func (t *Tasks) Take(ctx context.Context, limit int, delay time.Duration) (picks []*picker.Pick, wait time.Duration, err error) {
	if err := t.readPause(ctx); err != nil || t.Paused() {
		return nil, loop.UntilWoken, err
	}
	t.AwaitWatch(ctx)
	for len(picks) < limit && ctx.Err() == nil {
		choice, err := t.next(delay, len(picks) == 0)
		switch {
		case choice.Pick != nil:
			picks = append(picks, choice.Pick)
		case choice.MustRead, choice.MayFind && len(picks) == 0:
			select {
			case <-t.changed:
			case <-time.After(choice.Wait):
			case <-ctx.Done():
			}
		case choice.Wait > 0 || err != nil:
			return picks, choice.Wait, err
		}
	}
	if len(picks) > 0 {
		return picks, 0, nil
	}
	return nil, 0, ctx.Err()
}

func (t *Tasks) readPause(ctx context.Context) error {
	if t.pauseKnown.Swap(true) {
		return nil
	}
	paused, err := t.ledger.Paused(ctx)
	if err != nil {
		t.pauseKnown.Store(false)
		return err
	}
	t.paused.Store(paused)
	return nil
}

// next asks the picker once. A read's error waits until the caller may be given it.
func (t *Tasks) next(delay time.Duration, mayFail bool) (choice picker.Choice, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.readErr != nil {
		if mayFail {
			err, t.readErr = t.readErr, nil
		}
		return picker.Choice{Wait: loop.UntilWoken}, err
	}
	t.delay = delay
	now := t.nowLocked()
	t.beginReadsLocked(now)
	return t.picker.Next(now), nil
}

// Claimed says that a pick was claimed at a revision, for a handler or else as a delivery.
func (t *Tasks) Claimed(pick *picker.Pick, revision int64, delivered bool) {
	t.update(func() bool { return t.picker.Claimed(pick, revision, delivered) })
}

// Stopped says that the handler of an ID has returned.
func (t *Tasks) Stopped(id string) {
	t.update(func() bool {
		t.picker.Stopped(id)
		return false
	})
}

// Finish ends a pick. Done says that its task is stored as done.
func (t *Tasks) Finish(pick *picker.Pick, done bool) {
	t.update(func() bool { return t.picker.Finish(pick, done) })
}

// Checked ends a pick that was not claimed, with what the store says of it.
func (t *Tasks) Checked(pick *picker.Pick, found group.CheckResult) {
	t.update(func() bool { return t.picker.Checked(pick, found) })
}

// PutBack ends picks whose tasks are to be handed out again.
func (t *Tasks) PutBack(picks ...*picker.Pick) {
	t.update(func() bool {
		for _, pick := range picks {
			t.picker.PutBack(pick)
		}
		return len(picks) > 0
	})
}
