package memory_test

import (
	"errors"
	"testing"
	"testing/synctest"

	"go.uber.org/goleak"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/backend/backendtest"
	"github.com/delayq/delayq/backend/memory"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestContract(t *testing.T) {
	backendtest.Run(t, func(*testing.T) backendtest.Fixture {
		store := memory.New()
		return backendtest.Fixture{Store: store, Prefix: "test/", Compact: func(revision int64) error {
			store.Compact(revision)
			return nil
		}}
	})
}

var everything = backend.Range{End: "\xff"}

// inBubble runs a test on fake time, with a new store.
func inBubble(t *testing.T, test func(*testing.T, *memory.Store)) {
	synctest.Test(t, func(t *testing.T) {
		store := memory.New()
		defer store.Close()
		test(t, store)
	})
}

func write(t *testing.T, store *memory.Store, writes ...backend.Write) int64 {
	t.Helper()
	outcomes, err := store.Commit(t.Context(), backend.Change{Writes: writes})
	if err != nil {
		t.Fatal(err)
	}
	return outcomes[0].Revision
}

func TestNewStoreIsAtRevisionOne(t *testing.T) {
	inBubble(t, func(t *testing.T, store *memory.Store) {
		if _, revision, err := store.Get(t.Context()); revision != 1 || err != nil {
			t.Errorf("Get = revision %d, %v; want 1", revision, err)
		}
		if revision := write(t, store, backend.Put("a", nil, 0)); revision != 2 {
			t.Errorf("the first write took revision %d, want 2", revision)
		}
	})
}

func TestNegativeNumbersAreInvalid(t *testing.T) {
	inBubble(t, func(t *testing.T, store *memory.Store) {
		_, _, getErr := store.Get(t.Context(), backend.Ref{Key: "a", Revision: -1})
		_, listErr := store.List(t.Context(), backend.Query{Range: everything, Limit: -1})
		for call, err := range map[string]error{"Get": getErr, "List": listErr, "Watch": (<-follow(t, store, everything, -1)).err} {
			if !errors.Is(err, backend.ErrInvalid) {
				t.Errorf("%s: got %v, want ErrInvalid", call, err)
			}
		}
	})
}
