package embedded_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/backend/etcd"
	"github.com/delayq/delayq/backend/etcd/embedded"
	"github.com/delayq/delayq/backend/etcd/internal/member"
)

func TestOldHistoryGoesAndAnIdleStoreStaysIdle(t *testing.T) {
	t.Parallel()
	store := open(t, start(t, embedded.Options{Dir: t.TempDir(), History: 200 * time.Millisecond}))
	first, last := overwrite(t, store), overwrite(t, store)
	await(t, "compaction", func() bool { return dropped(t, store, first) })
	_, revision, err := store.Get(t.Context())
	check(t, err)
	if revision != last || !get(t, store).Exists() {
		t.Errorf("the store is at revision %d, want %d and the key kept", revision, last)
	}
}

func TestHistoryGoesWhenAClientNeedsSpace(t *testing.T) {
	t.Parallel()
	store := open(t, start(t, embedded.Options{Dir: t.TempDir()}))
	first := overwrite(t, store)
	overwrite(t, store)
	_, err := store.Commit(t.Context(), backend.Change{Writes: []backend.Write{backend.Put("note", nil, 0)}, NeedsSpace: true})
	check(t, err)
	await(t, "compaction", func() bool { return dropped(t, store, first) })
}

func TestHistoryAgesAcrossRestarts(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	server := start(t, embedded.Options{Dir: dir})
	store := open(t, server)
	old, marked, young := overwrite(t, store), overwrite(t, store), overwrite(t, store)
	overwrite(t, store)
	check(t, server.Close())

	path := filepath.Join(dir, "history.json")
	_, err := os.Stat(path)
	check(t, err)
	ago := func(d time.Duration) string { return time.Now().Add(-d).Format(time.RFC3339) }
	for _, row := range []struct {
		marks      string
		oldDropped bool
	}{
		{"damaged", false},
		{fmt.Sprintf(`[{"at":%q,"revision":%d}]`, ago(23*time.Hour), marked), false},
		{fmt.Sprintf(`[{"at":%q,"revision":%d}]`, ago(25*time.Hour), marked), true},
	} {
		check(t, os.WriteFile(path, []byte(row.marks), 0o600))
		server = start(t, embedded.Options{Dir: dir})
		if store = open(t, server); dropped(t, store, old) != row.oldDropped || dropped(t, store, young) {
			t.Errorf("with marks %s, want the young revision kept, and the old one dropped to be %t", row.marks, row.oldDropped)
		}
		check(t, server.Close())
	}
}

func TestWritesOutlastTheQuota(t *testing.T) {
	t.Parallel()
	const quota, size = 8 << 20, 32 << 10
	store := open(t, start(t, embedded.Options{Dir: t.TempDir(), Quota: quota}))
	for range 4 * quota / size {
		// A starved machine may let the store fill, but never for good.
		await(t, "room", func() bool {
			err := put(t, store, make([]byte, size))
			if errors.Is(err, backend.ErrFull) {
				t.Log(err)
				return false
			}
			check(t, err)
			return true
		})
	}
}

func TestDeletesFreeSpaceInATightStoreWithNoFurtherWrite(t *testing.T) {
	t.Parallel()
	const quota, size, keys = 16 << 20, 512 << 10, 22
	store := open(t, start(t, embedded.Options{Dir: t.TempDir(), Quota: quota}))
	var deletes []backend.Write
	for i := range keys {
		key := fmt.Sprint("key", i)
		_, err := store.Commit(t.Context(), backend.Change{Writes: []backend.Write{backend.Put(key, make([]byte, size), 0)}})
		check(t, err)
		deletes = append(deletes, backend.Delete(key))
	}
	_, err := store.Commit(t.Context(), backend.Change{Writes: deletes})
	check(t, err)
	await(t, "the space", func() bool {
		space, err := store.Space(t.Context())
		check(t, err)
		return space.Live < quota/8
	})
}

func TestFullStoreRecoversAtStart(t *testing.T) {
	t.Parallel()
	const quota = 2 << 20
	dir := t.TempDir()
	neglected, err := member.Start(t.Context(), member.Config{Dir: dir, Quota: quota})
	check(t, err)
	defer neglected.Close()
	store, err := etcd.Open(t.Context(), "etcd://"+neglected.Address())
	check(t, err)
	defer store.Close()
	for err == nil {
		err = put(t, store, make([]byte, 64<<10))
	}
	if !errors.Is(err, backend.ErrFull) {
		t.Fatal(err)
	}
	await(t, "the alarm", func() bool { return len(neglected.Server().Alarms()) > 0 })
	check(t, neglected.Close())

	store = open(t, start(t, embedded.Options{Dir: dir, Quota: quota}))
	health, err := store.Inspect(t.Context())
	check(t, err)
	if len(health.Alarms) > 0 || health.Space.Used > quota/2 || len(get(t, store).Value) != 64<<10 {
		t.Errorf("got %+v, want no alarm, a small file and the key kept", health)
	}
	overwrite(t, store)
}

// overwrite returns the revision that it wrote.
func overwrite(t *testing.T, store *etcd.Store) int64 {
	t.Helper()
	check(t, put(t, store, nil))
	return get(t, store).Modified
}

func dropped(t *testing.T, store *etcd.Store, revision int64) bool {
	t.Helper()
	_, _, err := store.Get(t.Context(), backend.Ref{Key: "key", Revision: revision})
	if errors.Is(err, backend.ErrCompacted) {
		return true
	}
	check(t, err)
	return false
}

func await(t *testing.T, what string, happened func() bool) {
	t.Helper()
	// Less than the minute after which a half-full store is compacted in any case.
	for deadline := time.Now().Add(50 * time.Second); !happened(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}
