package waiters

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/delayq/delayq/delayqueue/internal/loop"
	"github.com/delayq/delayq/delayqueue/internal/retry"
	"github.com/delayq/delayq/delayqueue/internal/state"
)

// read answers the callers whose tasks have finished already, and has the rest watched.
func (w *Waiters) read(ctx context.Context) (time.Duration, error) {
	unread := w.takeUnread()
	for task, err := range w.ledger.ReadEach(ctx, slices.Collect(maps.Keys(unread))) {
		if err != nil {
			return loop.UntilWoken, w.readFailed(unread, err)
		}
		w.wasRead(unread[task.ID], &task)
		delete(unread, task.ID)
	}
	return loop.UntilWoken, nil
}

func (w *Waiters) takeUnread() map[string][]*waiter {
	w.mu.Lock()
	defer w.mu.Unlock()
	byID := make(map[string][]*waiter)
	for caller := range w.unread {
		byID[caller.id] = append(byID[caller.id], caller)
	}
	w.unread = make(set)
	return byID
}

func (w *Waiters) wasRead(callers []*waiter, task *state.Task) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, caller := range callers {
		if task.Unfinished() {
			caller.unfinishedAt = task.Revision
			caller.answerIfEnded()
		} else {
			caller.tell(answerOf(task))
		}
	}
	if task.Unfinished() && w.stopWatch == nil && len(w.byID) > 0 {
		var watching context.Context
		watching, w.stopWatch = context.WithCancel(w.group.Context())
		w.group.Go(func() { w.watch(watching) })
	}
}

// readFailed returns an outage, so that the read is tried again. It gives any other error to the callers.
func (w *Waiters) readFailed(unread map[string][]*waiter, err error) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	again := retry.Transient(err) || w.group.Context().Err() != nil
	for id, callers := range unread {
		for _, caller := range callers {
			if !again {
				caller.tell(answer{err: err})
			} else if w.byID[id][caller] {
				w.unread[caller] = true
			}
		}
	}
	if again {
		return err
	}
	return nil
}
