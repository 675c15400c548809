package wheel

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue/internal/state"
)

// finish returns the lease of the last of n tasks that finish now.
func finish(t *testing.T, r *Retention, n int) (lease backend.Lease) {
	t.Helper()
	for range n {
		var err error
		if lease, err = r.Lease(t.Context(), 1); err != nil {
			t.Fatal(err)
		}
	}
	return lease
}

func TestRetentionEndsOnlyTheOldestLeasesPastTheCap(t *testing.T) {
	inBubble(t, func(t *testing.T, store *leaseStore) {
		r, start := NewRetention(store, 24*time.Hour, 2000), time.Now()
		defer r.Close()
		var leases []backend.Lease
		for range 4 {
			leases = append(leases, finish(t, r, maxKeys))
			time.Sleep(time.Second)
		}
		time.Sleep(time.Hour)
		for i, lease := range leases {
			kept := store.end(lease).Sub(start) - time.Duration(i)*time.Second
			if i < 2 && kept != state.MinRetention || i >= 2 && kept < 24*time.Hour {
				t.Errorf("lease %d lasts %v, want a minute for the first two and a day for the rest", i, kept)
			}
		}
	})
}

func TestRetentionKeepsEveryTaskAMinute(t *testing.T) {
	inBubble(t, func(t *testing.T, store *leaseStore) {
		r := NewRetention(store, 24*time.Hour, 1)
		defer r.Close()
		newest := make(map[backend.Lease]time.Time)
		for range 100 {
			newest[finish(t, r, 1)] = time.Now()
			time.Sleep(7 * time.Second)
		}
		time.Sleep(time.Hour)
		long := 0
		for lease, finished := range newest {
			if kept := store.end(lease).Sub(finished); kept < state.MinRetention {
				t.Errorf("a task on lease %d is kept for %v", lease, kept)
			} else if kept > time.Hour {
				long++
			}
		}
		if long > 1 {
			t.Errorf("%d leases are left, past a cap of one task", long)
		}
	})
}

func TestRetiredLeaseTakesNoLatecomer(t *testing.T) {
	inBubble(t, func(t *testing.T, store *leaseStore) {
		r := NewRetention(store, time.Hour, 1)
		defer r.Close()
		retired, lease := r.retired.Load(), finish(t, r, 2)
		time.Sleep(2 * state.MinRetention)
		if r.admit(lease, retired) {
			t.Error("a task was admitted to a lease that was revoked while its caller held it")
		}
	})
}

func TestExpiredTasksDoNotCountAndCloseRevokesNothing(t *testing.T) {
	inBubble(t, func(t *testing.T, store *leaseStore) {
		r := NewRetention(store, time.Hour, 10)
		finish(t, r, 10)
		time.Sleep(2 * time.Hour)
		lease := finish(t, r, 10)
		synctest.Wait()
		if r.tasks != 10 || r.trimming {
			t.Errorf("%d tasks count, with trimming %t; want 10 and none", r.tasks, r.trimming)
		}
		finish(t, r, 1)
		r.Close()
		time.Sleep(2 * state.MinRetention)
		if left := time.Until(store.end(lease)); left <= 0 {
			t.Errorf("the lease ended %v ago", -left)
		}
	})
}
