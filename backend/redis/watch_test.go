package redis_test

import (
	"fmt"
	"iter"
	"testing"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/test/program/server"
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
	for name, next := range map[string]func() (backend.Update, error, bool){"live": live, "replaying": watchFrom(first)} {
		for seen := 0; seen < count; {
			update, err, _ := next()
			check(t, err)
			if bytes := len(update.Entries) * valueBytes; bytes > 3<<20 {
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
}
