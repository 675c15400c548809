package memory

import (
	"context"
	"fmt"
	"iter"

	"github.com/delayq/delayq/backend"
)

// An update from the past ends with the revision that takes it to either of these
// sizes. So a slow caller keeps little alive after a compaction.
const (
	replayEntries = 1024
	replayBytes   = 1 << 20
)

// watcher is one watch's place in the history.
type watcher struct {
	keys backend.Range
	// pending is the next update. Its Revision is how far the log has been read.
	pending backend.Update
	woken   chan struct{}
}

// Watch implements [backend.Store]. Progress is reported at once, in one update
// for all that happened while the caller was busy.
func (s *Store) Watch(ctx context.Context, keys backend.Range, from int64) iter.Seq2[backend.Update, error] {
	return func(yield func(backend.Update, error) bool) {
		w := &watcher{keys: keys, woken: make(chan struct{}, 1)}
		update, err := s.start(ctx, w, from)
		for err == nil {
			if !yield(update, nil) {
				return
			}
			update, err = s.next(ctx, w)
		}
		yield(backend.Update{}, err)
	}
}

func (s *Store) start(ctx context.Context, w *watcher, from int64) (backend.Update, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.admitLocked(ctx); err != nil {
		return backend.Update{}, err
	}
	switch {
	case from < 0:
		return backend.Update{}, fmt.Errorf("%w: revision %d is negative", backend.ErrInvalid, from)
	case from-1 > s.history.revision:
		return backend.Update{}, s.history.ahead(from)
	case from == 0:
		from = s.history.revision + 1
	}
	w.pending.Revision = from - 1
	return w.pending, w.checkPlace(s.history)
}

// next blocks until the store is past the watcher, and returns what it missed.
func (s *Store) next(ctx context.Context, w *watcher) (backend.Update, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for delivered := w.pending.Revision; ; {
		if err := s.admitLocked(ctx); err != nil {
			return backend.Update{}, err
		}
		if w.pending.Revision > delivered {
			update := w.pending
			w.pending.Entries = nil
			return update, nil
		}
		if err := w.checkPlace(s.history); err != nil {
			return backend.Update{}, err
		}
		if delivered < s.history.revision {
			w.advance(s.history)
		} else {
			s.waitLocked(ctx, w)
		}
	}
}

// waitLocked gives up the lock until the watcher is woken or ctx ends.
func (s *Store) waitLocked(ctx context.Context, w *watcher) {
	s.waiting[w] = struct{}{}
	s.mu.Unlock()
	select {
	case <-w.woken:
	case <-ctx.Done():
	}
	s.mu.Lock()
	delete(s.waiting, w)
}

// publishLocked seals what was written as one revision. Waiting watchers are
// handed it here, so that a compaction cannot overtake one that merely has not
// been scheduled yet.
func (s *Store) publishLocked() {
	if !s.history.seal() {
		return
	}
	for w := range s.waiting {
		w.advance(s.history)
		w.wake()
	}
}

func (w *watcher) checkPlace(h *history) error {
	if w.pending.Revision < h.compacted {
		return &backend.CompactedError{Oldest: h.compacted + 1}
	}
	return nil
}

// advance adds at least one whole revision to the pending update.
func (w *watcher) advance(h *history) {
	count, bytes := 0, 0
	for _, entry := range h.after(w.pending.Revision) {
		if entry.Modified > w.pending.Revision && (count >= replayEntries || bytes >= replayBytes) {
			return
		}
		w.pending.Revision = entry.Modified
		if w.keys.Contains(entry.Key) {
			w.pending.Entries = append(w.pending.Entries, *entry)
			count, bytes = count+1, bytes+len(entry.Key)+len(entry.Value)
		}
	}
	w.pending.Revision = h.revision
}

func (w *watcher) wake() {
	select {
	case w.woken <- struct{}{}:
	default:
	}
}
