package etcd_test

import (
	"errors"
	"sync"
	"testing"
	"time"

	"github.com/delayq/delayq/backend"
)

func TestManyRenewalsUseFewStreams(t *testing.T) {
	t.Parallel()
	store, streams := countedStore(t)
	kept, err := store.Grant(t.Context(), time.Hour)
	check(t, err)
	before, _ := streams.count()
	var callers sync.WaitGroup
	for i := range 500 {
		lease, want := kept, error(nil)
		if i%2 == 1 {
			lease, want = kept+1000, backend.ErrLeaseLost
		}
		callers.Go(func() {
			for range 3 {
				if err := store.Renew(t.Context(), lease); !errors.Is(err, want) {
					t.Errorf("got %v, want %v", err, want)
				}
			}
		})
	}
	callers.Wait()
	if after, _ := streams.count(); after-before > 64 {
		t.Errorf("the renewals opened %d streams, want at most 64", after-before)
	}
}
