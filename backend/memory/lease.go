package memory

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/delayq/delayq/backend"
)

type lease struct {
	ttl      time.Duration
	deadline time.Time
	timer    *time.Timer
	keys     map[string]struct{}
	// keepers counts the calls of KeepAlive that are running.
	keepers int
	// ended is closed when the lease ends or the store is closed.
	ended chan struct{}
}

func (l *lease) restart() {
	l.deadline = time.Now().Add(l.ttl)
	l.timer.Reset(l.ttl)
}

func (l *lease) stop() {
	l.timer.Stop()
	close(l.ended)
}

// Grant implements [backend.Store]. The lease lasts exactly ttl.
func (s *Store) Grant(ctx context.Context, ttl time.Duration) (backend.Lease, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.admitLocked(ctx); err != nil {
		return 0, err
	}
	s.lastLease++
	id := s.lastLease
	s.leases[id] = &lease{
		ttl:      ttl,
		deadline: time.Now().Add(ttl),
		keys:     make(map[string]struct{}),
		ended:    make(chan struct{}),
		timer: time.AfterFunc(ttl, func() {
			s.mu.Lock()
			defer s.mu.Unlock()
			s.expireLocked(id)
		}),
	}
	return id, nil
}

// Renew implements [backend.Store].
func (s *Store) Renew(ctx context.Context, id backend.Lease) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	l, err := s.liveLocked(ctx, id)
	if err == nil {
		l.restart()
	}
	return err
}

// KeepAlive keeps a lease from expiring, without any timer. It blocks until ctx ends, the lease
// is revoked or the store is closed, and returns the reason.
//
// A consumer calls it in place of Renew. A test on fake time can then skip months, without
// running a renewal for every few seconds of them.
func (s *Store) KeepAlive(ctx context.Context, id backend.Lease) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	l, err := s.liveLocked(ctx, id)
	if err != nil {
		return err
	}
	l.keepers++
	s.mu.Unlock()
	select {
	case <-ctx.Done():
	case <-l.ended:
	}
	s.mu.Lock()
	if l.keepers--; s.leases[id] != nil {
		l.restart()
	}
	_, err = s.liveLocked(ctx, id)
	return err
}

// liveLocked returns a lease that has not ended.
func (s *Store) liveLocked(ctx context.Context, id backend.Lease) (*lease, error) {
	if err := s.admitLocked(ctx); err != nil {
		return nil, err
	}
	// A renewal at the very deadline loses, whether or not the timer ran first.
	s.expireLocked(id)
	if s.leases[id] == nil {
		return nil, backend.ErrLeaseLost
	}
	return s.leases[id], nil
}

// Revoke implements [backend.Store].
func (s *Store) Revoke(ctx context.Context, id backend.Lease) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.admitLocked(ctx); err != nil {
		return err
	}
	if s.leases[id] != nil {
		s.endLocked(id)
	}
	return nil
}

// expireLocked ends a lease if its time is up. It may not be, even when the
// timer calls: a renewal can take the lock first.
func (s *Store) expireLocked(id backend.Lease) {
	if l := s.leases[id]; l != nil && l.keepers == 0 && !time.Now().Before(l.deadline) {
		s.endLocked(id)
	}
}

func (s *Store) endLocked(id backend.Lease) {
	l := s.leases[id]
	l.stop()
	for _, key := range slices.Sorted(maps.Keys(l.keys)) {
		s.deleteLocked(key)
	}
	delete(s.leases, id)
	s.publishLocked()
}

// moveLocked takes a key off one lease and puts it on another. Either may be none.
func (s *Store) moveLocked(key string, from, to backend.Lease) {
	if from != 0 {
		delete(s.leases[from].keys, key)
	}
	if to != 0 {
		s.leases[to].keys[key] = struct{}{}
	}
}
