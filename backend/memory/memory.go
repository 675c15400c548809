// Package memory is a [backend.Store] that lives in one process and is lost
// when the process ends.
//
// It suits tests. It runs nothing in the background and keeps time only by
// timers, so inside a [testing/synctest] bubble a delay of hours passes at once.
// Make the store inside the bubble that uses it.
package memory

import (
	"context"
	"sync"

	"github.com/delayq/delayq/backend"
)

// Store is a [backend.Store] in memory. Make one with [New]. It keeps all of
// its history until [Store.Compact] is called.
type Store struct {
	mu        sync.Mutex // guards all fields, and those of the leases and watchers
	closed    bool
	history   *history
	leases    map[backend.Lease]*lease
	lastLease backend.Lease
	waiting   map[*watcher]struct{} // watchers whose callers are ready for more
}

var _ backend.Store = (*Store)(nil)

// New returns an empty store at revision 1.
func New() *Store {
	return &Store{
		history: newHistory(),
		leases:  make(map[backend.Lease]*lease),
		waiting: make(map[*watcher]struct{}),
	}
}

// Compact frees the history before a revision, or before the current one if
// that is lower. Get can still read that revision, and a watch can start from
// the next. A watch whose caller is still busy with an earlier one ends with a
// [*backend.CompactedError].
func (s *Store) Compact(revision int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.history.compact(revision)
}

// Close ends the watches and stops the leases' timers. It never fails.
func (s *Store) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
	for _, l := range s.leases {
		l.stop()
	}
	clear(s.leases)
	for w := range s.waiting {
		w.wake()
	}
	return nil
}

// admitLocked returns the reason, if any, why a call may not go ahead.
func (s *Store) admitLocked(ctx context.Context) error {
	if s.closed {
		return backend.ErrClosed
	}
	return ctx.Err()
}
