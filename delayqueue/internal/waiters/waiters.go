// Package waiters tells callers when their tasks have finished. However many there are, they
// share one watch of the queue's records, and one goroutine that reads.
//
// No end is missed, because a caller's task is read after the caller was added, and again
// whenever a watch has started that does not go on from the one before.
package waiters

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue/internal/ledger"
	"github.com/delayq/delayq/delayqueue/internal/loop"
	"github.com/delayq/delayq/delayqueue/internal/state"
)

// keepWatch is how long the watch outlasts the last caller, so that the next finds it in place.
const keepWatch = 5 * time.Second

// Waiters are the callers that wait for one queue's tasks. It is safe for concurrent use, and
// does nothing while there are none.
type Waiters struct {
	ledger *ledger.Ledger
	logger *slog.Logger
	group  *loop.Group
	// reader reads the unread tasks, and idle ends a watch that nobody needs.
	reader, idle *loop.Loop

	mu     sync.Mutex // also guards the fields of each waiter
	byID   map[string]set
	unread set
	// stopWatch is nil while there is no watch.
	stopWatch context.CancelFunc
	lastLeft  time.Time
}

type set map[*waiter]bool

type waiter struct {
	id string
	// unfinishedAt is the revision of the record that a read found unfinished, or zero before that.
	unfinishedAt int64
	// end is the last end that the watch has shown. It may be that of an earlier task with the ID.
	end    answer
	endsAt int64
	answer chan answer
}

type answer struct {
	task *state.Task
	err  error
}

// answerOf returns the answer for a task that is finished or gone.
func answerOf(task *state.Task) answer {
	if !task.Exists() {
		return answer{err: state.ErrNotFound}
	}
	return answer{task: task}
}

// New returns waiters that have not touched the store yet.
func New(l *ledger.Ledger, logger *slog.Logger) *Waiters {
	w := &Waiters{ledger: l, logger: logger, group: loop.NewGroup(context.Background(), logger), byID: make(map[string]set), unread: make(set)}
	w.reader = w.group.Add("cannot read the tasks that callers wait for", w.read)
	w.idle = w.group.Add("", w.stopIfIdle)
	return w
}

// Close fails the callers with [backend.ErrClosed], and waits for the background work.
func (w *Waiters) Close() { w.group.Stop() }

// Wait returns a task once it has finished, or [state.ErrNotFound]. Callers share the task's memory.
func (w *Waiters) Wait(ctx context.Context, id string) (*state.Task, error) {
	caller := w.add(id)
	defer w.remove(caller)
	select {
	case a := <-caller.answer:
		return a.task, a.err
	case <-ctx.Done():
		return nil, ctx.Err()
	case <-w.group.Context().Done():
		return nil, backend.ErrClosed
	}
}

func (w *Waiters) add(id string) *waiter {
	caller := &waiter{id: id, answer: make(chan answer, 1)}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.byID[id] == nil {
		w.byID[id] = make(set)
	}
	w.byID[id][caller], w.unread[caller] = true, true
	w.reader.Wake()
	return caller
}

func (w *Waiters) remove(caller *waiter) {
	w.mu.Lock()
	defer w.mu.Unlock()
	delete(w.unread, caller)
	if delete(w.byID[caller.id], caller); len(w.byID[caller.id]) == 0 {
		delete(w.byID, caller.id)
	}
	if len(w.byID) == 0 {
		w.lastLeft = time.Now()
		w.idle.Wake()
	}
}

func (w *Waiters) stopIfIdle(context.Context) (time.Duration, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.byID) > 0 || w.stopWatch == nil {
		return loop.UntilWoken, nil
	}
	if left := keepWatch - time.Since(w.lastLeft); left > 0 {
		return left, nil
	}
	w.stopWatch()
	w.stopWatch = nil
	return loop.UntilWoken, nil
}

// answerIfEnded tells the caller of an end that came after the record that was read.
func (c *waiter) answerIfEnded() {
	if c.unfinishedAt != 0 && c.endsAt > c.unfinishedAt {
		c.tell(c.end)
	}
}

// tell does nothing if the caller has had an answer.
func (c *waiter) tell(a answer) {
	select {
	case c.answer <- a:
	default:
	}
}
