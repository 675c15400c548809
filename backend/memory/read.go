package memory

import (
	"context"
	"fmt"

	"github.com/delayq/delayq/backend"
)

// Get implements [backend.Store].
func (s *Store) Get(ctx context.Context, refs ...backend.Ref) ([]backend.Entry, int64, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.admitLocked(ctx); err != nil {
		return nil, 0, err
	}
	if len(refs) > backend.MaxRefs {
		return nil, 0, fmt.Errorf("%w: %d keys to get, and the limit is %d", backend.ErrInvalid, len(refs), backend.MaxRefs)
	}
	entries := make([]backend.Entry, len(refs))
	for i, ref := range refs {
		var err error
		if entries[i], err = s.history.read(ref); err != nil {
			return nil, 0, err
		}
	}
	return entries, s.history.revision, nil
}

// List implements [backend.Store].
func (s *Store) List(ctx context.Context, query backend.Query) (backend.Page, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.admitLocked(ctx); err != nil {
		return backend.Page{}, err
	}
	if query.Limit < 0 {
		return backend.Page{}, fmt.Errorf("%w: limit %d is negative", backend.ErrInvalid, query.Limit)
	}
	page := backend.Page{Revision: s.history.revision}
	s.history.scan(query.Range, func(stored *backend.Entry) bool {
		if query.Limit > 0 && len(page.Entries) == query.Limit {
			page.More = true
			return false
		}
		entry := *stored
		if query.KeysOnly {
			entry.Value, entry.Lease = nil, 0
		}
		page.Entries = append(page.Entries, entry)
		return true
	})
	return page, nil
}

// Count implements [backend.Store].
func (s *Store) Count(ctx context.Context, ranges ...backend.Range) ([]int64, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.admitLocked(ctx); err != nil {
		return nil, err
	}
	if len(ranges) > backend.MaxOperations {
		return nil, fmt.Errorf("%w: %d ranges to count, and the limit is %d",
			backend.ErrInvalid, len(ranges), backend.MaxOperations)
	}
	counts := make([]int64, len(ranges))
	for i, keys := range ranges {
		s.history.scan(keys, func(*backend.Entry) bool {
			counts[i]++
			return true
		})
	}
	return counts, nil
}
