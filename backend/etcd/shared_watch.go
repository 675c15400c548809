package etcd

import (
	"context"
	"errors"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"

	"github.com/delayq/delayq/backend"
)

const (
	// bufferBytes is about the most that a shared stream holds for one slow reader.
	bufferBytes = 4 << 20
	// eventOverhead is about the memory that an event takes besides its key and value.
	eventOverhead = 256
)

var (
	errNeedsOwnStream = errors.New("the watch needs a stream of its own")
	errWatcherRefused = errors.New("etcd refused a watcher on a shared stream")
)

// runShared uses the store's shared stream for a watch that starts at the present. It returns nil if
// deliver asked it to stop, and errNeedsOwnStream if the watch must go on from its cursor.
func (w *watch) runShared(ctx context.Context, deliver func(backend.Update) bool) error {
	watcher, err := w.joinShared(ctx)
	if err != nil {
		return err
	}
	defer watcher.leave()
	if !w.announce(w.cursor.Load(), deliver) {
		return nil
	}
	for {
		response, err := watcher.next(ctx)
		if err != nil {
			return err
		}
		cursor := w.cursor.Load()
		update := backend.Update{Revision: response.Header.GetRevision()}
		if len(response.Events) > 0 {
			if update, err = w.newEvents(response, cursor); err != nil {
				return err
			}
		}
		if update.Revision > cursor {
			w.cursor.Store(update.Revision)
			if !deliver(update) {
				return nil
			}
		}
	}
}

// joinShared creates a watcher on a shared stream and sets the cursor. It tries twice,
// because the first stream may be old, and its token or its connection may have ended.
func (w *watch) joinShared(ctx context.Context) (*sharedWatcher, error) {
	if w.store.sharing.isPaused() {
		return nil, errNeedsOwnStream
	}
	if err := w.admit(ctx, 0); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, w.store.timeout, errNoWatch)
	defer cancel()
	for isFirst := true; ; isFirst = false {
		watcher := w.store.addSharedWatcher(w.keys)
		created, err := watcher.next(ctx)
		if err == nil {
			w.startAfter(max(created.Header.GetRevision(), w.opened))
			return watcher, nil
		}
		if errors.Is(err, errNoWatch) {
			watcher.stream.retire()
		}
		watcher.leave()
		switch refused := errors.Is(err, errWatcherRefused); {
		case isFirst && ctx.Err() == nil && (refused || errors.Is(err, backend.ErrUnavailable)):
		case refused:
			return nil, errNeedsOwnStream // a stream of its own will report why etcd refuses it
		default:
			return nil, err
		}
	}
}

// sharedWatcher is one watch's part of a [sharedStream].
type sharedWatcher struct {
	stream *sharedStream
	id     int64
	keys   backend.Range
	// changed wakes the reader at once, and progressDue wakes it for a progress report.
	changed     chan struct{}
	progressDue *time.Timer

	// The stream's mutex guards the rest.

	// created says that etcd has confirmed the watcher. A progress report that comes
	// before that may have overtaken the watcher's events.
	created bool
	// buffer holds the responses that the reader has yet to take, and bytes their size.
	buffer []*pb.WatchResponse
	bytes  int
	// reached is the revision of the last event or progress report for this watcher.
	reached int64
	// progress is a report to take after the buffer, or nil.
	progress *pb.WatchResponse
	// hadEvents says that events have come since its permission was last checked.
	hadEvents bool
	// err is why the watcher was taken off the stream.
	err error
}

// next waits for a response: first the confirmation, and then events and progress reports.
func (w *sharedWatcher) next(ctx context.Context) (*pb.WatchResponse, error) {
	for {
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		if w.stream.store.life.Err() != nil {
			return nil, backend.ErrClosed
		}
		if response, err := w.take(); response != nil || err != nil {
			return response, err
		}
		select {
		case <-w.changed:
		case <-w.progressDue.C:
		case <-ctx.Done():
		}
	}
}

// take returns nothing if the reader must wait.
func (w *sharedWatcher) take() (response *pb.WatchResponse, err error) {
	w.stream.mu.Lock()
	defer w.stream.mu.Unlock()
	switch {
	case len(w.buffer) > 0:
		response, w.buffer[0] = w.buffer[0], nil
		w.buffer, w.bytes = w.buffer[1:], w.bytes-memoryOf(response)
	case w.progress != nil:
		response, w.progress = w.progress, nil
	default:
		err = w.err
	}
	return response, err
}

// leave takes the watcher off its stream. If the stream has ended, it waits for its goroutines.
func (w *sharedWatcher) leave() {
	w.stream.remove(w, context.Canceled)
	if w.stream.life.Err() != nil {
		<-w.stream.stopped
	}
}

func (w *sharedWatcher) addLocked(response *pb.WatchResponse) {
	w.buffer, w.bytes = append(w.buffer, response), w.bytes+memoryOf(response)
	notify(w.changed)
}

func memoryOf(response *pb.WatchResponse) (bytes int) {
	for _, event := range response.Events {
		bytes += eventOverhead + len(event.Kv.Key) + len(event.Kv.Value)
	}
	return bytes
}

// notify signals on a channel with a buffer of one, without waiting.
func notify(signal chan<- struct{}) {
	select {
	case signal <- struct{}{}:
	default:
	}
}
