package delayqueue

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"slices"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue/internal/ledger"
	"github.com/delayq/delayq/delayqueue/internal/retry"
)

// WatchOptions say which events to watch. The zero value is all, from now on.
type WatchOptions struct {
	// From is the first revision to include: a task's Revision, an event's Next,
	// or 1 for the very first. Zero means from when the loop begins.
	From int64
	// Types leaves out the other types of event.
	Types []EventType
	// NoFollow ends the watch once it reaches the revision that the store had
	// when it began.
	NoFollow bool
}

// Watch yields the queue's events in order, with no gap, until the loop is left,
// ctx ends or the queue is closed. It needs no consumer, and any number of
// watchers see the same events.
//
// It resumes by itself after an outage of the store. An error is the last thing
// that it yields: [ErrCompacted] if the store has dropped the next revision,
// [ErrAhead] if it has not reached it, as after a restore, or the context's if
// that cut a NoFollow watch short.
func (q *Queue) Watch(ctx context.Context, options WatchOptions) iter.Seq2[Event, error] {
	return func(yield func(Event, error) bool) {
		ctx, cancel := q.whileOpen(ctx)
		defer cancel()
		w := watcher{queue: q, options: options, next: options.From, yield: yield}
		err := w.run(ctx)
		if ctx.Err() != nil && !options.NoFollow {
			return
		}
		if err != nil && !errors.Is(err, errLoopLeft) {
			yield(Event{}, fail("watch", "", cmp.Or(context.Cause(ctx), err)))
		}
	}
}

var errLoopLeft = errors.New("the caller left the loop")

// watcher is one loop over [Queue.Watch].
type watcher struct {
	queue   *Queue
	options WatchOptions
	yield   func(Event, error) bool

	// next is the first revision that has not been delivered whole.
	next int64
	// last is the revision to end after, or zero to follow.
	last int64
}

func (w *watcher) run(ctx context.Context) error {
	if err := cmp.Or(checkNotNegative("the revision", w.next), checkEventTypes(w.options.Types)); err != nil {
		return err
	}
	if w.options.NoFollow || w.next == 0 {
		// A key of the queue's own, since a login may be able to read no other.
		_, now, err := w.queue.ledger.Store.Get(ctx, backend.Ref{Key: string(w.queue.ledger.Keys.Root)})
		if err != nil {
			return err
		}
		w.next = cmp.Or(w.next, now+1)
		if w.options.NoFollow {
			w.last = now
		}
	}
	for pause := (retry.Pause{}); ; {
		from := w.next
		err := w.follow(ctx)
		if w.next > from {
			pause = retry.Pause{}
		}
		if !retry.Transient(err) || !pause.Wait(ctx) {
			return err
		}
		w.queue.logger.Warn("watch broke and is resuming", "revision", w.next, "err", err)
	}
}

// follow delivers events until the watch has ended or broken.
func (w *watcher) follow(ctx context.Context) error {
	l := w.queue.ledger
	for update, err := range l.Store.Watch(ctx, l.Keys.Root.Range(), w.next) {
		if err != nil {
			return err
		}
		if err := w.deliver(ctx, slices.DeleteFunc(l.Events(update.Entries), w.unwanted)); err != nil {
			return err
		}
		w.next = update.Revision + 1
		if w.last != 0 && w.next > w.last {
			break
		}
	}
	return nil
}

func (w *watcher) unwanted(e ledger.Event) bool {
	return w.last != 0 && e.Revision > w.last ||
		len(w.options.Types) > 0 && !slices.Contains(w.options.Types, EventType(e.Type))
}

// deliver yields the events of whole revisions. It waits out an outage rather
// than return, so that no part of a revision is yielded twice.
func (w *watcher) deliver(ctx context.Context, events []ledger.Event) error {
	for i := range events {
		if i%ledger.MaxRead == 0 {
			chunk := events[i:min(i+ledger.MaxRead, len(events))]
			if err := retry.While(ctx, retry.Transient, func() error { return w.queue.ledger.Complete(ctx, chunk) }); err != nil {
				return err
			}
		}
		event := w.queue.event(events[i])
		if i+1 < len(events) && events[i+1].Revision == event.Revision {
			event.Next = event.Revision
		}
		events[i] = ledger.Event{} // lets go of the payload
		if !w.yield(event, nil) {
			return errLoopLeft
		}
	}
	return nil
}
