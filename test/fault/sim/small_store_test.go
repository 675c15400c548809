package sim_test

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/backend/memory"
)

// smallStore is a memory store with a quota. As in etcd, every put takes space until the
// next compaction, and a store past its quota refuses puts and leases but not deletes.
type smallStore struct {
	*memory.Store
	quota int64

	mu   sync.Mutex // held across a write, so that a recount cannot miss it
	used int64
}

var _ backend.Inspector = (*smallStore)(nil)

func (s *smallStore) Space(context.Context) (backend.Space, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return backend.Space{Used: s.used, Live: s.used, Quota: s.quota, SelfCompacting: true}, nil
}

func (s *smallStore) Inspect(ctx context.Context) (backend.Health, error) {
	space, err := s.Space(ctx)
	return backend.Health{Product: "memory", Space: space}, err
}

func (s *smallStore) Commit(ctx context.Context, changes ...backend.Change) ([]backend.Outcome, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.used > s.quota && slices.ContainsFunc(changes, func(c backend.Change) bool { return bytesPut(c) > 0 }) {
		return nil, backend.ErrFull
	}
	outcomes, err := s.Store.Commit(ctx, changes...)
	for i, outcome := range outcomes {
		if outcome.Applied {
			s.used += bytesPut(changes[i])
		}
	}
	return outcomes, err
}

func bytesPut(change backend.Change) (bytes int64) {
	for _, write := range change.Writes {
		if write.Op == backend.OpPut {
			bytes += int64(len(write.Key) + len(write.Value))
		}
	}
	return bytes
}

func (s *smallStore) Grant(ctx context.Context, ttl time.Duration) (backend.Lease, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.used > s.quota {
		return 0, backend.ErrFull
	}
	return s.Store.Grant(ctx, ttl)
}

// makeRoom compacts a store that is over half full, as the embedded server does, up to
// the revision that compactable gives.
func (s *smallStore) makeRoom(ctx context.Context, compactable func() int64) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.used <= s.quota/2 {
		return nil
	}
	s.Compact(compactable())
	page, err := s.List(ctx, backend.Query{Range: backend.Prefix("/")})
	s.used = 0
	for _, entry := range page.Entries {
		s.used += int64(len(entry.Key) + len(entry.Value))
	}
	return err
}
