package delayqueue

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue/internal/chunk"
	"github.com/delayq/delayq/delayqueue/internal/cursor"
	"github.com/delayq/delayq/delayqueue/internal/ledger"
	"github.com/delayq/delayq/delayqueue/internal/limit"
	"github.com/delayq/delayq/delayqueue/internal/retry"
)

// WatchOptions say which events to watch. The zero value is all, from now on.
type WatchOptions struct {
	// From is the first revision to include: a task's Revision, an event's Next,
	// or 1 for the very first. Zero means from when the loop begins.
	From int64
	// Name stores the watcher's position as a [Cursor], so that the next watch
	// with that name misses nothing. From then counts only if the name is new.
	//
	// An event is handled once the loop's body has run to its end or continued.
	// After a break, return or panic it is not, and comes again; to stop after an
	// event, cancel the context. The position is saved each second and when the
	// loop ends, so a crash repeats about a second's events.
	//
	// A name is for one watcher at a time: the newest takes it over, unless both have Standby.
	Name string
	// Standby lets you start a named watcher on every replica. One watcher is active, and the others wait,
	// even with NoFollow. Another takes over when the active one stops, or 10 seconds after it has crashed.
	// A watcher that loses its lease or its cursor waits again, and does not end with [ErrCursorMoved].
	Standby bool
	// IDs, if set, limits the events to those of the tasks with these IDs.
	IDs []string
	// Types leaves out the other types of event, apart from [EventGap].
	Types []EventType
	// NoFollow ends the watch once it reaches the revision that the store had
	// when it began.
	NoFollow bool
	// Rebuild goes on where [ErrCompacted] would end the watch. It yields an
	// [EventGap], then each retained task's last write in the gap as a Rebuilt
	// event, in order of ID, and then the events after the gap.
	Rebuild bool
	// OnProgress, if set, is given the revision to use as From in a later watch, so that no event is missed
	// or repeated. It is for a caller that stores its own position. It is also called while the queue has
	// no events, since the last event's Next may then be compacted.
	OnProgress func(next int64)
}

func (o WatchOptions) validate() (err error) {
	if o.Standby && o.Name == "" {
		return fmt.Errorf("%w: Standby needs a Name, which the watchers share", ErrInvalid)
	}
	for _, id := range o.IDs {
		err = cmp.Or(err, checkID(id))
	}
	return cmp.Or(limit.NotNegative("the revision", o.From), checkEventTypes(o.Types), err)
}

// Watch yields the queue's events in order, with no gap, until the loop is left,
// ctx ends or the queue is closed. It needs no consumer, and any number of
// watchers see the same events. A slow loop holds a fixed amount of memory, however
// far behind it is.
//
// It resumes by itself after an outage of the store. An error is the last thing
// that it yields: [ErrCompacted] if the store has dropped the next revision,
// [ErrAhead] if it has not reached it, as after a restore, [ErrCursorMoved] if a
// named watcher has lost its name, or the context's if that cut a NoFollow watch
// short.
func (q *Queue) Watch(ctx context.Context, options WatchOptions) iter.Seq2[Event, error] {
	return func(yield func(Event, error) bool) {
		ctx, cancel := q.whileOpen(ctx)
		defer cancel()
		if err := options.validate(); err != nil {
			yield(Event{}, fail("watch", options.Name, err))
			return
		}
		w := watcher{queue: q, options: options, ids: slices.Sorted(slices.Values(options.IDs)), next: options.From, yield: yield}
		run := w.run
		if options.Standby {
			run = w.runWhileElected
		}
		if err := run(ctx); err != nil && !errors.Is(err, errLoopLeft) {
			yield(Event{}, fail("watch", options.Name, err))
		}
	}
}

var errLoopLeft = errors.New("the caller left the loop")

// watcher is one loop over [Queue.Watch] or [Queue.Replay].
type watcher struct {
	queue   *Queue
	options WatchOptions
	yield   func(Event, error) bool
	// ids are those of the options, sorted.
	ids []string
	// selects, if set, narrows the events before their records are read.
	selects func(ledger.Event) bool
	// endsAt, if set, is shown the events in order, and says at which one to end.
	endsAt func(ledger.Event) bool
	// saver is nil unless the watcher has a name.
	saver *cursor.Saver
	// sizer says for how many events to read the records at a time.
	sizer chunk.Sizer

	// next is the first revision that has not been delivered whole.
	next int64
	// last is the revision to end after, or zero to follow.
	last int64
}

func (w *watcher) run(ctx context.Context) error {
	if err := w.start(ctx); err != nil {
		return w.finalError(ctx, err)
	}
	if w.saver == nil {
		return w.finalError(ctx, w.followAndResume(ctx))
	}
	return w.saver.SaveWhile(ctx, func(named context.Context) error {
		err := w.followAndResume(named)
		return w.finalError(ctx, causeOf(named, err))
	})
}

// finalError returns what the caller is told of the error that ended the watch.
func (w *watcher) finalError(ctx context.Context, err error) error {
	if ctx.Err() != nil && !w.options.NoFollow && !errors.Is(err, errLoopLeft) {
		return nil
	}
	return causeOf(ctx, err)
}

// causeOf returns what ended ctx, if that is why a watch failed.
func causeOf(ctx context.Context, err error) error {
	if err == nil || errors.Is(err, errLoopLeft) {
		return err
	}
	return cmp.Or(context.Cause(ctx), err)
}

// start settles where the watch begins and ends.
func (w *watcher) start(ctx context.Context) error {
	if w.options.Name != "" {
		opened, err := w.queue.openCursor(ctx, w.options)
		if err != nil {
			return err
		}
		w.saver, w.next = cursor.NewSaver(w.queue.ledger, w.queue.logger, opened), opened.Next
	}
	if w.options.NoFollow || w.next == 0 {
		now, err := w.queue.ledger.Revision(ctx)
		if err != nil {
			return err
		}
		w.next = cmp.Or(w.next, now+1)
		if w.options.NoFollow {
			w.last = now
		}
	}
	return nil
}

// followAndResume follows the queue through outages and, if asked to, through gaps.
func (w *watcher) followAndResume(ctx context.Context) error {
	for pause := (retry.Pause{}); ; {
		from := w.next
		err := w.follow(ctx)
		if compacted, ok := errors.AsType[*backend.CompactedError](err); ok {
			if !w.options.Rebuild {
				return w.explainGap(err)
			}
			if err = w.rebuild(ctx, Gap{From: w.next, To: compacted.Oldest - 1}); err == nil {
				continue
			}
		}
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
	var overwrites ledger.RecentOverwrites
	for update, err := range l.Store.Watch(ctx, l.Keys.Root.Range(), w.next) {
		if err != nil {
			return err
		}
		if err := w.saver.CheckOwner(update.Entries); err != nil {
			return err
		}
		events := l.Events(update.Entries)
		overwrites.Note(events)
		if w.endsAt != nil {
			if i := slices.IndexFunc(events, w.endsAt); i >= 0 {
				w.last = min(w.last, events[i].Revision)
			}
		}
		if err := w.deliver(ctx, slices.DeleteFunc(events, w.unwanted)); err != nil {
			return err
		}
		w.next = update.Revision + 1
		if w.last != 0 && w.next > w.last {
			w.advance(w.last + 1) // the update's later events were left out
			break
		}
		w.advance(w.next)
	}
	return nil
}

// advance notes that every event before a revision has been delivered.
func (w *watcher) advance(next int64) {
	w.saver.Passed(next)
	if w.options.OnProgress != nil {
		w.options.OnProgress(next)
	}
}

func (w *watcher) unwanted(e ledger.Event) bool {
	_, hasID := slices.BinarySearch(w.ids, e.Task.ID)
	return w.last != 0 && e.Revision > w.last ||
		len(w.ids) > 0 && !hasID ||
		w.selects != nil && !w.selects(e) ||
		len(w.options.Types) > 0 && !slices.Contains(w.options.Types, EventType(e.Type))
}

// deliver yields the events of whole revisions. It waits out an outage rather
// than return, so that no part of a revision is yielded twice.
func (w *watcher) deliver(ctx context.Context, events []ledger.Event) error {
	completed := 0
	for i := range events {
		if i == completed {
			completed = min(i+w.sizer.Next(), len(events))
			if err := retry.While(ctx, retry.Transient, func() error { return w.queue.ledger.Complete(ctx, events[i:completed]) }); err != nil {
				return err
			}
		}
		w.sizer.Saw(events[i].Task.Memory())
		event := w.queue.event(events[i])
		if i+1 < len(events) && events[i+1].Revision == event.Revision {
			event.Next = event.Revision
		}
		events[i] = ledger.Event{} // lets go of the payload
		if err := w.yieldEvent(ctx, event); err != nil {
			return err
		}
	}
	return nil
}

// yieldEvent gives the caller an event, and notes that it was handled.
func (w *watcher) yieldEvent(ctx context.Context, event Event) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if !w.yield(event, nil) {
		return errLoopLeft
	}
	w.saver.Handled(event.Next)
	return nil
}
