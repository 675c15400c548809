package redis_test

import (
	"fmt"
	"iter"
	"testing"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/internal/testing/server"
)

func TestUpdatesAreLimitedInBytes(t *testing.T) {
	t.Parallel()
	const count, valueBytes = 24, 600 << 10
	store := open(t, server.DurableRedis(t).URL())
	watchFrom := func(from int64) func() (backend.Update, error, bool) {
		next, stop := iter.Pull2(store.Watch(t.Context(), backend.Prefix("app/"), from))
		t.Cleanup(stop)
		_, err, _ := next()
		check(t, err)
		return next
	}
	live := watchFrom(0)
	first := put(t, store, "other/a") // a small revision says nothing of the next
	for i := range count {
		write(t, store, backend.Put(fmt.Sprint("app/", i), make([]byte, valueBytes), 0))
	}
	readAll := func(name string, next func() (backend.Update, error, bool)) {
		for seen := 0; seen < count; {
			update, err, _ := next()
			check(t, err)
			// The revision that reaches 1 MiB is an update's last.
			if bytes := len(update.Entries) * valueBytes; bytes >= 1<<20+valueBytes {
				t.Errorf("the %s watch got an update of %d bytes", name, bytes)
			}
			for _, entry := range update.Entries {
				if entry.Key != fmt.Sprint("app/", seen) {
					t.Fatalf("entry %d of the %s watch is %s", seen, name, entry.Key)
				}
				seen++
			}
		}
	}
	// The second watch finds in the shared feed what the first has left there.
	readAll("replaying", watchFrom(first))
	readAll("live", live)
}
