package memory_test

import (
	"errors"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/backend/memory"
)

type step struct {
	backend.Update
	err error
}

// follow starts a watch whose caller is busy with each step until the test
// receives it.
func follow(t *testing.T, store *memory.Store, keys backend.Range, from int64) <-chan step {
	steps := make(chan step)
	go func() {
		for update, err := range store.Watch(t.Context(), keys, from) {
			select {
			case steps <- step{update, err}:
			case <-t.Context().Done():
			}
		}
	}()
	synctest.Wait()
	return steps
}

func wantUpdate(t *testing.T, steps <-chan step, revision int64, keys ...string) {
	t.Helper()
	got := <-steps
	same := slices.EqualFunc(got.Entries, keys, func(entry backend.Entry, key string) bool { return entry.Key == key })
	if got.err != nil || got.Revision != revision || !same {
		t.Fatalf("got %+v, %v; want revision %d with keys %q", got.Update, got.err, revision, keys)
	}
}

func TestProgressIsCoalesced(t *testing.T) {
	inBubble(t, func(t *testing.T, store *memory.Store) {
		steps := follow(t, store, backend.Prefix("quiet/"), 0)
		for range 5000 {
			write(t, store, backend.Put("busy", nil, 0))
		}
		wantUpdate(t, steps, 1)
		wantUpdate(t, steps, 5001)
		select {
		case got := <-steps:
			t.Errorf("an idle store sent %+v", got)
		case <-time.After(24 * time.Hour):
		}
	})
}

func TestCompactionEndsAWatcherThatFellBehind(t *testing.T) {
	inBubble(t, func(t *testing.T, store *memory.Store) {
		steps := follow(t, store, everything, 0)
		compacted := write(t, store, backend.Put("a", nil, 0))
		store.Compact(compacted)

		wantUpdate(t, steps, 1)
		err := (<-steps).err
		if detail, ok := errors.AsType[*backend.CompactedError](err); !ok || detail.Oldest != compacted+1 {
			t.Errorf("got %v, want a CompactedError with Oldest %d", err, compacted+1)
		}
	})
}

func TestCompactionSparesAWaitingWatcher(t *testing.T) {
	inBubble(t, func(t *testing.T, store *memory.Store) {
		steps := follow(t, store, everything, 0)
		wantUpdate(t, steps, 1)
		for range 100 {
			synctest.Wait()
			revision := write(t, store, backend.Put("a", nil, 0))
			store.Compact(revision)
			wantUpdate(t, steps, revision, "a")
		}
	})
}

func TestCloseEndsAWaitingWatcher(t *testing.T) {
	inBubble(t, func(t *testing.T, store *memory.Store) {
		steps := follow(t, store, everything, 0)
		wantUpdate(t, steps, 1)
		synctest.Wait()
		if err := store.Close(); err != nil {
			t.Fatal(err)
		}
		if err := (<-steps).err; !errors.Is(err, backend.ErrClosed) {
			t.Errorf("got %v, want ErrClosed", err)
		}
	})
}

func TestAnUpdateFromThePastIsLimitedInBytes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := memory.New()
		defer store.Close()
		for _, key := range []string{"k/a", "k/b", "k/c"} {
			if _, err := store.Commit(t.Context(), backend.Change{Writes: []backend.Write{backend.Put(key, make([]byte, 512<<10), 0)}}); err != nil {
				t.Fatal(err)
			}
		}
		steps := follow(t, store, backend.Prefix("k/"), 2)
		wantUpdate(t, steps, 1)
		wantUpdate(t, steps, 3, "k/a", "k/b")
		wantUpdate(t, steps, 4, "k/c")
	})
}
