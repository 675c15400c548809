package memory_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/backend/memory"
)

// leaseKey puts a key on a new lease.
func leaseKey(t *testing.T, store *memory.Store, ttl time.Duration) backend.Lease {
	t.Helper()
	lease, err := store.Grant(t.Context(), ttl)
	if err != nil {
		t.Fatal(err)
	}
	write(t, store, backend.Put("leased", nil, lease))
	return lease
}

func TestLeaseLastsExactlyItsTTL(t *testing.T) {
	for _, ttl := range []time.Duration{time.Nanosecond, 1500 * time.Millisecond, 36 * time.Hour} {
		inBubble(t, func(t *testing.T, store *memory.Store) {
			start := time.Now()
			leaseKey(t, store, ttl)
			steps := follow(t, store, everything, 0)
			wantUpdate(t, steps, 2)
			wantUpdate(t, steps, 3, "leased")
			if lasted := time.Since(start); lasted != ttl {
				t.Errorf("the lease lasted %v, want %v", lasted, ttl)
			}
		})
	}
}

func TestRenewalCountsOnlyBeforeTheDeadline(t *testing.T) {
	inBubble(t, func(t *testing.T, store *memory.Store) {
		lease := leaseKey(t, store, time.Hour)
		for range 3 {
			time.Sleep(time.Hour - time.Nanosecond)
			if err := store.Renew(t.Context(), lease); err != nil {
				t.Fatalf("Renew just before the deadline: %v", err)
			}
		}
		time.Sleep(time.Hour)
		if err := store.Renew(t.Context(), lease); !errors.Is(err, backend.ErrLeaseLost) {
			t.Errorf("Renew at the deadline: got %v, want ErrLeaseLost", err)
		}
	})
}

func TestALeaseThatIsKeptAliveLastsItsTTLAfterThat(t *testing.T) {
	inBubble(t, func(t *testing.T, store *memory.Store) {
		start, lease := time.Now(), leaseKey(t, store, time.Second)
		steps := follow(t, store, everything, 0)
		ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
		defer cancel()
		if err := store.KeepAlive(ctx, lease); !errors.Is(err, context.DeadlineExceeded) {
			t.Fatalf("KeepAlive returned %v", err)
		}
		wantUpdate(t, steps, 2)
		wantUpdate(t, steps, 3, "leased")
		if lasted := time.Since(start); lasted != time.Hour+time.Second {
			t.Errorf("the lease lasted %v, want an hour and a second", lasted)
		}
	})
}

func TestKeepAliveEndsWithItsLeaseOrItsStore(t *testing.T) {
	inBubble(t, func(t *testing.T, store *memory.Store) {
		first, second := leaseKey(t, store, time.Second), leaseKey(t, store, time.Hour)
		time.AfterFunc(time.Minute, func() { _ = store.Revoke(t.Context(), first) })
		time.AfterFunc(2*time.Minute, func() { _ = store.Close() })
		if err := store.KeepAlive(t.Context(), first); !errors.Is(err, backend.ErrLeaseLost) {
			t.Errorf("after a revoke, KeepAlive returned %v", err)
		}
		if err := store.KeepAlive(t.Context(), second); !errors.Is(err, backend.ErrClosed) {
			t.Errorf("after Close, KeepAlive returned %v", err)
		}
	})
}
