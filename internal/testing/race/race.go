// Package race tells tests whether the race detector is on.
package race

import (
	"strings"
	"testing"
)

// SkipAtScale skips a test under the race detector, which makes it about ten times slower.
//
// It is for a test whose only point is volume, and whose code also runs in smaller tests.
// The test's name must start with TestAtScale, because CI runs those again without the detector.
func SkipAtScale(t *testing.T) {
	t.Helper()
	if !strings.HasPrefix(t.Name(), "TestAtScale") {
		t.Fatal("CI would never run this test: its name must start with TestAtScale")
	}
	if Enabled {
		t.Skip("this test of volume runs only without the race detector")
	}
}
