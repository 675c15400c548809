// Package backendtest checks that a [backend.Store] keeps the contract. Call
// [Run] from a test of the backend's own package.
package backendtest

import (
	"slices"
	"testing"

	"github.com/delayq/delayq/backend"
)

// Fixture is a store for one case. No one else may write to the store or
// compact it while the case runs.
type Fixture struct {
	// Store is the store to check. The case closes it.
	Store backend.Store
	// Prefix begins every key that the case writes. It must hold no keys yet.
	Prefix string
	// Compact drops the history before a revision, and returns once the store
	// refuses to read it.
	Compact func(revision int64) error
}

// Run checks a backend, in parallel subtests that each call open once. It takes
// a few seconds of real time, as it waits for leases to end.
func Run(t *testing.T, open func(t *testing.T) Fixture) {
	for _, c := range slices.Concat(leaseCases, readCases, commitCases, limitCases, watchCases, historyCases, endCases) {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			c.run(newProbe(t, open(t)))
		})
	}
}

type testCase struct {
	name string
	run  func(*probe)
}
