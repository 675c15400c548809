package memory_test

import (
	"testing"

	"go.uber.org/goleak"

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
