package etcd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"sync"
	"sync/atomic"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"

	"github.com/delayq/delayq/backend"
)

const (
	// watcherID names the caller's watcher on its stream.
	watcherID = 1
	// pulse is how often a watch checks the store and asks for progress.
	pulse = time.Second
	// replayPulse is how often it asks until it has replayed the past.
	replayPulse = 25 * time.Millisecond
	// reopenTimeout is how long etcd may take to create a watcher in place of one whose
	// response was too large. It creates none while it loads history for the old one.
	reopenTimeout = time.Minute
)

var errNoWatch = fmt.Errorf("%w: etcd did not answer a watch in time", backend.ErrUnavailable)

// Watch implements [backend.Store]. It never resumes by itself: a broken
// connection ends it with [backend.ErrUnavailable]. An update holds about 1 MiB,
// or one revision if that is more.
//
// Watches that start at the present (from is zero) share one stream, and cost almost nothing
// while they are idle. A watch has a stream of its own if it starts at a given revision, if its
// reader falls 4 MiB behind, or if etcd is older than 3.4.38, 3.5.24 or 3.6.6.
func (s *Store) Watch(ctx context.Context, keys backend.Range, from int64) iter.Seq2[backend.Update, error] {
	return func(yield func(backend.Update, error) bool) {
		w := &watch{store: s, keys: keys, responses: make(chan *pb.WatchResponse)}
		err := w.run(ctx, from, func(update backend.Update) bool { return yield(update, nil) })
		switch {
		case err == nil:
		case s.life.Err() != nil:
			yield(backend.Update{}, backend.ErrClosed)
		default:
			yield(backend.Update{}, cmp.Or(contextError(ctx), err))
		}
	}
}

// watch is one run of [Store.Watch].
type watch struct {
	store     *Store
	keys      backend.Range
	stream    watchStream
	responses chan *pb.WatchResponse
	progress  progress

	// opened is the store's revision when the watch began.
	opened int64
	// lastEvent is the revision of the last event delivered, or else the one before the start.
	lastEvent int64
	// cursor is the revision up to which everything has been delivered.
	cursor atomic.Int64
	// announced says that the caller has had the first update.
	announced bool
}

// run returns nil only if deliver asked it to stop.
func (w *watch) run(ctx context.Context, from int64, deliver func(backend.Update) bool) error {
	if from == 0 {
		if err := w.runShared(ctx, deliver); !errors.Is(err, errNeedsOwnStream) {
			return err
		}
		if w.announced {
			from = w.cursor.Load() + 1
		}
	}
	for mode := wholeResponses; ; from = w.cursor.Load() + 1 {
		err := w.runStream(ctx, mode, from, deliver)
		next, ok := mode.after(err)
		if !ok {
			return err
		}
		mode = next
	}
}

// runStream serves the watch from a stream of its own, until that ends.
func (w *watch) runStream(ctx context.Context, mode responseMode, from int64, deliver func(backend.Update) bool) error {
	if err := w.admit(ctx, from); err != nil {
		return err
	}
	// A caller may only want to know that history reaches this far back. A watcher would
	// make etcd load all of that history, and block its writes meanwhile.
	if 0 < from && from <= w.opened && !w.announce(from-1, deliver) {
		return nil
	}
	var workers sync.WaitGroup
	defer workers.Wait()
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	defer context.AfterFunc(w.store.life, func() { fail(backend.ErrClosed) })()

	wait := w.store.timeout
	if mode != wholeResponses {
		wait = reopenTimeout
	}
	timeout := time.AfterFunc(wait, func() { fail(errNoWatch) })
	err := w.start(ctx, mode, from)
	timeout.Stop()
	if err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	workers.Go(func() { fail(w.forward(ctx)) })
	workers.Go(func() { fail(w.supervise(ctx)) })
	if !w.announce(w.cursor.Load(), deliver) {
		return nil
	}
	return w.follow(ctx, deliver)
}

// announce delivers the first update, unless that has been done. It reports whether to go on.
func (w *watch) announce(revision int64, deliver func(backend.Update) bool) bool {
	if w.announced {
		return true
	}
	w.announced = true
	return deliver(backend.Update{Revision: revision})
}

// admit refuses a start that etcd would accept and then serve with a gap: one
// ahead of the store, or at exactly the compacted revision.
func (w *watch) admit(ctx context.Context, from int64) (err error) {
	if from < 0 {
		return invalid("revision %d is negative", from)
	}
	w.opened, err = w.checkHistory(ctx, max(from-1, 0))
	return err
}

// start creates the watcher and sets the cursor.
func (w *watch) start(ctx context.Context, mode responseMode, from int64) (err error) {
	if w.stream, err = w.store.openStreamWith(ctx, mode); err != nil {
		return w.store.translate(ctx, err)
	}
	w.stream.create(watcherID, w.keys, from)
	created, err := w.stream.receive()
	switch {
	case err != nil:
		return w.store.translate(ctx, err)
	case isFromProxy(created):
		w.store.proxy.checked.Store(false) // so that callers who wait out a broken watch are told too
		return errProxy
	case created.Canceled:
		return cancellation(created)
	case from == 0:
		// The member may lag behind the cluster; what it has yet to apply is past.
		w.startAfter(max(created.Header.GetRevision(), w.opened))
	default:
		w.startAfter(from - 1)
	}
	w.progress = newProgress(w.stream, w.keys)
	w.progress.ask()
	return nil
}

func (w *watch) startAfter(revision int64) {
	w.cursor.Store(revision)
	w.lastEvent = revision
}

// forward hands over the parts of responses one at a time, until the stream ends
// or needs another mode. While it waits, gRPC's flow control holds etcd back.
func (w *watch) forward(ctx context.Context) error {
	var parts splitter
	// In the last mode, the response that every other mode failed on is let through, however slow.
	for mayBeSlow := w.stream.mode == lastResort; ; {
		response, err := w.stream.receive()
		switch {
		case isTooLarge(err):
			return errResponseTooLarge
		case err != nil:
			return w.store.translate(ctx, err)
		case w.stream.mode.fragments && response.Fragment && len(response.Events) > maxFragmentEvents && !mayBeSlow:
			return errFragmentsTooSlow
		case !response.Fragment && len(response.Events) > 0:
			mayBeSlow = false
		}
		for part := range parts.split(response) {
			select {
			case w.responses <- part:
			case <-ctx.Done():
				return ctx.Err()
			}
		}
	}
}

// supervise returns when the store stops answering or falls behind the watch.
// A stream alone would be silent in both cases.
func (w *watch) supervise(ctx context.Context) error {
	for {
		select {
		case <-time.After(pulse):
		case <-ctx.Done():
			return ctx.Err()
		}
		cursor := w.cursor.Load()
		current, err := w.probe(ctx, 0)
		if err != nil {
			return err
		}
		if err := checkNotBehind(current, cursor); err != nil {
			return err
		}
	}
}

// checkNotBehind compares the store's revision with one that a watch had reached before.
func checkNotBehind(current, reached int64) error {
	if current < reached {
		return fmt.Errorf("%w: the watch has reached revision %d and etcd is at %d", backend.ErrAhead, reached, current)
	}
	return nil
}

func (w *watch) follow(ctx context.Context, deliver func(backend.Update) bool) error {
	inquiry := time.NewTimer(w.pace())
	defer inquiry.Stop()
	for ctx.Err() == nil {
		select {
		case <-ctx.Done():
		case <-inquiry.C:
			w.progress.ask()
			inquiry.Reset(w.pace())
		case response := <-w.responses:
			update, err := w.interpret(ctx, response)
			if err != nil {
				return cmp.Or(context.Cause(ctx), err)
			}
			if update.Revision > w.cursor.Load() {
				w.cursor.Store(update.Revision)
				if !deliver(update) {
					return nil
				}
			}
		}
	}
	return context.Cause(ctx)
}

func (w *watch) replaying() bool { return w.cursor.Load() < w.opened }

func (w *watch) pace() time.Duration {
	if w.replaying() {
		return replayPulse
	}
	return pulse
}

// interpret returns what a response adds to the watch, which may be nothing.
// The revision in the header of events is no guide: it can be ahead of them.
func (w *watch) interpret(ctx context.Context, response *pb.WatchResponse) (update backend.Update, err error) {
	cursor := w.cursor.Load()
	late := w.replaying()
	switch {
	case response.WatchId != watcherID:
		update.Revision, err = w.progress.handle(response)
	case response.Canceled:
		err = cancellation(response)
	case len(response.Events) == 0:
		update.Revision = w.progress.sawReport(response.Header.GetRevision())
	default:
		w.progress.sawEvents()
		update, err = w.newEvents(response, cursor)
		late = late || len(update.Entries) > 0 && update.Entries[0].Modified < response.Header.GetRevision()
	}
	// If an old server compacts at the very revision that a late watcher needs
	// next, it drops that revision's deletes and carries on.
	if err == nil && late && update.Revision > cursor && w.progress.age != ageRecent {
		_, err = w.checkHistory(ctx, cursor)
	}
	return update, err
}

// newEvents returns the events after the cursor. An old server may send some twice.
func (w *watch) newEvents(response *pb.WatchResponse, cursor int64) (backend.Update, error) {
	update := backend.Update{Entries: make([]backend.Entry, 0, len(response.Events))}
	for _, event := range response.Events {
		switch revision := event.Kv.ModRevision; {
		case revision > cursor:
			update.Entries, update.Revision = append(update.Entries, toEntry(event.Kv)), revision
		case revision > w.lastEvent:
			return backend.Update{}, invalid("etcd sent revision %d after the watch had passed it; "+
				"upgrade etcd to 3.4.38, 3.5.24, 3.6.6 or later, and watch again from that revision", revision)
		}
	}
	w.lastEvent = max(w.lastEvent, update.Revision)
	return update, nil
}
