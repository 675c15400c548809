package waiters

import (
	"context"
	"errors"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue/internal/retry"
	"github.com/delayq/delayq/delayqueue/internal/state"
)

// watch follows the records until ctx ends. After an outage it goes on from where it was, if the
// store still has that revision.
func (w *Waiters) watch(ctx context.Context) {
	var pause retry.Pause
	for next := int64(0); ; pause.Wait(ctx) {
		for update, err := range w.ledger.Store.Watch(ctx, w.ledger.Keys.Task.Range(), next) {
			switch {
			case ctx.Err() != nil:
				return
			case errors.Is(err, backend.ErrCompacted), errors.Is(err, backend.ErrAhead):
				next = 0
			case retry.Transient(err):
				w.logger.Debug("watch ended", "err", err)
			case err != nil:
				w.watchFailed(ctx, err)
				return
			case next == 0:
				w.readAllAgain()
				next = update.Revision + 1
			default:
				if len(update.Entries) > 0 {
					pause = retry.Pause{}
				}
				w.noteEnds(update.Entries)
				next = update.Revision + 1
			}
		}
	}
}

// readAllAgain also forgets the revisions that were seen, since a restore may have turned them back.
func (w *Waiters) readAllAgain() {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, callers := range w.byID {
		for caller := range callers {
			caller.unfinishedAt, caller.endsAt, w.unread[caller] = 0, 0, true
		}
	}
	w.reader.Wake()
}

// noteEnds decodes only the records that somebody waits for.
func (w *Waiters) noteEnds(entries []backend.Entry) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, entry := range entries {
		id, _ := w.ledger.Keys.Task.Name(entry.Key)
		if len(w.byID[id]) == 0 {
			continue
		}
		if task := state.Load(id, entry, backend.Entry{}); !task.Unfinished() {
			for caller := range w.byID[id] {
				caller.end, caller.endsAt = answerOf(&task), entry.Modified
				caller.answerIfEnded()
			}
		}
	}
}

// watchFailed gives the callers an error that will not pass. The next caller starts a new watch.
func (w *Waiters) watchFailed(ctx context.Context, err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if ctx.Err() != nil { // so another watch may have taken this one's place
		return
	}
	for _, callers := range w.byID {
		for caller := range callers {
			caller.tell(answer{err: err})
		}
	}
	w.stopWatch()
	w.stopWatch = nil
}
