package worker

import (
	"context"
	"time"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue/internal/consumer/feed"
	"github.com/delayq/delayq/delayqueue/internal/loop"
	"github.com/delayq/delayq/delayqueue/internal/state"
)

// This file stops the handlers whose claims are gone. Their results would be dropped, so that only saves work.

// followAborts stops the handlers whose tasks are aborted.
func (w *Worker) followAborts() {
	folder := w.Ledger.Keys.Aborts(w.member.Self.ID)
	abort := func(entry backend.Entry) {
		if id, _ := folder.Name(entry.Key); entry.Exists() {
			w.attempts.update(id, func(a *attempt) { a.aborted = max(a.aborted, entry.Modified) })
		}
	}
	reload := w.cleanup.Add("cannot look for aborted tasks", func(ctx context.Context) (time.Duration, error) {
		page, err := w.Ledger.Store.List(ctx, backend.Query{Range: folder.Range(), KeysOnly: true})
		for _, entry := range page.Entries {
			abort(entry)
		}
		return loop.UntilWoken, err
	})
	w.member.Feed.Follow(w.cleanup.Context(), feed.Follower{Keys: folder.Range(), Reload: reload.Wake, Changed: abort})
}

// followReplacements stops the handlers whose tasks are replaced. A replace sends the consumer
// no message, so this watches all claims.
func (w *Worker) followReplacements() {
	w.checkClaims = w.cleanup.Add("cannot look for replaced tasks", w.stopIfClaimsEnded)
	claims := w.Ledger.Keys.Run
	w.member.Feed.Follow(w.cleanup.Context(), feed.Follower{
		Keys:   claims.Range(),
		Reload: func() { w.attempts.each(w.doubt) },
		Changed: func(entry backend.Entry) {
			if id, _ := claims.Name(entry.Key); !entry.Exists() {
				w.attempts.update(id, w.doubt)
			}
		},
	})
}

// doubt asks for an attempt's claim to be read, now or once its handler starts.
func (w *Worker) doubt(a *attempt) {
	if a.inDoubt = true; a.task != nil {
		w.checkClaims.Wake()
	}
}

func (w *Worker) stopIfClaimsEnded(ctx context.Context) (time.Duration, error) {
	var ids []string
	inDoubt := make(map[string]attempt)
	w.attempts.each(func(a *attempt) {
		if a.inDoubt && a.task != nil {
			ids, inDoubt[a.task.ID], a.inDoubt = append(ids, a.task.ID), *a, false
		}
	})
	for stored, err := range w.Ledger.ReadEach(ctx, ids) {
		if err != nil {
			w.attempts.each(w.doubt)
			return 0, err
		}
		a := inDoubt[stored.ID]
		if why := a.task.WhyEnded(&stored); why != nil {
			a.stop(why)
		}
	}
	return loop.UntilWoken, nil
}

// whileRunning lets a handler be stopped, until the returned function is called.
func (w *Worker) whileRunning(task *state.Task, stop context.CancelCauseFunc) (returned func()) {
	w.attempts.update(task.ID, func(a *attempt) {
		if a.task, a.stop = task, stop; a.inDoubt {
			w.checkClaims.Wake()
		}
	})
	return func() { w.attempts.update(task.ID, func(a *attempt) { a.task, a.stop = nil, nil }) }
}
