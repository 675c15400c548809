package etcd

import (
	"errors"
	"slices"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
)

// supervise returns when the store stops answering or falls behind the stream. It also
// ends each watch whose keys the login may no longer read, which etcd does not do.
func (s *sharedStream) supervise() error {
	for turn := int64(0); ; turn++ {
		select {
		case <-time.After(pulse):
		case <-s.life.Done():
			return s.life.Err()
		}
		watchers, reached := s.chooseForProbe(turn)
		// A larger transaction would have to be nested, and so pass through etcd's log.
		for group := range slices.Chunk(watchers, maxTxnOps) {
			if err := s.probe(group, reached); err != nil {
				return err
			}
		}
	}
}

// chooseForProbe returns the watchers that have had events, and about one transaction's
// worth of the others, which take turns. It also returns the stream's revision.
func (s *sharedStream) chooseForProbe(turn int64) (chosen []*sharedWatcher, reached int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	turns := int64(len(s.watchers)/maxTxnOps + 1)
	for id, watcher := range s.watchers {
		if watcher.hadEvents || id%turns == turn%turns || len(chosen) == 0 {
			chosen, watcher.hadEvents = append(chosen, watcher), false
		}
	}
	return chosen, s.revision
}

// probe reads one key of each watcher, and checks that the store has reached a revision.
func (s *sharedStream) probe(watchers []*sharedWatcher, reached int64) error {
	requests := make([]*pb.RangeRequest, len(watchers))
	for i, watcher := range watchers {
		key, _, _ := bounds(watcher.keys)
		requests[i] = &pb.RangeRequest{Key: []byte(key), CountOnly: true}
	}
	_, current, err := s.store.readAll(s.life, requests)
	switch {
	case err == nil:
		return checkNotBehind(current, reached)
	case !errors.Is(err, errRole):
		return err
	case len(watchers) == 1:
		s.remove(watchers[0], err)
		return nil
	}
	// etcd does not say which key it refused.
	half := len(watchers) / 2
	if err := s.probe(watchers[:half], reached); err != nil {
		return err
	}
	return s.probe(watchers[half:], reached)
}
