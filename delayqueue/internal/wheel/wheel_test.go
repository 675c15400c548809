package wheel

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/backend/memory"
)

// leaseStore notes when each lease is to end, and can delay and fail grants.
type leaseStore struct {
	*memory.Store
	latency time.Duration
	fail    atomic.Bool // fails the next grant

	mu   sync.Mutex
	ends map[backend.Lease]time.Time
}

func (s *leaseStore) Grant(ctx context.Context, ttl time.Duration) (backend.Lease, error) {
	time.Sleep(s.latency)
	if s.fail.Swap(false) {
		return 0, backend.ErrUnavailable
	}
	lease, err := s.Store.Grant(ctx, ttl)
	s.setEnd(lease, time.Now().Add(ttl))
	return lease, err
}

func (s *leaseStore) Revoke(ctx context.Context, lease backend.Lease) error {
	s.setEnd(lease, time.Now())
	return s.Store.Revoke(ctx, lease)
}

func (s *leaseStore) setEnd(lease backend.Lease, end time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.ends[lease] = end
}

func (s *leaseStore) end(lease backend.Lease) time.Time {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.ends[lease]
}

func inBubble(t *testing.T, test func(*testing.T, *leaseStore)) {
	synctest.Test(t, func(t *testing.T) {
		store := &leaseStore{Store: memory.New(), ends: make(map[backend.Lease]time.Time)}
		defer store.Close()
		test(t, store)
	})
}

func mustLease(t *testing.T, w *Wheel, at time.Time, keys int) backend.Lease {
	t.Helper()
	lease, err := w.Lease(t.Context(), at, keys)
	if err != nil || lease == 0 {
		t.Errorf("Lease = %d, %v", lease, err)
	}
	return lease
}

func TestLeaseEndsJustAfterItsTime(t *testing.T) {
	inBubble(t, func(t *testing.T, store *leaseStore) {
		w := New(store)
		delays := []time.Duration{-time.Hour, 0, time.Second, 511 * time.Second, 512 * time.Second, 1024 * time.Second}
		for delay := time.Millisecond; delay < 100*365*24*time.Hour; delay += delay / 7 {
			delays = append(delays, delay)
		}
		for _, delay := range delays {
			time.Sleep(137 * time.Millisecond)
			lease := mustLease(t, w, time.Now().Add(delay), 1)
			late := time.Until(store.end(lease)) - max(delay, time.Second)
			if late < 0 || late > max(delay/256, time.Second) {
				t.Errorf("the lease for a delay of %v ends %v late", delay, late)
			}
		}
	})
}

func TestConcurrentCallersShareAThousandKeysALease(t *testing.T) {
	inBubble(t, func(t *testing.T, store *leaseStore) {
		store.latency = time.Millisecond
		w, at := New(store), time.Now().Add(time.Hour)
		leases := make([]backend.Lease, 250)
		var callers sync.WaitGroup
		for i := range leases {
			callers.Go(func() { leases[i] = mustLease(t, w, at.Add(-time.Duration(i)*time.Millisecond), 10) })
		}
		callers.Wait()
		keys := make(map[backend.Lease]int)
		for _, lease := range leases {
			keys[lease] += 10
		}
		if len(keys) != 3 || max(keys[1], keys[2], keys[3]) != 1000 {
			t.Errorf("keys by lease: %v, want 2,500 on three leases of at most 1,000", keys)
		}
	})
}

func TestFailedGrantFailsOnlyItsCaller(t *testing.T) {
	inBubble(t, func(t *testing.T, store *leaseStore) {
		store.latency = time.Second
		store.fail.Store(true)
		w, at := New(store), time.Now().Add(time.Hour)
		go func() {
			if _, err := w.Lease(t.Context(), at, 1); !errors.Is(err, backend.ErrUnavailable) {
				t.Errorf("the caller that granted got %v, want the store's error", err)
			}
		}()
		synctest.Wait()
		impatient, cancel := context.WithTimeout(t.Context(), time.Millisecond)
		defer cancel()
		if _, err := w.Lease(impatient, at, 1); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("a caller that gave up got %v, want its deadline", err)
		}
		mustLease(t, w, at, 1)
	})
}

func TestWheelLetsGoOfLeases(t *testing.T) {
	inBubble(t, func(t *testing.T, store *leaseStore) {
		w, soon, later := New(store), time.Now().Add(time.Minute), time.Now().Add(time.Hour)
		forgotten, kept := mustLease(t, w, soon, 1), mustLease(t, w, later, 1)
		w.Forget(forgotten)
		if mustLease(t, w, soon, 1) == forgotten || mustLease(t, w, later, 1) != kept {
			t.Error("Forget did not drop exactly its own lease")
		}
		time.Sleep(2 * time.Hour)
		if mustLease(t, w, time.Now(), 1); len(w.buckets) != 1 {
			t.Errorf("the wheel has %d buckets, want only the one that has not ended", len(w.buckets))
		}
	})
}
