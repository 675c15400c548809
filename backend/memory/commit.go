package memory

import (
	"context"
	"fmt"

	"github.com/delayq/delayq/backend"
)

// Commit implements [backend.Store]. A commit that fails was never applied.
func (s *Store) Commit(ctx context.Context, changes ...backend.Change) ([]backend.Outcome, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.admitLocked(ctx); err != nil {
		return nil, err
	}
	if err := backend.Check(changes); err != nil {
		return nil, err
	}
	// Nothing is written until nothing can fail.
	outcomes := make([]backend.Outcome, len(changes))
	for i, change := range changes {
		if outcomes[i].Applied = s.holdLocked(change.Guards); !outcomes[i].Applied {
			continue
		}
		if err := s.checkLeasesLocked(change.Writes); err != nil {
			return nil, err
		}
	}
	for i, change := range changes {
		reads := change.ReadIfRefused
		if outcomes[i].Applied {
			reads = change.Read
			for _, write := range change.Writes {
				s.writeLocked(write)
			}
		}
		for _, key := range reads {
			outcomes[i].Entries = append(outcomes[i].Entries, s.history.current(key))
		}
	}
	s.publishLocked()
	for i := range outcomes {
		outcomes[i].Revision = s.history.revision
	}
	return outcomes, nil
}

func (s *Store) holdLocked(guards []backend.Guard) bool {
	for _, guard := range guards {
		entry := s.history.current(guard.Key)
		if guard.Modified != entry.Modified && (guard.Modified != backend.AnyRevision || !entry.Exists()) {
			return false
		}
	}
	return true
}

func (s *Store) checkLeasesLocked(writes []backend.Write) error {
	for _, write := range writes {
		if write.Op == backend.OpPut && write.Lease != 0 && s.leases[write.Lease] == nil {
			return fmt.Errorf("put %q: %w", write.Key, backend.ErrLeaseLost)
		}
	}
	return nil
}

func (s *Store) writeLocked(write backend.Write) {
	switch write.Op {
	case backend.OpPut:
		s.moveLocked(write.Key, s.history.put(write), write.Lease)
	case backend.OpDelete:
		s.deleteLocked(write.Key)
	case backend.OpDeleteRange:
		// The tree must not change during a scan.
		var keys []string
		s.history.scan(backend.Range{Start: write.Key, End: write.End}, func(entry *backend.Entry) bool {
			keys = append(keys, entry.Key)
			return true
		})
		for _, key := range keys {
			s.deleteLocked(key)
		}
	}
}

func (s *Store) deleteLocked(key string) {
	s.moveLocked(key, s.history.delete(key), 0)
}
