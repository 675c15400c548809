package redis_test

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/backend/redis"
	"github.com/delayq/delayq/internal/testing/server"
)

func awaitCompacted(t *testing.T, store backend.Store, revision int64) {
	t.Helper()
	await(t, "the trim", func() bool {
		_, _, err := store.Get(t.Context(), backend.Ref{Key: "a", Revision: revision})
		return errors.Is(err, backend.ErrCompacted)
	})
}

func TestAnyClientTrimsHistoryToItsStoredSize(t *testing.T) {
	t.Parallel()
	s := server.DurableRedis(t)
	check(t, open(t, s.URL(), redis.WithHistory(0, 1<<20)).Close())
	a, store := newAdmin(t, s), open(t, s.URL())
	var revisions []int64
	for range 100 {
		revisions = append(revisions, write(t, store, backend.Put("a", make([]byte, 64<<10), 0)))
	}
	awaitCompacted(t, store, revisions[90])
	_, _, err := store.Get(t.Context(), backend.Ref{Key: "a", Revision: revisions[95]})
	check(t, err)

	check(t, store.Compact(t.Context(), write(t, store, backend.Delete("a"))))
	await(t, "nothing but the meta and an empty log", func() bool {
		return a.DBSize(t.Context()).Val() == 2 && a.XLen(t.Context(), "{delayq}:log").Val() == 0 &&
			a.HGet(t.Context(), "{delayq}:meta", "history_bytes").Val() == "0"
	})
}

func TestHistoryIsTrimmedByAge(t *testing.T) {
	t.Parallel()
	s := server.DurableRedis(t)
	a, store := newAdmin(t, s), open(t, s.URL(), redis.WithHistory(time.Hour, 0))
	if got := a.HGet(t.Context(), "{delayq}:meta", "max_history_age").Val(); got != "3600000" {
		t.Errorf("the stored limit is %q", got)
	}
	first := put(t, store, "a")
	put(t, store, "b")
	a.run("HSET {delayq}:meta max_history_age 50") // less than the option allows
	awaitCompacted(t, store, first)
}

func TestOpeningEndsTheLeasesThatNobodyWasThereToEnd(t *testing.T) {
	t.Parallel()
	s := server.DurableRedis(t)
	first := open(t, s.URL())
	lease, err := first.Grant(t.Context(), time.Hour)
	check(t, err)
	write(t, first, backend.Put("lock", nil, lease))
	check(t, first.Close())
	a := newAdmin(t, s)
	check(t, a.ZIncrBy(t.Context(), "{delayq}:deadlines", -2*3600e3, a.ZRange(t.Context(), "{delayq}:deadlines", 0, 0).Val()[0]).Err())

	entries, _, err := open(t, s.URL()).Get(t.Context(), backend.Ref{Key: "lock"})
	if check(t, err); entries[0].Exists() {
		t.Error("the key has outlived its lease")
	}
}

func TestAServerOutOfMemoryRefusesOnlyNewKeys(t *testing.T) {
	t.Parallel()
	s := server.DurableRedis(t, "--maxmemory", "4mb")
	store := open(t, s.URL())
	var err error
	for i := 0; err == nil && i < 1000; i++ {
		_, err = store.Commit(t.Context(), insert(fmt.Sprint("task/", i), make([]byte, 32<<10)))
	}
	wantError(t, err, backend.ErrFull, "maxmemory")
	newAdmin(t, s).run("CONFIG SET maxmemory 1") // so that no trim makes room

	lease, err := store.Grant(t.Context(), time.Hour)
	check(t, err)
	check(t, store.Renew(t.Context(), lease))
	moved := insert("run/0", nil)
	moved.Writes = append(moved.Writes, backend.Delete("task/0"), backend.Put("consumer", nil, lease))
	_, err = store.Commit(t.Context(), moved)
	check(t, err)
	check(t, store.Revoke(t.Context(), lease))
	_, err = store.Commit(t.Context(), insert("paused", nil))
	check(t, err)
	_, err = store.Commit(t.Context(), insert("new", []byte("task")))
	wantError(t, err, backend.ErrFull, "maxmemory")
	space, err := store.Space(t.Context())
	if check(t, err); space.Quota != 1 || space.Used < 1<<20 {
		t.Errorf("got %+v", space)
	}
}
