package memory_test

import (
	"errors"
	"runtime"
	"strconv"
	"testing"
	"weak"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/backend/memory"
)

func TestCompactFreesOnlyDeadValues(t *testing.T) {
	store := memory.New()
	defer store.Close()
	put := func(key string) weak.Pointer[[64]byte] {
		value := new([64]byte)
		write(t, store, backend.Put(key, value[:], 0))
		return weak.Make(value)
	}
	var dead, live []weak.Pointer[[64]byte]
	for i := range 500 {
		key := strconv.Itoa(i)
		dead = append(dead, put("kept/"+key), put("deleted/"+key))
		// What outlives one compaction must go in the next.
		store.Compact(write(t, store, backend.Put("other", nil, 0)))
		live = append(live, put("kept/"+key))
	}
	compacted := write(t, store, backend.DeleteRange(backend.Prefix("deleted/")))
	live = append(live, put("later"), put("later"))
	store.Compact(compacted)

	runtime.GC()
	for i, value := range dead {
		if value.Value() != nil {
			t.Fatalf("dead value %d is still held", i)
		}
	}
	for i, value := range live {
		if value.Value() == nil {
			t.Fatalf("live value %d was dropped", i)
		}
	}
}

func TestCompactNeitherGoesBackNorPassesThePresent(t *testing.T) {
	inBubble(t, func(t *testing.T, store *memory.Store) {
		current := write(t, store, backend.Put("a", nil, 0))
		store.Compact(current + 100)
		store.Compact(current - 1)

		if _, _, err := store.Get(t.Context(), backend.Ref{Key: "a", Revision: current - 1}); !errors.Is(err, backend.ErrCompacted) {
			t.Errorf("Get before the compacted revision: got %v, want ErrCompacted", err)
		}
		wantUpdate(t, follow(t, store, everything, current+1), current)
	})
}
